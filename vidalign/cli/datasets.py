"""`dataset`."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

import vidalign
from vidalign.cli import crop_options as crop
from vidalign.cli.shared import Folder, Ray, ResultFolder, Root, Shard, Workers, conclude, counted, placed, stoppable


def dataset(
    out: ResultFolder,
    output: Folder,
    preset: crop.Preset,
    subtitles: Annotated[
        bool, Option("--subtitles", help="Cut the cues of NAME.srt or NAME.vtt beside each video, with their text.")
    ] = False,
    language: Annotated[str | None, Option(metavar="CODE", help="Take the subtitles NAME.CODE.vtt or .srt.")] = None,
    segments: crop.Segments = None,
    split: Annotated[
        str | None, Option(metavar="T/V/T", help="Shares of the people. [default: the last ones, or 80/10/10]")
    ] = None,
    shards: Annotated[bool, Option("--shards", help="Write WebDataset's tar files.")] = False,
    speaking: Annotated[
        bool | None,
        Option("--speaking/--no-speaking", help="Keep only a face that speaks alone. [default: but for arcface]"),
    ] = None,
    sync: Annotated[
        bool | None, Option("--sync/--no-sync", help="Shift the sound to match the lips. [default: with --speaking]")
    ] = None,
    mouth_visible: Annotated[
        bool, Option("--mouth-visible/--no-mouth-visible", help="Keep only a mouth that is in view.")
    ] = True,
    min_face_size: crop.MinFaceSize = None,
    min_confidence: crop.MinConfidence = None,
    max_yaw: crop.MaxYaw = None,
    max_faces_in_view: crop.MaxFacesInView = None,
    max_missing: crop.MaxMissing = None,
    min_duration: crop.MinDuration = None,
    max_duration: crop.MaxDuration = None,
    min_sharpness: Annotated[float | None, Option(min=0, metavar="X", help="Leave out more blurred mouths.")] = None,
    min_brightness: Annotated[float | None, Option(min=0, metavar="GREY", help="Leave out darker mouths.")] = None,
    keep_duplicates: Annotated[bool, Option("--keep-duplicates", help="Keep every copy of the same footage.")] = False,
    track: Annotated[
        str | None, Option(metavar="main|all|ID", help="Which faces. [default: main with speech or text, else all]")
    ] = None,
    person: crop.Person = None,
    size: crop.Size = None,
    margin: crop.Margin = 0.0,
    fps: crop.Rate = None,
    mean_face: crop.MeanFace = None,
    root: Root = None,
    workers: Workers = None,
    shard: Shard = None,
    ray: Ray = None,
) -> None:
    """Build a training set: good, distinct clips, split by person.

    By default a sample lasts 1 to 16 s (from 0.2 s for arcface). Its face measures 64 px or more, is turned by at most
    45 degrees, has a confidence of 0.5, and is unseen in at most 0.05 of the frames. Its mouth has a sharpness of 0.31
    and a brightness of 40.
    """
    filters = vidalign.Filters(
        min_duration, min_face_size, min_confidence, max_yaw, max_faces_in_view, max_missing, max_duration
    )
    with stoppable():
        summary = vidalign.build_dataset(
            out, output, preset, subtitles=subtitles, language=language, segments=segments, split=split, shards=shards,
            filters=filters, speaking=speaking, mouth_visible=mouth_visible, sync=sync, min_sharpness=min_sharpness,
            min_brightness=min_brightness, keep_duplicates=keep_duplicates, track=track, person=person, size=size,
            margin=margin, fps=fps, mean_face=mean_face, root=root, placement=placed(workers, shard, ray),
        )  # fmt: skip
    made = f"Cut {counted(summary.tracks, 'track')}" if summary.waiting else counted(summary.clips.count, "sample")
    conclude(summary, "video", made, _details(summary, output))


def _details(summary: "vidalign.DatasetSummary", output: str) -> Iterator[str]:
    if summary.waiting:
        yield f"The set is written when the other shards have cut {counted(summary.waiting, 'more video')}."
        return
    for part, (samples, seconds, people) in summary.parts.items():
        of_people = f" of {people:,} {'person' if people == 1 else 'people'}" if people else ""
        yield f"{part:>12}: {counted(samples, 'sample')}{of_people}, {seconds:,.1f} s"
    if summary.without_subtitles:
        yield f"Left out {counted(len(summary.without_subtitles), 'video')} without subtitles."
    yield from crop.kept_and_lost(summary.clips, "left_out.parquet" if summary.parts else None)
    if not summary.parts:
        yield f"Nothing was kept, so {output} stays as it was."
    elif summary.clips.count:
        yield f"See and hear some in {output.rstrip('/')}/samples.html."
