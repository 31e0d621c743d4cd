import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from PIL import Image

import vidalign
from tests.footage import flip_bit, scene
from vidalign.jobs.photos import AlignJob
from vidalign.store import photo_parts


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("photos")
    for name, places in {"a": [], "b": [80 + 120j, 240 + 120j], "c": [150 + 120j], "d": [170 + 120j]}.items():
        Image.fromarray(scene(*places)).save(f"photos/{name}.png")


def align(table="faces.parquet", **settings):
    summary = vidalign.align_photos("photos", table, vidalign.Settings(**settings), vidalign.Placement(1))
    return summary.skipped, summary.frames


def test_only_new_and_changed_photos_are_aligned_and_the_table_is_that_of_a_whole_run(monkeypatch):
    monkeypatch.setattr(photo_parts, "PHOTOS_A_WRITE", 2)
    assert align() == (0, 4) and align() == (4, 0)
    Image.fromarray(scene(120 + 120j)).save("photos/a.png")
    Image.fromarray(scene()).save("photos/c.png")
    Path("photos/d.png").rename("photos/bb.png")
    assert align() == (1, 3) and align("whole.parquet") == (0, 4)
    assert pq.read_table("faces.parquet").equals(pq.read_table("whole.parquet"))
    assert pq.read_table("faces.parquet")["image"].to_pylist() == [
        "photos/a.png",
        *["photos/b.png"] * 2,
        "photos/bb.png",
    ]


def test_a_stopped_run_goes_on_and_leaves_nothing_behind():
    def stop_at_the_third(job, unit, photo, finish=AlignJob.finish):
        if unit.name == "photos/c.png":
            raise KeyboardInterrupt
        return finish(job, unit, photo)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(AlignJob, "finish", stop_at_the_third)
        align()
    assert not Path("faces.parquet").exists()
    assert align() == (2, 2) and len(pq.read_table("faces.parquet")) == 4
    assert sorted(os.listdir()) == ["faces.parquet", "photos"]


def test_other_settings_or_a_damaged_table_give_no_rows_to_the_next():
    assert align() == align(min_face=50) == (0, 4)
    points = pq.read_metadata("faces.parquet").row_group(0).column(2)
    flip_bit("faces.parquet", points.data_page_offset + points.total_compressed_size - 10)
    assert align(min_face=50) == (0, 4)
