"""Build mouth clips with audio for auto_avsr, from the main face of each shot, and list them in clips.txt.

Usage: python pipelines/lip_reading_dataset.py VIDEOS WORK
"""

import sys
from pathlib import Path

import pyarrow.parquet as pq

import vidalign

WORTH_KEEPING = vidalign.Filters(min_duration=1, min_face_size=64, min_confidence=0.8, max_yaw=45, max_missing=0.05)


def build(videos: Path, work: Path) -> None:
    placement = vidalign.Placement(progress=True)
    vidalign.track_videos(videos, work / "tracks", placement=placement, root=videos)
    vidalign.crop_tracks(
        work / "tracks", work / "mouths", "auto-avsr", track="main", filters=WORTH_KEEPING, placement=placement
    )
    tracks = pq.read_table(work / "mouths/manifest/tracks").to_pylist()
    (work / "clips.txt").write_text("".join(sorted(f"{track['path']}\n" for track in tracks if track["kept"])), "utf-8")
    for track in tracks:
        if not track["kept"]:
            print(f"left out {track['video']} track {track['track']}: {track['reason']}")


if __name__ == "__main__":
    build(*map(Path, sys.argv[1:]))
