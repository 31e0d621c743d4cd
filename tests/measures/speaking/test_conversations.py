"""Real faces and voices, put together in other ways."""

import numpy as np
import pytest

from bench.conversations import face_in, judged
from tests.footage import DATA, needs_data
from vidalign.measures.speaking import listening
from vidalign.measures.speaking.voice import SAMPLE_RATE

pytestmark = needs_data
SECONDS = 11


@pytest.fixture(scope="module")
def long_talk():
    return face_in(DATA / "video/speech/voxceleb/id10001/recording_2/1.mp4")


@pytest.fixture(scope="module")
def faces(long_talk):
    other = face_in(DATA / "video/speech/voxceleb/id10003/recording_3/1.mp4")
    return [face.piece(0, SECONDS) for face in (long_talk, other)]


@pytest.mark.parametrize("heard", [0, 1])
def test_one_voice_explains_one_face(faces, heard):
    found = judged(faces, faces[heard].samples)
    assert found[heard].speaks.mean() > 0.8 and found[1 - heard].speaks.mean() < 0.04
    assert np.isnan(found[1 - heard].sync_offset)


def test_two_who_are_heard_at_once_both_speak(faces):
    assert min(face.speaks.mean() for face in judged(faces, faces[0].samples + faces[1].samples)) > 0.5


@pytest.mark.parametrize("lag", [-1.8, 0.8, 1.8])
def test_a_long_lag_is_found_to_one_frame(long_talk, lag):
    face = long_talk.piece(2, SECONDS)
    (on_time,), (shifted,) = (judged([face], long_talk.piece(2 - late, SECONDS + 2).samples) for late in (0, lag))
    assert shifted.sync_offset - on_time.sync_offset == pytest.approx(lag, abs=0.04) and shifted.speaks.mean() > 0.7


def test_a_turn_ends_when_the_lips_and_the_voice_do(faces):
    times = faces[0].rows["time"]
    samples = faces[0].samples * (np.arange(SECONDS * SAMPLE_RATE) < 5 * SAMPLE_RATE)
    (found,) = judged([faces[0].still_unless(times < 5)], samples)
    assert times[found.speaks].max() == pytest.approx(5, abs=0.25)


def test_the_edges_of_blocks_hardly_show_in_speech(long_talk, monkeypatch):
    (at_once,) = judged([long_talk], long_talk.samples)
    monkeypatch.setattr(listening, "BLOCK_SECONDS", 3.0)
    (in_blocks,) = judged([long_talk], long_talk.samples)
    assert np.mean(in_blocks.speaks == at_once.speaks) > 0.99
    assert in_blocks.sync_offset == pytest.approx(at_once.sync_offset, abs=0.002)
