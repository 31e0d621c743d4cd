"""The formats that hold numpy arrays. Each is written as the rows go by."""

import pickle
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from vidalign.export.by_track import RowsByTrack
from vidalign.export.outputs import Outputs
from vidalign.geometry.arrays import Array
from vidalign.store.result_video import ResultVideo


class _StreamingPickler(pickle.Pickler):
    """Writes an iterator as a list, and arrays in a form that every numpy loads."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Iterator):
            return list, (), None, value
        if isinstance(value, np.ndarray):  # numpy 2's own way names a private module that older ones lack.
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented


def write_avsr_pickle(video: ResultVideo, tracks: list[int], name: str, outputs: Outputs) -> None:
    with outputs.file(f"{name}.pkl").open("wb") as file:
        pickler = _StreamingPickler(file, protocol=4)
        pickler.fast = True  # It would otherwise keep every array, in case it comes again.
        pickler.dump(faces.points[0] if len(faces) else None for faces in video.faces_by_frame(tracks))


def write_npz(video: ResultVideo, tracks: list[int], name: str, outputs: Outputs) -> None:
    with (
        outputs.scratch() as scratch,
        zipfile.ZipFile(outputs.file(f"{name}.npz"), "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        faces = RowsByTrack(video, tracks, scratch)
        _write_array(archive, "tracks", np.dtype(np.int32), len(tracks), [np.array(tracks, np.int32)])
        for track in tracks:
            for column in "points", "frame", "time", "confidence":
                video.context.alive()
                chunks = (rows[column] for rows in faces.chunks(track))
                _write_array(archive, f"{column}_{track}", faces.record[column], faces.counts[track], chunks)


def _write_array(archive: zipfile.ZipFile, name: str, row_type: np.dtype, rows: int, chunks: Iterable[Array]) -> None:
    """What `numpy.savez_compressed` writes, without holding the array."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
        header = {"descr": row_type.base.str, "fortran_order": False, "shape": (rows, *row_type.shape)}
        np.lib.format.write_array_header_1_0(member, header)
        for chunk in chunks:
            member.write(chunk.tobytes())
