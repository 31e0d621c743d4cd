import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import vidalign
from tests.footage import rows, swaying, write_video

# Ray probes outside addresses as it starts, so it gets only loopback. Its processes all end with their namespace.
ISOLATED = "unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"


pytestmark = pytest.mark.slow


def on_a_cluster(scenario):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made")
    with tempfile.TemporaryDirectory() as scratch:  # Short enough for a socket's path.
        script = Path(__file__).with_name("clusters.py")
        subprocess.run([*ISOLATED, sys.executable, "-P", script, scenario, scratch], check=True, timeout=300)


def test_a_cluster_that_loses_a_node_gives_the_same_rows(work):
    write_video(work / "many/long.mp4", swaying(300))
    for number in range(30):
        shutil.copy("videos/one.mp4", f"many/{number}.mp4")
    on_a_cluster("lose_a_node")
    vidalign.track_videos("many", "local", vidalign.Settings(segment_seconds=5))
    assert rows("on_ray").equals(rows("local"))
    assert len(list(Path("arrays/many").iterdir())) == 31


def test_a_video_that_is_killed_for_want_of_memory_is_tried_three_times_and_fails(work):
    write_video(work / "long.mp4", swaying(500))
    on_a_cluster("run_out_of_memory")
    (video,) = rows("on_ray", "videos").to_pylist()
    assert (video["status"], video["error_code"]) == ("failed", "crashed") and "3 times (OutOfMemory" in video["error"]


def test_sigterm_on_a_cluster_commits_what_is_finished(work):
    (work / "many").mkdir()
    for number in range(2000):
        (work / f"many/{number}.mp4").hardlink_to("videos/one.mp4")
    on_a_cluster("terminate")
    assert 0 < len(rows("on_ray", "videos")) < 2000 and "stopped; run the same command" in Path("stderr").read_text()
