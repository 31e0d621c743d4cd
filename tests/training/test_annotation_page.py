"""Runs the commands of docs/annotation.md, with a stand-in for the person in CVAT."""

import json
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import PROJECT, run, write_video
from tests.training.corrections import followed, portrait, raised
from vidalign.geometry.arrays import to_points, to_xy

ANNOTATIONS = "annotations/person_keypoints_default.json"


def correct_in_cvat():
    """Raises the brows of two faces in three, and sends back what CVAT keeps, without the pictures."""
    document = json.loads(zipfile.Path("frames.zip", ANNOTATIONS).read_bytes())
    document["images"] = [{name: image[name] for name in ("id", "file_name")} for image in document["images"]]
    for face in document["annotations"]:
        del face["track"]
        face["attributes"] |= {"occluded": False, "keyframe": False}
        if face["id"] % 3:
            triples = np.reshape(face["keypoints"], (-1, 3))
            triples[:, :2] = to_xy(raised(to_points(triples[:, :2])))
            face["keypoints"] = triples.round(2).ravel().tolist()
    with zipfile.ZipFile("corrected.zip", "w") as archive:
        archive.writestr(ANNOTATIONS, json.dumps(document))


@pytest.mark.slow
def test_the_page_leads_from_a_folder_of_videos_to_a_better_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for video in range(3):
        write_video(Path(f"videos/{video}.mp4"), [portrait(8 * video + number // 20) for number in range(160)])
    Path("photos").mkdir()
    cv2.imwrite("photos/a.png", portrait(30)[..., ::-1])

    said = {}
    for block in re.findall(r"```sh\n(.*?)```", (PROJECT / "docs/annotation.md").read_text(), re.DOTALL):
        for program, *arguments in map(shlex.split, block.splitlines()):
            if "corrected.zip" in arguments:
                correct_in_cvat()
            if program == "python":
                subprocess.run([sys.executable, *arguments], check=True)
            else:
                done = run(*arguments)
                assert done.returncode == 0, done.stderr
                said[arguments[0]] = done.stderr

    assert "still as they were pre-labelled" in said["train"] and "tuned is better than research" in said["train"]
    before, after = (vidalign.Result(out).load("videos/0.mp4").landmarks for out in ("out", "out_tuned"))
    share, others = followed(to_points(before.points), to_points(after.points))
    assert share > 0.85 and others < 1
    assert Path("drawn/photos/a.jpg").is_file()
