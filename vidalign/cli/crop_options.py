"""The options that `crop` and `dataset` share, and their account of what was left out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from vidalign.cli.shared import counted

if TYPE_CHECKING:
    from vidalign.jobs.summary import ClipTally

Preset = Annotated[str, Option(metavar="NAME", help="auto-avsr, av-hubert, syncnet or arcface.")]
Person = Annotated[str | None, Option(metavar="ID_OR_NAME", help="Only this person, as `vidalign people` found them.")]
Size = Annotated[int | None, Option(metavar="PX", help="The crop's side. [default: the preset's]")]
Margin = Annotated[float, Option(metavar="SHARE", help="Widen the view; 0.3 shows 30 % more.")]
Rate = Annotated[float | None, Option(metavar="N", help="Frames a second. [default: the preset's]")]
MeanFace = Annotated[Path | None, Option(metavar="FILE.npy", help="A lip-reading project's mean face.")]
Segments = Annotated[
    Path | None, Option(metavar="FILE", help="Cut the times in this CSV or Parquet table: video, start, end.")
]
MinFaceSize = Annotated[float | None, Option(min=0, metavar="PX", help="Keep the stretches of a larger face.")]
MinConfidence = Annotated[float | None, Option(min=0, max=1, metavar="P", help="Keep the surer ones.")]
MaxYaw = Annotated[float | None, Option(min=0, metavar="DEGREES", help="Keep those turned no further.")]
MaxFacesInView = Annotated[int | None, Option(min=1, metavar="N", help="Keep those with no more faces.")]
MaxMissing = Annotated[
    float | None, Option(min=0, max=1, metavar="SHARE", help="Leave out stretches whose face is unseen for more.")
]
MinDuration = Annotated[float | None, Option(min=0, metavar="S", help="Leave out shorter stretches.")]
MaxDuration = Annotated[float | None, Option(metavar="S", help="Cut longer stretches at a pause.")]


def kept_and_lost(clips: "ClipTally", table: str | None) -> list[str]:
    """`table` lists what was left out."""
    costs = [f"{seconds:12,.1f} s  {cause}" for cause, seconds in clips.costs]
    kept = f"Kept {clips.seconds:,.1f} s."
    if clips.without_sound:
        kept += f" {counted(clips.without_sound, 'clip')} without sound."
    if costs:
        return [f"{kept} Left out{f', as {table} lists' if table else ''}:", *costs]
    return [kept] if clips.count else []
