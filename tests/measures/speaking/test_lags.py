import numpy as np
import pytest

from vidalign.measures.speaking.lags import LAGS, MOST_LAG, STEP, believe_lags, best_lag, lag_evidence


def matching_at(lag, steps):
    return np.tile(1.5 * np.exp(-0.5 * (LAGS - lag) ** 2, dtype=np.float32), (steps, 1))


def believed(belief):
    return LAGS[belief.chances.argmax(axis=1)]


@pytest.mark.parametrize("lag", [-50, -3, 0, 17, 50])
def test_a_later_sound_has_a_positive_lag(lag):
    voice = np.random.default_rng(0).normal(0, 0.2, (20 * STEP + 2 * MOST_LAG, 8)).astype(np.float32)
    evidence = lag_evidence(voice[MOST_LAG + lag :][: 20 * STEP], voice).sum(axis=1)
    (belief,) = believe_lags([evidence], [0])
    assert set(believed(belief)) == {lag}
    assert best_lag(belief.chances.sum(axis=0), evidence.sum(axis=0)) == pytest.approx(lag / 25, abs=0.01)


def test_a_match_counts_only_at_the_lag_of_the_recording():
    speaker = matching_at(30, steps=60)
    (_, with_it), (_, by_chance) = (believe_lags([speaker, matching_at(lag, steps=8)], [0, 26]) for lag in (30, 0))
    assert with_it.fit.min() > by_chance.fit.max() + 3 and set(believed(by_chance)) == {30}


def test_a_face_without_evidence_takes_the_lag_of_the_shot_before():
    _, later = believe_lags([matching_at(-20, steps=30), 0 * matching_at(0, steps=5)], [0, 30])
    assert set(believed(later)) == {-20}


def test_a_drift_is_followed():
    (belief,) = believe_lags([np.concatenate([matching_at(lag, steps=50) for lag in range(10)])], [0])
    assert believed(belief)[25::50].tolist() == list(range(10))
