"""What happens to ratings after pairing: ideals drift, and partners' traits converge.

A couple is one row: her ideals, her traits, his ideals, his traits.

A survey sees people after drift and halo, so it is the changed ratings that must resemble it. Both
changes are linear, so the moments that they lead to are known without simulating, and the ratings
before them are rescaled until those are the moments wanted. Otherwise simulated drift would show
as a narrower spread of ideals, which no real survey can see.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ....models.couples.market import Market

ROUNDS_BEFORE = 6
ROUNDS_AFTER = 2


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean and covariance of rows of couples."""

    mean: np.ndarray
    covariance: np.ndarray

    @staticmethod
    def of(couples: np.ndarray) -> "Moments":
        mean = couples.mean(axis=0, dtype=float)
        centred = couples - mean.astype(couples.dtype)
        return Moments(mean, (centred.T @ centred).astype(float) / len(couples))


def after_pairing(
    couples: np.ndarray, market: Market, source: Moments, wanted: Moments, rng: np.random.Generator
) -> np.ndarray:
    """The ratings that couples give after chance, drift and halo.

    Args:
        couples: As the rule paired them.
        market: With no priors.
        source: The moments of the couples that these were drawn from.
        wanted: The moments that each sex should have in the end.
        rng: The source of randomness.
    """
    chance, drift, halo, concentration = (
        market.value(name) for name in ("chance", "drift", "halo", "concentration")
    )
    half = couples.shape[1] // 2
    couples = couples.astype(float)
    by_chance = np.flatnonzero(rng.random(len(couples)) < chance)
    couples[by_chance, half:] = couples[np.roll(by_chance, 1), half:]
    if not drift and not halo and source is wanted:
        return couples

    drifting, converging, one_sex = _operators(half // 2)
    average = np.eye(2 * half) + drift * drifting + halo * converging
    varying = [
        np.sqrt(share * (1 - share) / (concentration + 1)) * change
        for share, change in ((drift, drifting), (halo, converging))
    ]
    covariance = source.covariance * np.where(one_sex, 1, 1 - chance)

    def outcome(start: np.ndarray, stretch: np.ndarray) -> np.ndarray:
        before = stretch @ covariance @ stretch.T
        squares = before + np.outer(start, start)
        return average @ before @ average.T + sum(part @ squares @ part.T for part in varying)

    start, stretch = wanted.mean, np.eye(2 * half)
    for _ in range(ROUNDS_BEFORE):
        start = start + wanted.mean - average @ start
        stretch = _toward(wanted.covariance, outcome(start, stretch)) @ stretch
    # Strong drift may allow no such ratings. What is left is then corrected afterwards.
    reached, rest = outcome(start, stretch), np.eye(2 * half)
    for _ in range(ROUNDS_AFTER):
        rest = _toward(wanted.covariance, rest @ reached @ rest.T) @ rest

    before = start + (couples - source.mean) @ stretch.T
    drifts, halos = (_shares(mean, concentration, len(couples), rng) for mean in (drift, halo))
    after = before + drifts * (before @ drifting.T) + halos * (before @ converging.T)
    return wanted.mean + (after - average @ start) @ rest.T


def _shares(mean: float, concentration: float, count: int, rng: np.random.Generator) -> np.ndarray:
    if not 0 < mean < 1:
        return np.full((count, 1), mean)
    return rng.beta(mean * concentration, (1 - mean) * concentration, (count, 1))


def _toward(wanted: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """A linear map of each sex's ratings that takes `covariance` most of the way to `wanted`."""
    half = len(wanted) // 2
    # Directions in which nobody varies are left as they are.
    ridge = (1e-6 * wanted.trace() / len(wanted) + 1e-12) * np.eye(half)
    step = np.zeros_like(wanted)
    for sex in (slice(half), slice(half, None)):
        goal = wanted[sex, sex] + ridge
        step[sex, sex] = 2 * np.linalg.solve(goal + covariance[sex, sex] + ridge, goal).T
    return step


@cache
def _operators(traits: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The changes under complete drift and complete halo, and which moments concern one sex."""
    drifting = np.array([[-1, 0, 0, 1], [0, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, 0]])
    converging = np.array([[0, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 0], [0, 1, 0, -1]]) / 2
    one_sex = np.kron(np.eye(2), np.ones((2 * traits, 2 * traits))) > 0
    return np.kron(drifting, np.eye(traits)), np.kron(converging, np.eye(traits)), one_sex
