import cv2
import numpy as np

from vidalign.export.datasets.duplicates import find_duplicates
from vidalign.export.datasets.fingerprints import Fingerprint


def footage(seed, frames=150, look=0, motion=60):
    """Thumbnails of one look, which change smoothly."""
    still = cv2.resize(np.random.default_rng(look).uniform(30, 220, (8, 8, 3)), (16, 16))
    change = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, motion, (frames, 256)), (1, 15), 0)
    return still + change.reshape(-1, 16, 16, 1)


def duplicates(*clips, videos=None, rate=25):
    noise = np.random.default_rng(0)
    noisy = [(clip + noise.normal(0, 1.5, clip.shape)).clip(0, 255).astype(np.uint8) for clip in clips]
    prints = [Fingerprint.of(clip, np.full(len(clip), 1 / rate)) for clip in noisy]
    stored = [Fingerprint.from_text(each.as_text()) for each in prints]
    return find_duplicates(stored, videos or list(map(str, range(len(clips)))))


def test_a_trimmed_or_brighter_copy_goes_and_other_takes_of_the_scene_stay():
    takes = [footage(seed) for seed in range(30)]
    assert duplicates(*takes, takes[3][40:90], takes[7] * 0.8 + 30, takes[3]) == {30: 3, 31: 7, 32: 3}


def test_a_video_does_not_duplicate_itself():
    assert duplicates(footage(1), footage(1), videos=["a", "a"]) == {}


def test_a_clip_stays_if_it_overlaps_only_one_that_goes_but_its_own_copies_go():
    whole = footage(1, frames=300)
    assert duplicates(whole[:100], whole[50:250], whole[150:], whole[150:], whole[150:]) == {1: 0, 3: 2, 4: 2}


def test_stills_are_told_apart_by_their_look():
    stills = [footage(0, frames=8, look=look, motion=0) for look in range(20)]
    assert duplicates(*stills, stills[5]) == {20: 5}


def test_no_clips_have_no_duplicates():
    assert duplicates() == {}
