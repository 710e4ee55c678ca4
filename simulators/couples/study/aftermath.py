"""What happens to ratings after pairing: ideals drift, and partners' traits converge.

A couple is one row of four blocks: her ideals, her traits, his ideals, his traits.

A survey sees people after drift and halo, so it is the changed ratings that must resemble it. Both
changes are linear, so the moments that they lead to are known without simulating, and the ratings
before them are rescaled until those are the moments wanted. Otherwise simulated drift would show
as a narrower spread of ideals, which no real survey can see.
"""

from dataclasses import replace

import numpy as np

from ....models.couples.market import Market
from .moments import Moments, toward

# The change in each block under complete drift, and under complete halo.
DRIFT = np.array([[-1, 0, 0, 1], [0, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, 0]])
HALO = np.array([[0, 0, 0, 0], [0, -1, 0, 1], [0, 0, 0, 0], [0, 1, 0, -1]]) / 2
ROUNDS_BEFORE = 6
ROUNDS_AFTER = 2


def after_pairing(
    couples: np.ndarray,
    market: Market,
    wanted: Moments,
    rng: np.random.Generator,
    blur: np.ndarray | float = 0.0,
) -> np.ndarray:
    """The opinions that couples hold after chance, drift and halo.

    Args:
        couples: As the rule paired them.
        market: With no priors.
        wanted: The moments of the pool that they were drawn from, which each sex keeps.
        rng: The source of randomness.
        blur: The variance that rounding will add to each rating, for which room is left.
    """
    half, couples = couples.shape[1] // 2, couples.astype(float)
    by_chance = np.flatnonzero(rng.random(len(couples)) < market.value("chance"))
    couples[by_chance, half:] = couples[np.roll(by_chance, 1), half:]
    if not market.drift and not market.halo:
        return couples
    drift, halo, concentration = map(market.value, ("drift", "halo", "concentration"))
    average = np.eye(4) + drift * DRIFT + halo * HALO
    varying = sum(
        share * (1 - share) / (concentration + 1) * np.kron(change, change)
        for share, change in ((drift, DRIFT), (halo, HALO))
    )
    overall, covariance = np.kron(average, average) + varying, wanted.covariance.copy()
    covariance[:half, half:] *= 1 - market.value("chance")
    covariance[half:, :half] *= 1 - market.value("chance")

    def outcome(start: np.ndarray, stretch: np.ndarray) -> np.ndarray:
        """The covariance in the end, from a mean of `start` and ratings stretched so."""
        spread = _on_pairs_of_blocks(overall, stretch @ covariance @ stretch.T)
        return spread + _on_pairs_of_blocks(np.asarray(varying), np.outer(start, start))

    wanted = replace(wanted, covariance=wanted.covariance - blur * np.eye(2 * half))
    start, stretch = wanted.mean, np.eye(2 * half)
    for _ in range(ROUNDS_BEFORE):
        start = start + wanted.mean - _on_blocks(average, start)
        stretch = _by_sex(wanted, outcome(start, stretch)) @ stretch
    # Strong drift may allow no such ratings. What is left is then corrected afterwards.
    reached, rest = outcome(start, stretch), np.eye(2 * half)
    for _ in range(ROUNDS_AFTER):
        rest = _by_sex(wanted, rest @ reached @ rest.T) @ rest

    before = start + (couples - wanted.mean) @ stretch.T
    drifts, halos = (_shares(mean, concentration, len(couples), rng) for mean in (drift, halo))
    after = before + drifts * _on_blocks(DRIFT, before) + halos * _on_blocks(HALO, before)
    return wanted.mean + (after - _on_blocks(average, start)) @ rest.T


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


def _on_blocks(change: np.ndarray, couples: np.ndarray) -> np.ndarray:
    return (change @ couples.reshape(*couples.shape[:-1], 4, -1)).reshape(couples.shape)


def _on_pairs_of_blocks(change: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Mix the 16 squares of a covariance matrix, which is far quicker than multiplying it whole."""
    traits = len(products) // 4
    squares = products.reshape(4, traits, 4, traits).swapaxes(1, 2).reshape(16, -1)
    return (change @ squares).reshape(4, 4, traits, traits).swapaxes(1, 2).reshape(products.shape)
