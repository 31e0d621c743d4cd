import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from tests.footage import run
from vidalign.jobs.people.embedder import SFACE_FILE, SFACE_REPOSITORY, SFACE_SHA256

WITH_ANOTHER_SUM = """
import sys, vidalign.cli, vidalign.jobs.people.embedder
vidalign.jobs.people.embedder.SFACE_SHA256 = sys.argv.pop()
vidalign.cli.main()
"""


@pytest.fixture
def hub(work, monkeypatch):
    """Serves the tint embedder as SFace, and gives the paths that were asked for."""
    shutil.rmtree("out/people")  # which remembers another embedder
    body, requests = Path("tint.onnx").read_bytes(), []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            self.send_response(200 if self.path == f"/{SFACE_REPOSITORY}/resolve/main/{SFACE_FILE}" else 404)
            for header in {"X-Repo-Commit": "a" * 40, "ETag": f'"{"b" * 64}"', "Content-Length": len(body)}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(work / "hub"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield requests
        server.shutdown()


def test_sface_is_fetched_once_and_again_if_it_is_damaged(hub):
    checksum = hashlib.sha256(Path("tint.onnx").read_bytes()).hexdigest()
    command = sys.executable, "-c", WITH_ANOTHER_SUM, "people", "out", checksum

    def downloads():
        hub.clear()
        told = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "3 people" in told and (
            f"Downloading the face embedder (39 MB, Apache-2.0): {SFACE_FILE}" in told
        ) == bool(hub)
        return bool(hub)

    assert downloads() and not downloads()
    next(Path("hub").rglob(SFACE_FILE)).resolve().write_text("damaged")
    assert downloads()


def test_a_file_with_another_sum_is_not_used(hub):
    told = run("people", "out")
    assert told.returncode == 1 and f"not {SFACE_SHA256}, so it is not used" in told.stderr


def test_offline_the_error_names_the_repository_the_file_and_the_way_out(work):
    shutil.rmtree("out/people")
    told = run("people", "out", env=os.environ | {"HF_HOME": str(work / "hub")})
    error = told.stderr.splitlines()[-1]
    assert told.returncode == 1 and all(word in error for word in (SFACE_REPOSITORY, SFACE_FILE, "--embedder"))
