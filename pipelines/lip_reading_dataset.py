"""Build mouth clips with their own speech for auto_avsr, and list them in clips.txt.

Usage: python pipelines/lip_reading_dataset.py VIDEOS WORK
"""

import sys
from pathlib import Path

import pyarrow.parquet as pq

import vidalign

WORTH_KEEPING = vidalign.Filters(
    speaking=True, mouth_visible=True, min_duration=1, max_duration=16, min_face_size=64, max_yaw=45, max_missing=0.05
)


def build(videos: Path, work: Path) -> None:
    tracks, mouths, placement = work / "tracks", work / "mouths", vidalign.Placement(progress=True)
    vidalign.track_videos(videos, tracks, placement=placement, root=videos)
    vidalign.crop_tracks(
        tracks, mouths, "auto-avsr", track="main", filters=WORTH_KEEPING, sync=True, placement=placement
    )
    stretches = pq.read_table(mouths / "manifest/tracks").to_pylist()
    clips = [stretch for stretch in stretches if stretch["kept"]]
    (work / "clips.txt").write_text("".join(sorted(f"{clip['path']}\n" for clip in clips)), "utf-8")
    kept, seen = (sum(stretch["duration"] for stretch in some) for some in (clips, stretches))
    print(f"{len(clips)} clips hold {kept:.1f} s of the {seen:.1f} s of faces; {mouths}/manifest/tracks says why")


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
