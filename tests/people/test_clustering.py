import numpy as np
import pytest

from bench.people import b_cubed, generated, grouped
from vidalign.jobs.people import neighbours
from vidalign.jobs.people.clustering import Tracks, cluster

ANN, BEN, NOISE, MORE_NOISE = np.eye(4, dtype=np.float32)


def tracks_of(vectors, together=(), threshold=0.363):
    vectors = np.array(vectors, np.float32)
    seen_with = [[other for other in together if other != n] if n in together else [] for n in range(len(vectors))]
    return Tracks.of(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), seen_with, threshold)


def groups(vectors, together=(), settled=None):
    found = cluster(tracks_of(vectors, together), 0.363, np.array(settled or [-1] * len(vectors))).groups.tolist()
    return [found.index(group) for group in found]


def test_look_alikes_in_one_frame_are_two_people_even_by_way_of_a_third_track():
    assert groups([ANN + NOISE, ANN + MORE_NOISE]) == [0, 0]
    assert groups([ANN + NOISE, ANN + MORE_NOISE, ANN + 0.1 * NOISE], together=(0, 1)) == [0, 1, 0]


def test_a_mirror_shows_one_person():
    assert groups([ANN + 0.3 * NOISE, ANN + 0.3 * MORE_NOISE], together=(0, 1)) == [0, 0]


@pytest.mark.parametrize("tracks_each", [1, 2, 60])
def test_a_track_that_looks_like_two_people_does_not_join_them(tracks_each):
    found = groups([ANN + 0.1 * NOISE] * tracks_each + [BEN + 0.1 * NOISE] * tracks_each + [ANN + BEN])
    assert found[:-1] == [0] * tracks_each + [tracks_each] * tracks_each


def test_many_near_copies_do_not_hide_a_persons_other_videos():
    assert set(groups([ANN + 0.7 * NOISE] * 40 + [ANN + 0.7 * MORE_NOISE] * 40)) == {0}


def test_settled_people_gain_tracks_but_neither_merge_nor_split():
    assert groups([ANN, ANN + NOISE, BEN, MORE_NOISE, ANN], settled=[0, 1, 2, 2, -1]) == [0, 1, 2, 2, 0]


def test_a_large_collection_is_searched_by_its_codes(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_UNCOMPRESSED", 1000)
    monkeypatch.setattr(neighbours, "TRAINING_SAMPLES", 1000)
    rng = np.random.default_rng(0)
    truth = rng.integers(1000, size=3000)
    vectors = rng.normal(size=(1000, 128))[truth] + 0.7 * rng.normal(size=(3000, 128))
    found = cluster(tracks_of(vectors), 0.45, np.full(3000, -1)).groups
    assert min(b_cubed(truth.tolist(), found.tolist())) > 0.995


def test_the_usual_threshold_rises_among_many_people_but_a_chosen_one_does_not():
    def threshold(tracks, chosen=None):
        return grouped(generated(tracks, 128)[0], chosen).grouping.threshold

    assert threshold(100) == threshold(5000, chosen=0.4) == 0.4 and 0.44 < threshold(5000) < 0.47
