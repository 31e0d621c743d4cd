import json
import os
import shutil
from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from tests.footage import DATA, needs_data, scene, swaying, write_video
from vidalign.errors import InputError
from vidalign.media import reader as module
from vidalign.media.ahead import read_ahead
from vidalign.media.clock import Clock
from vidalign.media.reader import VideoReader
from vidalign.media.sound import Sound


def read(path):
    with VideoReader(path) as reader:
        return [frame.time for frame in reader.frames()], reader.damage(), reader.facts()


def refusal(path):
    with pytest.raises(InputError) as caught:
        read(path)
    return caught.value.code


@needs_data
@pytest.mark.slow
def test_every_sample_file_reads_as_ffprobe_does():
    expected = json.loads((DATA / "video/expected.json").read_text())
    files = {name: facts for name, facts in expected.get("files", expected).items() if "/" in name}
    assert len(files) > 80
    for name, facts in files.items():
        if facts["status"] != "ok":
            assert refusal(DATA / "video" / name) in ("not_video", "no_video_stream"), name
            continue
        times, damage, found = read(DATA / "video" / name)
        assert (damage is not None) == ("damaged_" in name), name
        assert (len(times), found["width"], found["height"]) == (
            facts["frames"],
            facts["display_width"],
            facts["display_height"],
        ), name
        assert times[0] == 0 and (np.diff(times) > 0).all(), name
        if facts["last_pts"] is not None and "pts_reset" not in name:
            assert times[-1] == pytest.approx(facts["last_pts"] - facts["first_pts"], abs=1e-3), name


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([100, 110, 170], [0, 0.1, 0.7]),
        ([None, None, None], [0, 0.1, 0.2]),
        ([500, 510, 0, 10], [0, 0.1, 0.2, 0.3]),
        ([0, 10, 20, 5, 40], [0, 0.1, 0.2, 0.20625, 0.4]),
        ([0, 10, None, 30], [0, 0.1, 0.2, 0.3]),
    ],
)
def test_time_rises_whatever_the_stamps_do(stamps, times):
    clock = Clock(Fraction(1, 100), 0.1)
    assert [clock.tick(stamp) for stamp in stamps] == pytest.approx(times)


@pytest.mark.parametrize("name", ["a.mkv", "a.ts", "a.avi", "a.flv"])
def test_a_file_that_is_cut_short_is_damaged_and_keeps_its_frames(tmp_path, name):
    path = write_video(tmp_path / name, swaying(50))
    assert read(path)[1] is None
    os.truncate(path, path.stat().st_size * 3 // 4 - 50)
    times, damage, _ = read(path)
    assert damage.code == "truncated" and 10 < len(times) < 50


def test_a_trailer_after_an_mp4_is_no_damage(tmp_path):
    path = write_video(tmp_path / "a.mp4", swaying(5))
    path.write_bytes(path.read_bytes() + b"PHONE MAKER'S TRAILER" * 3)
    assert read(path)[1] is None


def test_audio_that_outlasts_the_picture_is_no_damage(tmp_path):
    assert read(write_video(tmp_path / "a.mkv", swaying(3), times=[0, 0.04, 0.08, 9], click=1))[1] is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.mp4", "ffconcat version 1.0\nfile real.mp4\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nreal.mp4\n#EXT-X-ENDLIST\n"),
        ("notes.txt", "plain text, which FFmpeg would draw\n" * 200),
        ("empty.mp4", ""),
        ("real%d.jpg", "a name that FFmpeg would take for a pattern"),
    ],
)
def test_a_file_that_names_others_is_not_followed(tmp_path, name, text):
    write_video(tmp_path / "real.mp4", swaying(3))
    cv2.imwrite(str(tmp_path / "real1.jpg"), scene())
    (tmp_path / name).write_text(text)
    assert refusal(tmp_path / name) == "not_video"


def test_a_pipe_is_refused_rather_than_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    assert refusal(tmp_path / "pipe.mp4") == "unreadable"


def test_a_frame_over_the_limit_is_refused_on_opening(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MOST_PIXELS", 1000)
    with pytest.raises(InputError, match="320 x 240 is over the limit"):
        VideoReader(write_video(tmp_path / "a.mp4", [scene()]))


def test_a_name_like_a_protocol_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.move(write_video(tmp_path / "a.mp4", swaying(3)), "12:30:00 100%d.mp4")
    assert len(read(type(tmp_path)("12:30:00 100%d.mp4"))[0]) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_tags_that_are_not_utf8_are_no_obstacle(tmp_path, name):
    path = write_video(tmp_path / name, swaying(3))
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"L\xe0\xff\xe9").replace(b"VideoH", b"Vid\xe9oH"))
    times, damage, _ = read(path)
    assert (len(times), damage) == (3, None)


def test_reading_ahead_keeps_order_and_passes_errors_on(library):
    def frames():
        with VideoReader(library / "videos/one.mp4") as reader:
            yield from reader.frames()

    def failing():
        yield from frames()
        raise InputError("unreadable", "gone")

    assert [frame.time for bundle in read_ahead(frames()) for frame in bundle] == [frame.time for frame in frames()]
    with pytest.raises(InputError, match="gone"):
        list(read_ahead(failing()))


def test_the_default_streams_are_read_and_not_the_first(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        streams = [container.add_stream("mjpeg", 25), container.add_stream("mjpeg", 25)]
        sounds = [container.add_stream("pcm_s16le", 8000, layout="mono") for _ in range(2)]
        streams[1].disposition = sounds[1].disposition = av.stream.Disposition.default
        for stream, side in zip(streams, (96, 64), strict=True):
            encoder = stream.codec_context
            encoder.width, encoder.height, encoder.pix_fmt = side, side, "yuvj420p"
        for stream in streams:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene(), "rgb24")))
        for stream, level in zip(sounds, (0, 1000), strict=True):
            samples = av.AudioFrame.from_ndarray(np.full((1, 800), level, np.int16), "s16", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            container.mux(stream.encode(samples))
    assert read(tmp_path / "a.mkv")[2]["width"] == 64
    with closing(Sound(tmp_path / "a.mkv", 0.0, 8000, 1, 0.0, lambda: None)) as sound:
        assert (sound.between(0, 400) == 1000).all()


@needs_data
@pytest.mark.parametrize("name", ["disabled_track_first.mp4", "preview_track_first.mkv", "multipart.mjpg", "ycgco.mp4"])
def test_real_odd_videos_give_their_picture(name):
    times, damage, facts = read(DATA / "odd" / name)
    assert (len(times), damage, facts["width"]) == (36, None, 360)


@needs_data
def test_a_multipart_file_that_is_cut_short_is_damaged(tmp_path):
    (tmp_path / "a.mjpg").write_bytes((DATA / "odd/multipart.mjpg").read_bytes()[:100_000])
    assert read(tmp_path / "a.mjpg")[1] is not None
