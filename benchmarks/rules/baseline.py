"""Simulated studies in vectorised NumPy.

Drawing people and changing their ratings are NumPy in matechoice too, so that code is shared. Mate
values and all pairing are replaced. The dating rules run all the markets of a pool side by side.
"""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from benchmarks.couples import baseline

STUDY = "matechoice.simulators.couples.study"


def pair_markets(rule, women, men, questionnaire, size, rng, noise):
    markets = [slice(first, first + size) for first in range(0, len(women), size)]
    if rule.name == "random":
        partners = rng.permuted(np.tile(np.arange(size), (len(markets), 1)), axis=1)
    else:
        female = [baseline.mate_values(women.ideals[m], men.traits[m]) for m in markets]
        male = [baseline.mate_values(men.ideals[m], women.traits[m]) for m in markets]
        function = getattr(baseline, rule.name)
        if rule.chooses_at_random:
            partners = function(np.vstack(female), np.vstack(male), len(markets), rng)
        else:
            partners = np.array(list(map(function, female, male)))
    return np.where(partners < 0, -1, partners + size * np.arange(len(markets))[:, None]).ravel()


@contextmanager
def in_numpy():
    def values(ideals, traits, *arguments, **options):
        return baseline.mate_values(ideals, traits)

    def match(rule, female, male, *arguments):
        return getattr(baseline, rule.name)(female, male)

    with (
        patch(f"{STUDY}.population.pair_markets", pair_markets),
        patch(f"{STUDY}.summaries.value_matrix", values),
        patch(f"{STUDY}.summaries.match", match),
    ):
        yield
