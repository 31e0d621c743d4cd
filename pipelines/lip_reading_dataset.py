"""Build mouth clips with their own speech for auto_avsr, and split them so that nobody is in two parts.

WORK/clips.txt lists every clip, and train.txt, validation.txt and test.txt those of each part. The split needs the
`people` extra.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import vidalign

WORTH_KEEPING = vidalign.Filters(
    speaking=True, mouth_visible=True, min_duration=1, max_duration=16, min_face_size=64, max_yaw=45, max_missing=0.05
)
# By the last digit of a person's id, which stays as videos are added, so nobody ever changes parts.
PARTS = ("train", "validation", "test", *["train"] * 7)


def build(videos: Path, work: Path, embedder: Path | None = None, threshold: float | None = None) -> None:
    tracks, mouths, placement = work / "tracks", work / "mouths", vidalign.Placement(progress=True)
    vidalign.track_videos(videos, tracks, placement=placement, root=videos)
    try:
        vidalign.find_people(tracks, embedder=embedder, threshold=threshold, placement=placement)
        can_split = True
    except vidalign.VidalignError as error:
        if embedder is not None:
            raise
        print(f"The clips will not be split: {error}", file=sys.stderr)
        can_split = False
    vidalign.crop_tracks(
        tracks, mouths, "auto-avsr", track="main", filters=WORTH_KEEPING, sync=True, placement=placement
    )
    stretches = pq.read_table(mouths / "manifest/tracks").to_pylist()
    clips = [stretch for stretch in stretches if stretch["kept"]]
    write_list(work / "clips.txt", clips)
    kept, seen = (sum(stretch["duration"] for stretch in some) for some in (clips, stretches))
    print(f"{len(clips)} clips hold {kept:.1f} s of the {seen:.1f} s of faces; {mouths}/manifest/tracks says why")
    if can_split:
        split_by_person(clips, work)


def split_by_person(clips: list[dict[str, Any]], work: Path) -> None:
    """A clip whose face is too unclear to tell could be anybody, so it goes into no part."""
    known = [clip for clip in clips if clip["person"] is not None]
    for part in dict.fromkeys(PARTS):
        its_clips = [clip for clip in known if PARTS[clip["person"] % len(PARTS)] == part]
        write_list(work / f"{part}.txt", its_clips)
        print(f"{part}: {len(its_clips)} clips of {len({clip['person'] for clip in its_clips})} people")
    print(f"in no part: {len(clips) - len(known)} clips without a person")


def write_list(path: Path, clips: list[dict[str, Any]]) -> None:
    path.write_text("".join(sorted(f"{clip['path']}\n" for clip in clips)), "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", metavar="VIDEOS", type=Path)
    parser.add_argument("work", metavar="WORK", type=Path)
    parser.add_argument("--embedder", metavar="FILE.onnx", type=Path, help="as for `vidalign people`")
    parser.add_argument("--threshold", metavar="COSINE", type=float, help="as for `vidalign people`")
    build(**vars(parser.parse_args()))
