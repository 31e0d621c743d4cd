import os
import shutil

from vidalign.engine.units import ONE_THREAD

os.environ.update(ONE_THREAD)  # Before numpy loads, so that this process computes as a worker does.
os.environ["HF_HUB_OFFLINE"] = "1"  # No test downloads an embedder.

import pytest

import vidalign
from tests.footage import scene, swaying, write_video


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Three short videos, and their result. Read only."""
    folder = tmp_path_factory.mktemp("library")
    write_video(folder / "videos/one.mp4", swaying(30))
    write_video(folder / "videos/sub/two.mkv", [scene(80 + 120j, 240 + 120j)] * 20)
    write_video(folder / "videos/sub/none.mp4", [scene()] * 10)
    vidalign.track_videos(folder / "videos", folder / "out", root=folder / "videos")
    return folder


@pytest.fixture
def work(library, tmp_path, monkeypatch):
    """A copy of the library, as the current folder."""
    shutil.copytree(library, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_skipped_in_ci((yield))


def failed_if_skipped_in_ci(report):
    """CI must have all that the tests need, or it would pass without running them."""
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"no test may be skipped in CI: {report.longrepr[2]}"
    return report
