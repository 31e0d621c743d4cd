import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import scene, write_video

NAME = "<img src=x onerror=document.title='ran'>{{script}}<!--.mp4"


def data_of(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', Path(page).read_text())[1])


BROWSER = shutil.which("chromium")
needs_browser = pytest.mark.skipif(BROWSER is None, reason="needs Chromium")


@pytest.fixture
def page(work):
    Path("videos", NAME).write_text("no video")
    vidalign.track_videos("videos", "out")
    vidalign.write_report("out", "report.html")
    return work / "report.html"


def test_the_page_holds_every_track_and_no_markup_from_a_name(page):
    videos = data_of(page)["videos"]
    assert videos[0]["video"] == NAME and videos[0]["status"] == "failed" and "<img src=x" not in page.read_text()
    assert [len(video["tracks"]) for video in videos[1:]] == [1, 0, 2]


def in_a_browser(page, tmp_path):
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [
        BROWSER,
        *flags.split(),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path}/profile",
        page.as_uri(),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


@needs_browser
def test_a_browser_shows_it(page, tmp_path):
    document = in_a_browser(page, tmp_path)
    assert "<title>vidalign report: out</title>" in document and "4 videos: 3 ok, 0 damaged, 1 failed" in document
    assert "<h2>&lt;img src=x" in document and document.count('aria-label="timeline"') == 2
    assert 'aria-label="Face size"' in document and "research only" in document
    assert "<b>2.4 s</b>" in document and "gaze yaw" in document and document.count(">Action units</summary>") == 2


@pytest.mark.parametrize("name", ["long.mp4", "long.ts"])
def test_a_late_tracks_thumbnail_shows_its_face(tmp_path, name):
    write_video(tmp_path / name, [scene()] * 200 + [scene(200 + 120j, scale=0.7)] * 10, np.arange(210) / 5)
    vidalign.track_videos(tmp_path / name, tmp_path / "out")
    vidalign.write_report(tmp_path / "out", tmp_path / "report.html")
    picture = base64.b64decode(data_of(tmp_path / "report.html")["videos"][0]["tracks"][0]["picture"])
    assert len(vidalign.align_image(cv2.imdecode(np.frombuffer(picture, np.uint8), 0))) == 1


def test_only_an_earlier_report_is_replaced(page):
    assert vidalign.write_report("out", page).tracks == 3
    with pytest.raises(vidalign.UsageError, match="not a vidalign report"):
        vidalign.write_report("out", "videos/one.mp4")
