import io
import os
from fractions import Fraction

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import error, scene, sway, swaying, write_video
from vidalign.track.tracker import FaceTracker

PLACE = 130 + 110j


def test_the_three_ways_to_track_agree(library):
    path = library / "videos/sub/two.mkv"
    stored, in_memory = vidalign.Result(library / "out").load("sub/two.mkv"), vidalign.track_file(path)
    streamed = np.concatenate([frame.faces.points for frame in vidalign.iter_frames(path)])
    assert np.array_equal(stored.landmarks.points, in_memory.landmarks.points)
    assert np.array_equal(stored.landmarks.points, streamed)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotated_phone_video_gives_upright_landmarks(tmp_path, turns):
    video = vidalign.track_file(
        write_video(tmp_path / "a.mp4", (np.rot90(p, -turns) for p in swaying(10)), rotation=90 * turns)
    )
    assert (video.info["width"], video.info["height"]) == (320, 240)
    assert error(video.landmarks.points, sway(np.arange(10))).max() < 4


def test_pixel_aspect_is_used_for_alignment_but_not_applied(tmp_path):
    video = vidalign.track_file(
        write_video(tmp_path / "a.mp4", [cv2.resize(scene(PLACE), (160, 240))] * 5, aspect=Fraction(2))
    )
    assert video.info["pixel_aspect"] == 2
    assert error((video.landmarks.points + 0.5) * [2, 1] - 0.5, PLACE).max() < 4


def test_a_track_goes_on_when_the_size_changes(tmp_path):
    small, large = scene(PLACE), cv2.resize(scene(PLACE), (640, 480))
    halves = [write_video(tmp_path / f"{len(picture)}.ts", [picture] * 20).read_bytes() for picture in (small, large)]
    (tmp_path / "both.ts").write_bytes(b"".join(halves))
    video = vidalign.track_file(tmp_path / "both.ts")
    assert len(video.tracks) == 1 and len(video.landmarks) == 40 and error(video.landmarks.points, PLACE).max() < 4


def test_damage_is_never_silent(tmp_path):
    path = write_video(tmp_path / "a.mkv", swaying(50))
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert vidalign.track_file(path).info["status"] == "damaged"
    with pytest.raises(vidalign.InputError, match=r"a\.mkv: the file is cut short"):
        list(vidalign.iter_frames(path))


def test_a_file_object_gives_the_rows_of_its_file_and_stays_open(library):
    path, settings = library / "videos/one.mp4", vidalign.Settings(start=0.4)
    file = io.BytesIO(path.read_bytes())
    file.seek(100)
    from_path, from_object = vidalign.track_file(path, settings), vidalign.track_file(file, settings)
    assert from_object.info["rows_digest"] == from_path.info["rows_digest"] and len(from_object.landmarks) == 20
    assert from_object.info["fingerprint"] == from_path.info["fingerprint"]
    with path.open("rb") as opened:
        assert [frame.frame for frame in vidalign.iter_frames(opened)] == list(range(30)) and not opened.closed


def test_a_file_object_that_is_cut_short_or_names_other_files_is_known(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write_video(tmp_path / "real.mkv", swaying(50)).read_bytes()
    assert vidalign.track_file(io.BytesIO(data[: len(data) * 3 // 4])).info["error_code"] == "truncated"
    with pytest.raises(vidalign.InputError, match="not a video"):
        vidalign.track_file(io.BytesIO(b"ffconcat version 1.0\nfile real.mkv\n"))


def test_a_pipe_or_a_text_file_is_refused_in_words(library):
    reading, writing = os.pipe()
    with open(reading, "rb") as pipe, open(writing, "wb"), pytest.raises(vidalign.UsageError, match="seekable"):
        vidalign.track_file(pipe)
    with open(library / "videos/one.mp4") as text, pytest.raises(vidalign.UsageError, match="reading bytes"):
        vidalign.iter_frames(text)


def test_a_tracker_takes_the_callers_frames_even_in_one_reused_array():
    tracker, buffer, done = vidalign.Tracker(), np.empty((240, 320), np.uint8), []
    for number, picture in enumerate(swaying(250)):
        cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY, buffer)
        done += tracker.push(buffer, 100 + number / 25)
    assert 0 < len(done) < 250
    done += tracker.finish()
    assert [(frame.frame, frame.time) for frame in done] == [(number, 100 + number / 25) for number in range(250)]
    assert error(np.concatenate([frame.faces.points for frame in done]), sway(np.arange(250))).max() < 4
    with pytest.raises(vidalign.UsageError, match="has finished"):
        tracker.push(buffer, 200)


def test_a_tracker_follows_a_change_of_size_and_survives_a_refused_frame():
    tracker = vidalign.Tracker()
    for number in range(10):
        tracker.push(cv2.resize(scene(PLACE), None, fx=1 + number // 5, fy=1 + number // 5), number / 25)
    for time in 0.0, float("nan"):
        with pytest.raises(vidalign.UsageError, match="later than the last"):
            tracker.push(scene(PLACE), time)
    points = np.concatenate([frame.faces.points for frame in tracker.finish()])
    assert len(points) == 10 and error(points, PLACE).max() < 4 and vidalign.Tracker().finish() == []


def test_a_frame_over_the_face_limit_keeps_the_videos_rows(library, monkeypatch):
    monkeypatch.setattr(FaceTracker, "over_face_limit", True)
    video = vidalign.track_file(library / "videos/one.mp4")
    assert (video.info["status"], video.info["error_code"], len(video.landmarks)) == ("damaged", "too_many_faces", 30)
