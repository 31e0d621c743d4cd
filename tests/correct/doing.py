"""What a user does to the result in the current folder, and what an outside reader then sees."""

import json
from pathlib import Path

import numpy as np

import vidalign
from tests.footage import rows
from vidalign.jobs.correct.corrector import Corrector
from vidalign.store.corrections import Request

HEADER = "action,video,track,other_track,first_frame,last_frame,person,other_person,name"
ANNOTATIONS = "frames/annotations/person_keypoints_default.json"
ONE = vidalign.Placement(1)


def line(action, video="", track="", **cells):
    cells |= {"action": action, "video": video, "track": track}
    return ",".join(str(cells.get(column, "")) for column in HEADER.split(","))


def correct(*lines, out="out"):
    Path("list.csv").write_text("\n".join([HEADER, *lines]))
    return [correction.id for correction in vidalign.correct_result(out, "list.csv").added]


def undo(*ids, out="out"):
    vidalign.correct_result(out, undo=ids)


def place(video, frame, points, track=None):
    return Corrector("out").apply([Request("points", video, track, frame=frame, points=points)])[0]


def redo(*videos, out="out", **settings):
    inputs = [f"videos/{video}" for video in videos] or "videos"
    return vidalign.track_videos(inputs, out, vidalign.Settings(**settings), ONE, redo=True)


def faces(video, out="out"):
    return vidalign.Result(out).load(video).landmarks


def spans(video, out="out"):
    tracks = vidalign.Result(out).load(video).tracks
    return {track["track"]: (track["first_frame"], track["last_frame"]) for track in tracks}


def who(out="out"):
    """By video and track, the name or else the id."""
    found = rows(out, "people").to_pylist() if Path(out, "people").exists() else []
    return {(row["video"], row["track"]): row["name"] or row["person"] for row in found}


def tables(out="out"):
    found = {name: rows(out, name).to_pylist() for name in ("landmarks", "frames", "tracks")}
    videos = rows(out, "videos").drop_columns(["cpu_seconds", "modified_ns"]).to_pylist()
    return found | {"videos": videos, "people": Path(out, "people").exists() and rows(out, "people").to_pylist()}


def files(out="out"):
    return {file: file.read_bytes() for file in Path(out).rglob("*.*") if ".work" not in file.parts}


class Labelling:
    """A COCO export in a labelling tool."""

    def __init__(self, **options):
        vidalign.export_tracks("out", "frames", "coco", placement=ONE, **options)
        self.document = json.loads(Path(ANNOTATIONS).read_text())

    def image(self, video, frame):
        return next(one for one in self.document["images"] if (one["video"], one["frame"]) == (video, frame))

    def face(self, video, frame, track=0):
        image = self.image(video, frame)["id"]
        return next(one for one in self.document["annotations"] if (one["image_id"], one["track"]) == (image, track))

    def move(self, video, frame, points, by):
        keypoints = np.reshape(self.face(video, frame)["keypoints"], (-1, 3))
        keypoints[points, :2] += by
        self.face(video, frame)["keypoints"] = keypoints.ravel().tolist()
        return keypoints[:, :2] - 0.5

    def draw(self, video, frame, points):
        keypoints = np.column_stack([points + 0.5, np.full(len(points), 2)]).ravel().tolist()
        face = {"id": 9000 + frame, "image_id": self.image(video, frame)["id"], "category_id": 1, "track": None}
        self.document["annotations"].append(face | {"keypoints": keypoints})

    def apply(self):
        Path(ANNOTATIONS).write_text(json.dumps(self.document))
        return vidalign.correct_result("out", "frames")


def take_away(video):
    Path("away").mkdir(exist_ok=True)
    Path("videos", video).rename(Path("away", video))
