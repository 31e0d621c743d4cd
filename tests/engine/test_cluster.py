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


def test_a_cluster_that_loses_a_node_gives_the_same_rows(work):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("no network namespace can be made")
    write_video(work / "many/long.mp4", swaying(300))
    for number in range(30):
        shutil.copy("videos/one.mp4", f"many/{number}.mp4")
    with tempfile.TemporaryDirectory() as scratch:  # Short enough for a socket's path.
        subprocess.run(
            [*ISOLATED, sys.executable, "-P", Path(__file__).with_name("two_nodes.py"), scratch],
            check=True,
            timeout=300,
        )
    vidalign.track_videos("many", "local", vidalign.Settings(segment_seconds=5))
    assert rows("on_ray").equals(rows("local"))
    assert len(list(Path("arrays/many").iterdir())) == 31
