"""What happens to ratings after pairing: ideals drift, and partners' traits converge.

A couple is one row: her ideals, her traits, his ideals, his traits.

A survey sees people after drift and halo, so it is the changed ratings that must resemble it. Both
changes are linear, so the moments that they lead to are known without simulating, and the ratings
before them are rescaled until those are the moments wanted. Otherwise simulated drift would show
as a narrower spread of ideals, which no real survey can see.
"""

from functools import cache

import numpy as np

from ....models.couples.market import Market
from .moments import Moments, toward

ROUNDS_BEFORE = 6
ROUNDS_AFTER = 2


def after_pairing(
    couples: np.ndarray, market: Market, wanted: Moments, rng: np.random.Generator
) -> np.ndarray:
    """The ratings that couples give after chance, drift and halo.

    Args:
        couples: As the rule paired them.
        market: With no priors.
        wanted: The moments of the pool that they were drawn from, which each sex keeps.
        rng: The source of randomness.
    """
    chance, drift, halo, concentration = (
        market.value(name) for name in ("chance", "drift", "halo", "concentration")
    )
    half = couples.shape[1] // 2
    couples = couples.astype(float)
    by_chance = np.flatnonzero(rng.random(len(couples)) < chance)
    couples[by_chance, half:] = couples[np.roll(by_chance, 1), half:]
    if not drift and not halo:
        return couples

    drifting, converging, one_sex = _operators(half // 2)
    average = np.eye(2 * half) + drift * drifting + halo * converging
    varying = [
        np.sqrt(share * (1 - share) / (concentration + 1)) * change
        for share, change in ((drift, drifting), (halo, converging))
        if share
    ]
    covariance = wanted.covariance * np.where(one_sex, 1, 1 - chance)

    def outcome(start: np.ndarray, stretch: np.ndarray) -> np.ndarray:
        before = stretch @ covariance @ stretch.T
        squares = before + np.outer(start, start)
        return average @ before @ average.T + sum(part @ squares @ part.T for part in varying)

    start, stretch = wanted.mean, np.eye(2 * half)
    for _ in range(ROUNDS_BEFORE):
        start = start + wanted.mean - average @ start
        stretch = _by_sex(wanted, outcome(start, stretch)) @ stretch
    # Strong drift may allow no such ratings. What is left is then corrected afterwards.
    reached, rest = outcome(start, stretch), np.eye(2 * half)
    for _ in range(ROUNDS_AFTER):
        rest = _by_sex(wanted, rest @ reached @ rest.T) @ rest

    before = start + (couples - wanted.mean) @ stretch.T
    drifts, halos = (_shares(mean, concentration, len(couples), rng) for mean in (drift, halo))
    after = before + drifts * (before @ drifting.T) + halos * (before @ converging.T)
    return wanted.mean + (after - average @ start) @ rest.T


def _shares(mean: float, concentration: float, count: int, rng: np.random.Generator) -> np.ndarray:
    if not 0 < mean < 1:
        return np.full((count, 1), mean)
    return rng.beta(mean * concentration, (1 - mean) * concentration, (count, 1))


def _by_sex(wanted: Moments, covariance: np.ndarray) -> np.ndarray:
    """`toward` for each sex of a couple."""
    half, steps = len(covariance) // 2, np.zeros_like(covariance)
    for sex in (slice(half), slice(half, None)):
        steps[sex, sex] = toward(wanted.covariance[sex, sex], covariance[sex, sex], wanted.count)
    return steps


@cache
def _operators(traits: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The changes under complete drift and complete halo, and which moments concern one sex."""
    drifting = np.array([[-1, 0, 0, 1], [0, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, 0]])
    converging = np.array([[0, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 0], [0, 1, 0, -1]]) / 2
    one_sex = np.kron(np.eye(2), np.ones((2 * traits, 2 * traits))) > 0
    return np.kron(drifting, np.eye(traits)), np.kron(converging, np.eye(traits)), one_sex
