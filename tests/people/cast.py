"""People who differ only in colour, and an embedder that sees only colour."""

import cv2
import numpy as np
import onnx

import vidalign
from tests.footage import scene, write_video

TINTS = {"red": (1, 0.7, 0.7), "green": (0.7, 1, 0.7), "blue": (0.7, 0.7, 1), "grey": (0.85, 0.85, 0.85)}
EMBEDDER = """
    <ir_version: 8, opset_import: ["": 13]>
    tint (float[1, 3, 112, 112] chip) => (float[1, 3, 1, 1] embedding) {
        colour = GlobalAveragePool(chip)
        grey = ReduceMean<axes = [1]>(colour)
        embedding = Sub(colour, grey)
    }
"""


def write_embedder(path, text=EMBEDDER):
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def picture(*people, wall="coffee"):
    """One person in the middle, or two side by side."""
    places = [160 + 120j] if len(people) == 1 else [80 + 120j, 240 + 120j]
    grey = cv2.cvtColor(scene(*places, wall=wall), cv2.COLOR_RGB2GRAY)
    tints = np.repeat([TINTS[person] for person in people], 320 // len(people), axis=0)
    return (grey[..., None] * tints).astype(np.uint8)


def film(path, *people, frames=10):
    return write_video(path, [picture(*people)] * frames)


def save_photo(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())


def find(out="out", **options):
    return vidalign.find_people(out, **{"embedder": "tint.onnx", "placement": vidalign.Placement(1)} | options)


def labels(out="out"):
    """For each video, who is in it, from left to right."""
    result, found = vidalign.Result(out), {}
    for video in result:
        people = result.people(video.info["video"])
        tracks = sorted(people, key=lambda track: video.track(track).box[0, 0])
        found[video.info["video"]] = [people[track].name or people[track].id for track in tracks]
    return found
