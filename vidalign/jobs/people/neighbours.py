"""Finds each embedding's nearest others, with Faiss."""

import faiss
import numpy as np

from vidalign.geometry.arrays import Array

NEIGHBOURS = 8
MOST_UNCOMPRESSED = 20_000  # embeddings; more are scanned as short codes, and only the best few compared in full
CODES = 32  # of four bits, for each embedding
SHORTLIST = 4  # times the neighbours that are wanted
TRAINING_SAMPLES = 4096


def close_pairs(vectors: Array, queries: Array, threshold: float, threads: int) -> tuple[Array, Array]:
    """(pairs, 2) rows of `vectors`, each a query and a near one, and their products, which reach the threshold."""
    faiss.omp_set_num_threads(threads)
    index = _index(vectors)
    pairs, products = [], []
    for some in np.array_split(queries, 1 + len(queries) // 4096):
        found_products, found = index.search(vectors[some], NEIGHBOURS + 1)
        rows, ranks = np.nonzero((found_products >= threshold) & (found >= 0) & (found != some[:, None]))
        pairs.append(np.sort(np.column_stack([some[rows], found[rows, ranks]]), axis=1))
        products.append(found_products[rows, ranks])
    unique_pairs, first = np.unique(np.concatenate(pairs), axis=0, return_index=True)
    return unique_pairs, np.concatenate(products)[first]


def _index(vectors: Array) -> faiss.Index:
    """Inverted lists lose one in ten people who have two tracks among many strangers, so every code is scanned."""
    count, length = vectors.shape
    is_compressed = count > MOST_UNCOMPRESSED and length % CODES == 0
    index = faiss.index_factory(length, f"PQ{CODES}x4fs,RFlat" if is_compressed else "Flat", faiss.METRIC_INNER_PRODUCT)
    if is_compressed:
        faiss.ParameterSpace().set_index_parameter(index, "k_factor_rf", SHORTLIST)
        index.train(vectors[:: count // TRAINING_SAMPLES])
    index.add(vectors)
    return index
