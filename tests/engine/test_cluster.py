import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import vidalign
from tests.footage import PROJECT, rows, swaying, write_video
from tests.isolation import ISOLATED, can_isolate
from tests.people.cast import film, find, picture, save_photo, write_embedder
from tests.sources.servers import contents
from vidalign.models.folder import DEFAULT_MODEL

pytestmark = pytest.mark.slow


def on_a_cluster(scenario):
    if not can_isolate():
        pytest.skip("no network namespace can be made")
    with tempfile.TemporaryDirectory() as scratch:  # Short enough for a socket's path.
        script = Path(__file__).with_name("clusters.py")
        command = *ISOLATED, sys.executable, "-P", script, scenario, scratch
        subprocess.run(command, env=os.environ | {"PYTHONPATH": str(PROJECT)}, check=True, timeout=600)


def test_a_cluster_with_no_shared_disk_that_loses_a_node_gives_the_same_rows_and_exports(work):
    write_video(work / "many/long.mp4", swaying(300))
    for number in range(30):
        shutil.copy("videos/one.mp4", f"many/{number}.mp4")
    shutil.copytree(DEFAULT_MODEL, "model")
    on_a_cluster("lose_a_node")
    vidalign.track_videos("many", "local", vidalign.Settings(segment_seconds=5, model="model"))
    assert rows("on_ray").equals(rows("local"))
    vidalign.export_tracks("local", "local_tables", "csv")
    assert len(contents("tables")) == 31 and contents("tables") == contents("local_tables")
    assert not list(Path().rglob("*incoming*"))


def test_every_job_runs_from_a_bucket_on_a_callers_own_cluster_and_can_be_stopped(work):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on PATH")
    film(work / "videos/red.mp4", "red")
    save_photo(work / "photos/red.png", picture("red"))
    write_embedder(work / "tint.onnx")
    on_a_cluster("from_a_bucket")
    vidalign.track_videos("videos", "out")
    find()
    vidalign.render_videos("out", "local_overlays")
    for table in "landmarks", "people":
        assert rows("on_ray", table).equals(rows("out", table))
    assert len(contents("overlays")) == 4 and contents("overlays") == contents("local_overlays")
    assert '"picture"' in Path("report.html").read_text() and pq.read_table("faces.parquet").num_rows == 1


def test_a_video_that_is_killed_for_want_of_memory_is_tried_three_times_and_fails(work):
    write_video(work / "long.mp4", swaying(500))
    on_a_cluster("run_out_of_memory")
    (video,) = rows("on_ray", "videos").to_pylist()
    assert (video["status"], video["error_code"]) == ("failed", "crashed") and "3 times (OutOfMemory" in video["error"]


def test_leaving_a_cluster_never_ends_the_driver(work):
    on_a_cluster("come_and_go")


def test_sigterm_on_a_cluster_commits_what_is_finished(work):
    (work / "many").mkdir()
    for number in range(2000):
        (work / f"many/{number}.mp4").hardlink_to("videos/one.mp4")
    on_a_cluster("terminate")
    assert 0 < len(rows("on_ray", "videos")) < 2000 and "stopped; run the same command" in Path("stderr").read_text()


def test_under_uv_run_the_current_folder_is_not_uploaded(work):
    on_a_cluster("under_uv")
    assert len(rows("on_ray")) == 30


def test_an_autoscaler_sees_the_work_that_is_left(work):
    on_a_cluster("ask_for_nodes")
