import os
from pathlib import Path

import numpy as np
import pytest

import vidalign
from bench.common import clip
from tests.footage import needs_data, rows, scene, sway, swaying, write_video
from vidalign import Placement, Settings, track_videos
from vidalign.arrays import to_points
from vidalign.engine import track_job
from vidalign.engine.track_parts import Join, Piece
from vidalign.markup import IBUG

SPLIT = Settings(segment_seconds=5)


@pytest.fixture
def parts(monkeypatch):
    """What each unit of a job was."""
    seen, on_end = [], track_job._Job._on_end
    monkeypatch.setattr(
        track_job._Job, "_on_end", lambda job, unit, outcome: seen.append(unit.part) or on_end(job, unit, outcome)
    )
    return seen


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """Thirty seconds: a face that is away across the seam at 15 s, then a cut, and two faces."""

    def picture(number):
        if number >= 200:
            return scene(80 + 120j, 240 + 120j, scale=0.7, wall="chelsea")
        return scene() if 135 <= number < 165 else scene(sway(number), scale=0.6)

    return write_video(
        tmp_path_factory.mktemp("story") / "a.mp4", map(picture, range(300)), np.arange(300) / 10, g="10"
    )


def assert_same_as_unsplit(video, out):
    whole, split = vidalign.track_file(video), vidalign.Result(out).load()
    for name, column in vars(whole.frames).items():
        assert np.array_equal(column, getattr(split.frames, name)), name
    assert np.array_equal(whole.landmarks.track, split.landmarks.track)
    assert IBUG.error(to_points(split.landmarks.points), to_points(whole.landmarks.points)).max() < 1


def test_segments_join_into_the_unsplit_tables_on_any_number_of_workers(story, tmp_path, parts):
    track_videos(story, tmp_path / "one", SPLIT, Placement(workers=1))
    assert [type(part) for part in parts[1:]] == [Piece] * 6 + [Join]
    track_videos(story, tmp_path / "two", SPLIT, Placement(workers=2))
    assert rows(tmp_path / "one").equals(rows(tmp_path / "two"))
    assert_same_as_unsplit(story, tmp_path / "one")
    assert rows(tmp_path / "one", "tracks")["shot"].to_pylist() == [0, 1, 1]


def test_a_stopped_job_keeps_its_finished_segments(story, tmp_path, parts, monkeypatch):
    def stop_after_three(job, unit, outcome, on_end=track_job._Job._on_end):
        further = on_end(job, unit, outcome)
        if len(parts) == 4:
            raise KeyboardInterrupt
        return further

    monkeypatch.setattr(track_job._Job, "_on_end", stop_after_three)
    with pytest.raises(KeyboardInterrupt):
        track_videos(story, tmp_path, SPLIT, Placement(workers=1))
    track_videos(story, tmp_path, SPLIT, Placement(workers=1))
    assert sum(isinstance(part, Piece) for part in parts) == 6
    assert_same_as_unsplit(story, tmp_path)
    assert not os.listdir(tmp_path / ".work/segments")


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ts", {}), ("a.mkv", {"x264-params": "open-gop=1"}), ("a.avi", {}), ("a.mp4", {"intra-refresh": "1"})],
)
def test_any_container_gives_the_unsplit_frames(tmp_path, name, options):
    video = write_video(tmp_path / name, swaying(450), **options)
    track_videos(video, tmp_path / "out", SPLIT)
    assert_same_as_unsplit(video, tmp_path / "out")


def test_a_file_whose_timestamps_restart_runs_as_one_unit(tmp_path, parts):
    video = write_video(tmp_path / "a.ts", swaying(220))
    Path(video).write_bytes(video.read_bytes() * 2)
    assert track_videos(video, tmp_path / "out", SPLIT).frames == 440 and parts == [None]


@needs_data
@pytest.mark.parametrize("name", ["talking_face_franck", "three_people_office"])
def test_real_clips_in_five_second_segments(tmp_path, parts, name):
    track_videos(clip(name), tmp_path, SPLIT)
    assert isinstance(parts[-1], Join)
    assert_same_as_unsplit(clip(name), tmp_path)
