"""Track a folder, then print each video's length, tracks and share of time with a face. Needs DuckDB.

Usage: python pipelines/summarise_corpus.py VIDEOS WORK
"""

import sys
from pathlib import Path

import duckdb

import vidalign

QUERY = """
SELECT video, status, round(videos.duration, 1) AS seconds, tracks,
       round(sum(frames.duration * (faces > 0)::INT) / videos.duration, 2) AS share_with_a_face
FROM videos LEFT JOIN frames USING (video)
GROUP BY video, status, videos.duration, tracks ORDER BY video
"""


def summarise(videos: Path, work: Path) -> None:
    vidalign.track_videos(videos, work / "tracks", placement=vidalign.Placement(progress=True), root=videos)
    result, database = vidalign.Result(work / "tracks"), duckdb.connect()
    database.register("videos", result.table("videos"))
    database.register("frames", result.table("frames", ["video", "duration", "faces"]))
    print(database.sql(QUERY))


if __name__ == "__main__":
    summarise(*map(Path, sys.argv[1:]))
