import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vidalign
from bench.common import clip
from tests.footage import flip_bit, needs_data, rows, scene, sway, swaying, write_video
from vidalign import Placement, Settings, track_videos
from vidalign.geometry.arrays import to_points
from vidalign.geometry.markup import IBUG
from vidalign.jobs.track import planning
from vidalign.jobs.track.provenance import manifest_for
from vidalign.jobs.track.tracking import TrackingJob
from vidalign.jobs.track.work import JoinWork, NewVideoWork, SegmentWork, TrackingSetup, WholeVideoWork
from vidalign.media.choice import FrameChoice
from vidalign.media.indexing import read_index
from vidalign.sources.state import FileState

SPLIT = Settings(segment_seconds=5)


@pytest.fixture
def parts(monkeypatch):
    """What each unit of a job was."""
    seen, finish = [], TrackingJob.finish
    monkeypatch.setattr(
        TrackingJob, "finish", lambda job, unit, outcome: seen.append(unit.work) or finish(job, unit, outcome)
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


def assert_same_as_unsplit(video, out, settings=None):
    whole, split = vidalign.track_file(video, settings), vidalign.Result(out).load()
    for name, column in vars(whole.frames).items():
        assert np.array_equal(column, getattr(split.frames, name)), name
    assert np.array_equal(whole.landmarks.track, split.landmarks.track)
    assert IBUG.error(to_points(split.landmarks.points), to_points(whole.landmarks.points)).max() < 1


def test_segments_join_into_the_unsplit_tables_on_any_number_of_workers(story, tmp_path, parts):
    track_videos(story, tmp_path / "one", SPLIT, Placement(workers=1))
    assert [type(part) for part in parts[1:]] == [SegmentWork] * 6 + [JoinWork]
    track_videos(story, tmp_path / "two", SPLIT, Placement(workers=2))
    assert rows(tmp_path / "one").equals(rows(tmp_path / "two"))
    assert_same_as_unsplit(story, tmp_path / "one")
    assert rows(tmp_path / "one", "tracks")["shot"].to_pylist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.ts", {}), ("a.mkv", {"x264-params": "open-gop=1"}), ("a.avi", {}), ("a.mp4", {"intra-refresh": "1"})],
)
@pytest.mark.slow
def test_any_container_gives_the_unsplit_frames(tmp_path, name, options):
    video = write_video(tmp_path / name, swaying(450), **options)
    track_videos(video, tmp_path / "out", SPLIT)
    assert_same_as_unsplit(video, tmp_path / "out")


def test_a_file_whose_timestamps_restart_runs_as_one_unit(tmp_path, parts):
    video = write_video(tmp_path / "a.ts", swaying(220))
    Path(video).write_bytes(video.read_bytes() * 2)
    summary = track_videos(video, tmp_path / "out", SPLIT)
    assert summary.frames == 440 and [type(work) for work in parts] == [NewVideoWork, WholeVideoWork]
    assert summary.notes == [("a.ts", "read from its start as one unit, since its timestamps restart or repeat")]


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("name", ["talking_face_franck", "three_people_office"])
def test_real_clips_in_five_second_segments(tmp_path, parts, name):
    track_videos(clip(name), tmp_path, SPLIT)
    assert isinstance(parts[-1], JoinWork)
    assert_same_as_unsplit(clip(name), tmp_path)


@pytest.fixture(scope="module")
def stopped(story, tmp_path_factory):
    """The result of a job that was stopped after three of its six segments."""
    out, ended = tmp_path_factory.mktemp("stopped"), []

    def stop_after_three(job, unit, outcome, finish=TrackingJob.finish):
        ended.append(unit)
        if len(ended) == 4:
            raise KeyboardInterrupt
        return finish(job, unit, outcome)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TrackingJob, "finish", stop_after_three)
        track_videos(story, out, SPLIT, Placement(workers=1))
    return out


@pytest.mark.parametrize(("event", "segments"), [("nothing", 3), ("a flipped bit", 4), ("redo", 6)])
def test_a_stopped_jobs_segments_are_used_only_while_they_are_right(story, stopped, tmp_path, parts, event, segments):
    out = shutil.copytree(stopped, tmp_path / "out")
    if event == "a flipped bit":
        flip_bit(next(out.glob(".work/segments/*/*.landmarks")), 300)
    track_videos(story, out, SPLIT, Placement(workers=1), redo=event == "redo")
    assert sum(isinstance(work, SegmentWork) for work in parts) == segments
    assert_same_as_unsplit(story, out)
    assert not os.listdir(out / ".work/segments")


def test_another_release_or_model_never_takes_a_kept_segment(story, monkeypatch):
    def names(**settings):
        manifest = manifest_for(SPLIT)
        setup = TrackingSetup(SPLIT, replace(manifest, settings=manifest.settings | settings), Path())
        return {part.name for part in planning.plan_segments(read_index(story), FrameChoice(), setup, FileState())}

    before = names()
    assert before == names() and not before & names(model="default-000000000000")
    monkeypatch.setattr(planning, "__version__", "0.0.1")
    assert not before & names()


@pytest.mark.parametrize("choice", [{"start": 3.05, "end": 27}, {"fps": 3}, {"fps": 0.4}])
def test_a_long_range_or_sample_is_tracked_in_segments_too(story, tmp_path, parts, choice):
    track_videos(story, tmp_path, replace(SPLIT, **choice), Placement(workers=1))
    assert isinstance(parts[-1], JoinWork)
    assert_same_as_unsplit(story, tmp_path, Settings(**choice))


def test_a_video_that_is_moved_in_mid_segment_costs_only_itself(story, work, monkeypatch):
    shutil.copy(story, "videos/long.mp4")

    def move_after_one(job, unit, outcome, finish=TrackingJob.finish):
        if isinstance(unit.work, SegmentWork) and os.path.exists("videos/long.mp4"):
            os.rename("videos/long.mp4", "elsewhere.mp4")
        return finish(job, unit, outcome)

    monkeypatch.setattr(TrackingJob, "finish", move_after_one)
    summary = track_videos("videos", "new", SPLIT)
    assert [problem[:2] for problem in summary.problems] == [("videos/long.mp4", "failed")] and summary.frames == 60
