"""Scoring a rule by the real couples that it restores."""

from collections.abc import Callable

import numpy as np

from ...data.couples import People, Questionnaire
from ...models.couples import PairingRule
from .pairing import meet


def runner(
    rule: PairingRule,
    women: People,
    men: People,
    questionnaire: Questionnaire,
    rng: np.random.Generator,
) -> Callable[[np.random.Generator], np.ndarray]:
    """A function that runs the rule once, and returns each woman's partner or -1.

    Whatever is the same in every run is found once, here. The rule has no priors left.
    """
    if rule.perceives_at_random:
        return lambda rng: meet(rule, women, men, questionnaire, rng).pair(rule, rng)
    meeting = meet(rule, women, men, questionnaire, rng)
    return lambda rng: meeting.pair(rule, rng)


def best_likely(accuracy: float | np.ndarray) -> np.ndarray:
    """The 97.5th percentile of Beta(m, 100 - m), where m is a mean accuracy in percent."""
    from scipy.special import betaincinv

    accuracy = np.asarray(accuracy, dtype=float)
    upper = betaincinv(100 * accuracy, 100 * (1 - accuracy), 0.975)
    return np.where((accuracy == 0) | (accuracy == 1), accuracy, upper)
