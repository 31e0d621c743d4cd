import zlib
from fractions import Fraction

import numpy as np
import pytest

from tests.footage import DATA, needs_data, swaying, write_video
from vidalign.media.choice import FrameChoice
from vidalign.media.excerpt import CannotSeek
from vidalign.media.indexing import chosen_excerpt, index_for
from vidalign.media.reader import VideoReader

UNEVEN = 1.5 + np.cumsum(np.resize([0.02, 0.05, 0.03, 0.06], 150))
OPEN_GOP = {"x264-params": "open-gop=1"}
CHOICES = FrameChoice(4.5, 5.25), FrameChoice(fps=3), FrameChoice(3, fps=2), FrameChoice(1, keyframes=True)


def read(path, which=None):
    with VideoReader(path) as reader:
        frames = [(frame.number, frame.time, zlib.crc32(frame.luma.tobytes())) for frame in reader.frames(which)]
        return frames, round(reader.last_duration, 6), reader.damage()


def by_seeking(path, choice):
    return read(path, chosen_excerpt(index_for(path, choice), choice))


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {"times": UNEVEN}), ("a.mp4", OPEN_GOP), ("a.mkv", OPEN_GOP), ("a.ts", {}), ("a.avi", {"bf": "0"})],
)
def test_seeking_gives_the_numbers_times_and_pixels_of_a_whole_run(tmp_path, name, options):
    path = write_video(tmp_path / name, (picture[::4, ::4] for picture in swaying(150)), g="12", **options)
    whole = read(path)[0]
    for choice in CHOICES:
        sought = by_seeking(path, choice)
        assert sought == read(path, choice) and len(sought[0]) > 4 and set(sought[0]) <= set(whole), choice


@needs_data
@pytest.mark.parametrize(
    "name", ["variants/editlist_trim.mp4", "variants/interlaced.ts", "formats/hevc.ts", "formats/av1_face.mp4"]
)
def test_seeking_is_exact_in_real_files(name):
    for choice in FrameChoice(0.6, 0.9), FrameChoice(fps=5), FrameChoice(keyframes=True):
        assert by_seeking(DATA / "video" / name, choice) == read(DATA / "video" / name, choice)


def test_a_late_range_of_an_mp4_reads_and_decodes_little_else(tmp_path):
    path, choice = write_video(tmp_path / "a.mp4", np.zeros((2000, 32, 32, 3), np.uint8), g="10"), FrameChoice(70, 71)
    index = index_for(path, choice)
    excerpt = chosen_excerpt(index, choice)
    assert excerpt.numbers.tolist() == list(range(1750, 1775))
    assert len(index.stamps) < 130 and len(excerpt.packets) < 30
    keyframes = FrameChoice(keyframes=True)
    assert len(chosen_excerpt(index_for(path, keyframes), keyframes).packets) == 200


def test_b_frames_in_avi_are_known_not_to_seek(tmp_path):
    with pytest.raises(CannotSeek, match="AVI"):
        index_for(write_video(tmp_path / "a.avi", swaying(10)), FrameChoice(0.1))


@pytest.mark.parametrize(
    ("times", "choice", "chosen"),
    [
        ([0, 0.3, 0.45, 0.6, 1.7, 2.1], FrameChoice(fps=2), [0, 2, 3, 4]),
        ([0, 0.3, 0.45, 0.6, 1.7, 2.1], FrameChoice(0.5, 1.0, fps=2), [2]),
        ([0, 0.033, 0.067, 0.1, 0.133, 0.167], FrameChoice(fps=30), [0, 1, 2, 3, 4, 5]),
        ([0, 0.1, 0.2, 0.1 + 0.2, 0.4], FrameChoice(0.1, float(Fraction(3, 10))), [1, 2]),
    ],
)
def test_a_rate_takes_the_frame_on_screen_at_each_tick_and_a_range_excludes_its_end(times, choice, chosen):
    ends = np.append(times[1:], times[-1] + 0.03)
    assert np.flatnonzero(choice.takes(np.array(times), ends, np.array(False))).tolist() == chosen
