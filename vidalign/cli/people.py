"""`people`."""

from typing import Annotated

from typer import Option

import vidalign
from vidalign.cli.shared import Ray, ResultFolder, Root, Shard, Workers, conclude, counted, placed, stoppable


def people(
    out: ResultFolder,
    embedder: Annotated[
        str | None,
        Option(metavar="FILE.onnx", help="The network that embeds a face. [default: the last one given, or SFace]"),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="COSINE", help="Higher splits more. [default: the last one given, or the embedder's]"),
    ] = None,
    known: Annotated[
        str | None, Option(metavar="DIR", help="Photos to name people by: NAME.jpg, or any in NAME/.")
    ] = None,
    root: Root = None,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Find which tracks are the same person, across shots and videos.

    It keeps face embeddings, which are biometric data, in OUT/embeddings. That folder can be deleted at any time.
    """
    placement = placed(workers, shard, ray)
    with stoppable():
        summary = vidalign.find_people(
            out, embedder=embedder, threshold=threshold, known=known, root=root, placement=placement
        )
    if summary.waiting:
        outcome = (
            f"{counted(summary.waiting, 'video')} of other shards to go. The last shard writes the table; "
            "if any video fails, run once more without --shard."
        )
    else:
        found = f"{summary.people:,} {'person' if summary.people == 1 else 'people'}"
        outcome = f"{found}, at a threshold of {summary.threshold:g}. {counted(summary.unclear, 'track')} too unclear."
    conclude(
        summary, "video", f"Looked at {counted(summary.tracks, 'track')}", [*map(_match_line, summary.matches), outcome]
    )


def _match_line(match: "vidalign.Match") -> str:
    from vidalign.engine.progress import printable

    score = f"person {match.person}, score {match.score:.2f}"
    if match.is_named:
        return printable(f"{match.name}: {score}")
    why = f"a name needs {match.needed:.2f}" if match.score < match.needed else "another name fits better"
    return printable(f"{match.name}: nobody. The closest is {score}, but {why}.")
