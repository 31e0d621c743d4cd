"""Runs the commands of docs/reference/training.md, with a stand-in for the person in CVAT."""

import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import vidalign
from tests.footage import PROJECT, run, write_video
from tests.training.corrections import correct_in_cvat, followed, portrait
from vidalign.geometry.arrays import to_points


@pytest.mark.slow
def test_the_page_leads_from_a_folder_of_videos_to_a_better_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for video in range(3):
        write_video(Path(f"videos/{video}.mp4"), [portrait(8 * video + number // 20) for number in range(160)])
    vidalign.track_videos("videos", "out")
    before = vidalign.Result("out").load("videos/0.mp4").landmarks

    said = {}
    for block in re.findall(r"```sh\n(.*?)```", (PROJECT / "docs/reference/training.md").read_text(), re.DOTALL):
        for program, *arguments in map(shlex.split, block.splitlines()):
            if "corrected.zip" in arguments:
                correct_in_cvat(zipfile.Path("frames.zip"))
            if program == "python":
                subprocess.run([sys.executable, *arguments], check=True)
            else:
                done = run(*arguments)
                assert done.returncode == 0, done.stderr
                said[arguments[0]] = done.stderr

    assert "still as they were pre-labelled" in said["train"] and "tuned is better than research" in said["train"]
    after = vidalign.track_file("videos/0.mp4", vidalign.Settings(model="tuned")).landmarks
    share, others = followed(to_points(before.points), to_points(after.points))
    assert share > 0.85 and others < 1
    assert "corrected" in vidalign.Result("out").table("landmarks")["source"].to_pylist()
