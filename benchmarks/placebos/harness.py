"""What a placebo study declares, how it is repeated, and what passing means."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

import matechoice as mc

SEED = 2027
# The chance that the whole table fails, if every rate sits on its bound.
LEVEL = 0.05
# Each rate's bound, and the side on which it fails.
BOUNDS = {
    "false, told": (0.08, "greater"),
    "false, untold": (0.08, "greater"),
    "coverage": (0.90, "less"),
    "twin": (0.80, "less"),
}
# Of the placebo, and as many of its twin.
DEFAULT_RUNS = 10
PLACEBO, TWIN, SIZING = range(3)

# From a table and a seed, to what `conclude` takes.
Analysis = Callable[[pd.DataFrame, int], Any]


@dataclass(frozen=True)
class Twin:
    """The same study with a real effect, so that withholding everything fails.

    Attributes:
        claim: The kind and subject that must be claimed.
        effect: The size that `test` finds 90% of the time, from `benchmarks.placebos.sizing`.
        test: Whether a plain, correct test finds the effect, given the table and its size.
    """

    claim: tuple[str, str]
    effect: float
    test: Callable[[pd.DataFrame, float], bool]


@dataclass(frozen=True)
class Study:
    """One row of the table.

    Attributes:
        name: Also fixes the seeds.
        make: The table, from a random generator and the size of the effect.
        told: The analysis of a user who names the design.
        untold: That of a user who does not.
        default: The full `analyze`, if `told` is a quicker way to the same verdict.
        is_false: Whether a claim's kind and subject are false in the placebo. None counts none.
        interval: From the results, the 95% interval that must cover the effect: the twin's, if
            there is one.
        effect: The size of the effect in the placebo itself.
        twin: The study with something to find.
        replicates: Of the placebo, and as many of its twin.
    """

    name: str
    make: Callable[[np.random.Generator, float], pd.DataFrame]
    told: Analysis
    untold: Analysis | None = None
    default: Analysis | None = None
    is_false: Callable[[str, str], bool] | None = lambda kind, subject: True
    interval: Callable[[Any], tuple[float, float]] | None = None
    effect: float = 0.0
    twin: Twin | None = None
    replicates: int = 100

    @property
    def columns(self):
        """The rates that this study has."""
        parts = self.is_false, self.is_false and self.untold, self.interval, self.twin
        return [column for column, part in zip(BOUNDS, parts, strict=True) if part]

    def table(self, arm, replicate, effect):
        stream = [SEED, zlib.crc32(self.name.encode()), arm, replicate]
        return self.make(np.random.default_rng(stream), effect)


def replicate(study, number):
    """Whether each of a study's events happened in one placebo and its twin."""
    table, effect = study.table(PLACEBO, number, study.effect), study.effect
    results, events = study.told(table, number), {}
    if study.is_false:
        events["false, told"] = _claims_falsely(study, results)
        if study.untold:
            events["false, untold"] = _claims_falsely(study, study.untold(table, number))
    if study.twin:
        effect = study.twin.effect
        table = study.table(TWIN, number, effect)
        results = study.told(table, number)
        events["twin"] = study.twin.claim in _claims(results)
        events["plain test"] = study.twin.test(table, effect)
    if study.interval:
        lower, upper = study.interval(results)
        events["coverage"] = lower <= effect <= upper
    return events


def measure(study, replicates):
    """A row of events for each replicate."""
    return pd.DataFrame([replicate(study, number) for number in range(replicates)], dtype=bool)


def fails(column, events, cells):
    """Whether a binomial test rejects a rate's bound, allowing for the table's number of cells."""
    bound, side = BOUNDS[column]
    return binomtest(int(sum(events)), len(events), bound, side).pvalue < LEVEL / cells


def _claims(results):
    claims = mc.conclude(results, cores=1, progress=False).claims
    return list(zip(claims["kind"], claims["subject"], strict=True))


def _claims_falsely(study, results):
    return any(study.is_false(*claim) for claim in _claims(results))
