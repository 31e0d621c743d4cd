"""Twelve people who differ in hue, and ways to look at a set of them."""

from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq

import vidalign
from tests.footage import scene, write_video

ONE = vidalign.Placement(1)
PARTS = "train", "validation", "test"


def film(path, person, frames=6):
    tint = 0.8 + 0.2 * np.cos(2 * np.pi * (person / 12 + np.arange(3) / 3))
    grey = cv2.cvtColor(scene(160 + 120j), cv2.COLOR_RGB2GRAY)
    return write_video(Path(path), [(grey[..., None] * tint).astype(np.uint8)] * frames)


def track_and_find(folder=Path()):
    vidalign.track_videos(folder / "videos", folder / "out", root=folder / "videos", placement=ONE)
    vidalign.find_people(folder / "out", embedder=folder / "tint.onnx", threshold=0.95, placement=ONE)


def build(folder="set", out="out", **options):
    """They are all one photo, and so duplicates."""
    return vidalign.build_dataset(out, folder, "arcface", **{"keep_duplicates": True, "placement": ONE} | options)


def samples(folder="set"):
    """Having checked that each part holds its samples' files and no others, and that nobody is in two."""
    rows = []
    for part in PARTS:
        table = Path(folder, part, "metadata.parquet")
        own = pq.read_table(table).to_pylist() if table.exists() else []
        columns = ["shard"] if own and "shard" in own[0] else ["file_name", "audio_path", "points_path"]
        named = {row[column] for row in own for column in columns} - {None}
        assert {file.name for file in table.parent.glob("*")} - {table.name} == named
        assert {row["part"] for row in own} <= {part}
        assert not {row["person"] for row in own} & {row["person"] for row in rows}
        rows += own
    return rows


def parts(folder="set"):
    """By video."""
    return {row["video"]: row["part"] for row in samples(folder)}


def reasons(folder="set"):
    return {(row["video"], row["reason"]) for row in pq.read_table(Path(folder, "left_out.parquet")).to_pylist()}
