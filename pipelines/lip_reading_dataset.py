"""Build a lip-reading set for auto_avsr in WORK/set: mouth clips with their own speech, split by person.

The split needs the `people` extra.
"""

import argparse
import sys
from pathlib import Path

import vidalign


def build(
    videos: Path, work: Path, embedder: Path | None = None, threshold: float | None = None, subtitles: bool = False
) -> None:
    tracks, split, placement = work / "tracks", (80, 10, 10), vidalign.Placement(progress=True)
    vidalign.track_videos(videos, tracks, placement=placement, root=videos)
    try:
        vidalign.find_people(tracks, embedder=embedder, threshold=threshold, placement=placement)
    except vidalign.VidalignError as error:
        if embedder is not None:
            raise
        print(f"The clips will not be split: {error}", file=sys.stderr)
        split = (100, 0, 0)
    summary = vidalign.build_dataset(
        tracks, work / "set", "auto-avsr", subtitles=subtitles, split=split, placement=placement
    )
    print(
        f"{summary.clips.count} clips hold {summary.clips.seconds:.1f} s; {work}/set/README.md says what was left out"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", metavar="VIDEOS", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--embedder", metavar="FILE.onnx", type=Path, help="as for `vidalign people`")
    parser.add_argument("--threshold", metavar="COSINE", type=float, help="as for `vidalign people`")
    parser.add_argument("--subtitles", action="store_true", help="as for `vidalign dataset`")
    build(**vars(parser.parse_args()))
