"""Fits the weights of cues, by logistic regression over choices between some options and none."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from vidalign.geometry.arrays import Array

Cues = dict[str, float]
PENALTY = 0.02
AGAINST = {
    "growth",
    "distance",
    "far_distance",
    "spread",
    "steadiness",
    "left_the_frame",
    "drawn",
    "turned_alone",
}  # cues that can only speak against


class Choice(NamedTuple):
    options: list[Cues]
    are_right: list[bool]  # at most one is
    weight: float = 1.0


def fitted_weights(choices: list[Choice]) -> dict[str, float]:
    names = list(choices[0].options[0])
    cues = np.array([list(option.values()) for choice in choices for option in choice.options])
    are_right = np.concatenate([choice.are_right for choice in choices])
    choice_of = np.repeat(np.arange(len(choices)), [len(choice.options) for choice in choices])
    weights = np.array([choice.weight for choice in choices])
    penalties = np.where(np.array(names) == "bias", 0, PENALTY)

    def loss(factors: Array) -> tuple[float, Array]:
        log_odds = cues @ factors
        odds = np.exp(log_odds.clip(max=100))
        totals = 1 + np.bincount(choice_of, odds)
        value = weights @ np.log(totals) - (weights[choice_of] * are_right) @ log_odds + penalties @ factors**2
        return value, cues.T @ (weights[choice_of] * (odds / totals[choice_of] - are_right)) + 2 * penalties * factors

    bounds = [(None, 0 if name in AGAINST else None) for name in names]
    best = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
    return dict(zip(names, best.round(2).tolist(), strict=True))
