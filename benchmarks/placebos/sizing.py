"""The effect that each twin's plain test finds 90% of the time: `python -m` this module."""

import sys

import numpy as np
import statsmodels.api as sm
from scipy.stats import norm

from .harness import SIZING
from .studies import STUDIES

POWER = 0.9
REPLICATES = 500
# The sizes tried, as multiples of the one declared.
MULTIPLES = np.array([0.8, 0.9, 1.0, 1.1, 1.2])


def power(study, effect, replicates, first=0):
    """How often the twin's plain test finds an effect of this size."""
    numbers = range(first, first + replicates)
    return np.mean([study.twin.test(study.table(SIZING, n, effect), effect) for n in numbers])


def sized(study):
    """Where a probit curve through the powers at several sizes reaches 90%, and those powers."""
    effects = study.twin.effect * MULTIPLES
    powers = [power(study, e, REPLICATES, k * REPLICATES) for k, e in enumerate(effects)]
    probit = sm.families.Binomial(sm.families.links.Probit())
    intercept, slope = sm.GLM(powers, sm.add_constant(effects), probit).fit().params
    return (norm.ppf(POWER) - intercept) / slope, powers


if __name__ == "__main__":
    for study in STUDIES:
        if study.twin and study.name in (sys.argv[1:] or [study.name]):
            effect, powers = sized(study)
            around = " ".join(f"{share:.2f}" for share in powers)
            print(f"{study.name}: {effect:.3g} (declared {study.twin.effect}; powers {around})")
