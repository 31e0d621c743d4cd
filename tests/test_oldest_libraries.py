"""The product in an environment with the oldest libraries that it allows, which `.ci/run` makes."""

import os
import re
import shutil
import subprocess
import tomllib

import numpy as np
import pandas as pd
import pillow_heif
import pytest
from packaging.requirements import Requirement
from packaging.version import Version
from PIL import Image

import vidalign
from tests.footage import DATA, PROJECT, error, flip_bit, largest, needs_data, scene

PYTHON = os.environ.get("VIDALIGN_OLDEST")
pytestmark = [pytest.mark.oldest, pytest.mark.skipif(PYTHON is None, reason="needs VIDALIGN_OLDEST")]


def oldest(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run([PYTHON, *map(str, arguments)], capture_output=True, text=True, env=environment)


def command(line):
    result = oldest("-m", "vidalign", *line.split())
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr


def test_they_are_the_floors(work):
    for requirement in map(
        Requirement, tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    ):
        if requirement.marker is None:
            found = oldest("-c", f"import importlib.metadata as m; print(m.version('{requirement.name}'))").stdout
            floor = Version(next(iter(requirement.specifier)).version)
            assert Version(found).release[: len(floor.release)] == floor.release, requirement


def test_they_give_the_same_points_and_results_that_the_newest_read(work):
    command("track videos --root videos -o old")
    assert not vidalign.Result("old").damage(verify=True)
    for old, new in zip(vidalign.Result("old"), vidalign.Result("out"), strict=True):
        assert np.array_equal(old.landmarks.track, new.landmarks.track)
        assert np.abs(old.landmarks.points - new.landmarks.points).sum() <= 0.5 * old.landmarks.points.size


@pytest.mark.parametrize(
    "line",
    [
        "render out -o new",
        "crop out -o new --preset auto-avsr",
        "export out -o new --format openface",
        "export out -o new --format npz",
        "compact out -o new",
        "track videos -o new --fps 5 --start 0.2",
    ],
)
def test_each_command_runs(work, line):
    command(line)
    assert any(file.suffix in (".mp4", ".csv", ".npz", ".parquet") for file in (work / "new").rglob("*"))


def test_they_upgrade_format_1_and_notice_damage(work):
    shutil.copytree(PROJECT / "tests/store/format1", "first")
    shutil.copy(PROJECT / "examples/astronaut.mp4", "videos")
    command("track videos/astronaut.mp4 --root videos -o first")
    assert (
        vidalign.Result("first").manifest.is_current
        and len(vidalign.Result("first").load("astronaut.mp4").frames) == 100
    )
    command("info out --verify")
    flip_bit(largest("out/landmarks"), 2000)
    assert oldest("-m", "vidalign", "info", "out", "--verify").returncode == 3


def test_they_read_every_kind_of_photo(work):
    os.mkdir("photos")
    photo = Image.fromarray(scene(160 + 120j))
    for ending in "jpg", "png", "tif", "avif":
        photo.save(f"photos/a.{ending}", **{"quality": 90} if ending in ("jpg", "avif") else {})
    pillow_heif.from_pillow(photo).save("photos/a.heic", quality=90)
    command("align photos -o faces.parquet")
    faces = pd.read_parquet("faces.parquet")
    assert len(faces) == 5 and error(np.stack([np.stack(faces.x), np.stack(faces.y)], axis=-1), 160 + 120j).max() < 2.5


@needs_data
def test_they_take_a_yunet_file(work):
    command(f"track videos/one.mp4 -o new --detector {DATA / 'yunet/face_detection_yunet_2023mar.onnx'}")
    assert len(vidalign.Result("new").load().landmarks) == 30


def test_onnx_runtime_is_told_to_send_no_reports(work):
    code = (
        "import os, sys, numpy, vidalign; "
        "sys.addaudithook(lambda event, what: event == 'import' and what[0] == 'onnxruntime' "
        "and print(os.environ.get('ORT_DISABLE_TELEMETRY'))); "
        "vidalign.align_image(numpy.zeros((64, 64), 'u1'))"
    )
    assert re.fullmatch(r"(1\n)+", oldest("-c", code).stdout)
