"""A copy of vidalign gets one more measure, as a module and a name in the list. All else must follow."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import PROJECT, rows
from tests.people.cast import film

MEASURE = """
import numpy as np

from vidalign.measures.declaration import Column, ShapeMeasure

COLUMNS = (Column("jaw_width", 16),)
MEASURE = ShapeMeasure("width", COLUMNS, lambda model, shapes: np.abs(shapes[:, [16]] - shapes[:, [0]]))
"""
USES = """
import numpy as np
import vidalign

if __name__ == "__main__":
    one, settings = vidalign.Placement(1), vidalign.Settings(model="open")
    np.save("before.npy", vidalign.Result("out").load("alone.mp4").landmarks.jaw_width)
    assert vidalign.track_videos("videos", "out", settings, one).skipped == 3
    np.save("new.npy", vidalign.Result("out").load("new.mp4").landmarks.jaw_width)
    assert vidalign.find_people("out", embedder="tint.onnx", placement=one).skipped == 3
    assert not vidalign.Result("out").damage(verify=True)
    vidalign.export_tracks("out", "csv", "csv", placement=one)
    vidalign.align_photos("photos", "faces.parquet", settings, one)
"""


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    folder = shutil.copytree(PROJECT / "tests/store/format2", tmp_path_factory.mktemp("measure") / "work")
    measures = shutil.copytree(PROJECT / "vidalign", folder / "later/vidalign") / "measures"
    (measures / "width.py").write_text(MEASURE)
    listed = (
        (measures / "__init__.py")
        .read_text()
        .replace("    openness.MEASURE,", "    width.MEASURE,\n    openness.MEASURE,")
    )
    (measures / "__init__.py").write_text(listed.replace(" openness, pose,", " width, openness, pose,"))
    film(folder / "videos/new.mp4", "green")
    (folder / "uses.py").write_text(USES)
    subprocess.run([sys.executable, "uses.py"], cwd=folder, env=os.environ | {"PYTHONPATH": "later"}, check=True)
    return folder


def jaw_widths(x, y):
    return np.hypot(x[:, 16] - x[:, 0], y[:, 16] - y[:, 0])


def test_an_old_result_opens_with_the_column_null_and_keeps_its_rows(used):
    assert np.isnan(np.load(used / "before.npy")).tolist() == [True] * 30
    before, after = rows(PROJECT / "tests/store/format2/out"), rows(used / "out").to_pandas()
    old = after[after.video != "new.mp4"]
    assert old.jaw_width.isna().all() and np.array_equal(np.stack(old.x), np.stack(before.to_pandas().x))


def test_people_and_names_stay(used):
    people = rows(used / "out", "people").to_pylist()
    assert people[:-1] == rows(PROJECT / "tests/store/format2/out", "people").to_pylist()
    assert (people[-1]["video"], people[-1]["name"]) == ("new.mp4", "Green")


def test_the_column_reaches_the_arrays_the_csv_and_align(used):
    csv, photos = pd.read_csv(used / "csv/new.csv"), pd.read_parquet(used / "faces.parquet")
    truth = jaw_widths(*(csv.filter(regex=rf"^{axis}_\d").to_numpy() for axis in "xy"))
    assert len(truth) == 10 and np.load(used / "new.npy") == pytest.approx(truth, abs=0.2)
    assert csv.jaw_width.to_numpy() == pytest.approx(truth, abs=0.2)
    assert len(photos) == 2 and photos.jaw_width.to_numpy() == pytest.approx(
        jaw_widths(np.stack(photos.x), np.stack(photos.y)), abs=0.2
    )


def test_only_the_new_video_says_that_it_has_the_measure(used):
    videos = pd.read_parquet(Path(used, "out/videos")).set_index("video").measures
    assert "width" in videos["new.mp4"] and videos["alone.mp4"] is None
    with pytest.raises(vidalign.UsageError, match="needs a newer vidalign"):
        vidalign.Result(used / "out")
