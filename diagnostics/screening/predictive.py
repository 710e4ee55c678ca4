"""Features of the decisions, beside those of decisions simulated from the model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...data.screening import ChoiceLog
from ...data.table import Table
from ...inference.results import Fit
from ...inference.screening.attributes import FittedStage, stages_of
from ...inference.screening.values import Result, draws_of, problem_of, some_choosers, thetas
from ...inference.settings import Run
from ...models.expressions import Evaluator
from ...models.screening.likelihood import Likelihood, Problem
from ...models.screening.replicates import replicate
from ..checks import Statistic
from .evidence import stored_chances, stored_draws
from .misfits import Feature

REPLICATES = 200
# A larger log is checked on random choosers with this many rows between them.
MOST_ROWS = 100_000
BINS = 8
# The edges of the bins of calibration, evenly spaced in logits.
EDGES = 1 / (1 + np.exp(-np.linspace(-5, 5, 21)))

# Each stage's passes by new choosers; and, but for a prior, each real chooser's class with each
# stage's chances and passes given that.
Replicate = tuple[list[np.ndarray], tuple[Any, list[np.ndarray], list[np.ndarray]] | None]
# A feature, the tail in which a miss counts, and its real and simulated values.
Measure = tuple[Feature, str, float, float]

_last: WeakKeyDictionary[Any, tuple[int, "Replication"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Replication:
    """The statistics, and each stage's trials, expected and real passes by predicted chance."""

    statistics: dict[Feature, Statistic]
    calibration: np.ndarray


class Stage:
    """Measures how far one stage's decisions lie from their chances."""

    def __init__(self, problem: Problem, log: ChoiceLog, stage: FittedStage) -> None:
        s = stage.position
        self.model, self.stage = problem.model, stage
        self.rows = rows = problem.choices.stages[s]
        self.starts = np.flatnonzero(np.diff(rows.chooser, prepend=-1))
        self.sizes = self._by_chooser(rows.trials)
        self.is_repeated = len(self.starts) > 1 and log.chooser is not None and self.sizes.max() > 1
        self.bins, centred = {}, []
        frame, counts = log.frame.iloc[rows.rows], np.diff(self.starts, append=len(rows.rows))
        evaluator = Evaluator(Table(frame), stage.predictor.design.moments)
        for curve in stage.curves:
            # Each level of a category has its own coefficient, so its rate is always matched.
            if (attribute := curve.attribute).is_category:
                continue
            x = evaluator.numbers(curve.variable.node)
            edges = attribute.quantile(np.array([0.02, *np.arange(1, BINS) / BINS, 0.98]))
            self.bins[curve] = np.searchsorted(edges, x)
            x = np.clip(x, *attribute.span) / np.ptp(attribute.span) * 4
            centred.append(x - np.repeat(self._by_chooser(x * rows.trials) / self.sizes, counts))
        self.centred = np.reshape(centred, (len(centred), len(rows.rows)))

    def rates(self, passes: np.ndarray) -> Iterator[Measure]:
        """The features that need no chances."""
        both = np.array([self.rows.passes, passes])
        yield Feature(self.stage, "pass rate"), "both", *(both.sum(axis=1) / self.sizes.sum())
        if self.is_repeated:
            rates = (self._by_chooser(both) / self.sizes).clip(0, 1)
            spread = np.arcsin(np.sqrt(rates)).std(axis=1)
            yield Feature(self.stage, "spread of pass rates"), "both", *spread

    def misfits(
        self, own: np.ndarray | None, chance: np.ndarray, passes: np.ndarray
    ) -> Iterator[Measure]:
        """χ² distances from the chances given each chooser's class, if that is known."""
        rows, feature = self.rows, partial(Feature, self.stage)
        classes = np.zeros(len(passes), dtype=int) if own is None else own[rows.chooser]
        expected = rows.trials * chance
        parts = np.array([rows.passes - expected, passes - expected, expected * (1 - chance)])

        def by_cell(cells: np.ndarray) -> np.ndarray:
            return _distances(np.array([np.bincount(cells, part) for part in parts]))

        if own is not None and self.model.classes > 1:
            yield feature("pass rates by class"), "upper", *by_cell(classes)
        for curve, bins in self.bins.items():
            yield feature("by", curve), "upper", *by_cell(classes * 2 * BINS + bins)
        yield feature("calibration"), "upper", *by_cell(np.searchsorted(EDGES, chance))
        if self.is_repeated and not self.model.chooser_intercepts:
            yield feature("pickiness"), "upper", *_distances(self._by_chooser(parts))
        if self.is_repeated and len(self.centred):
            weights = (self.centred, self.centred, self.centred**2)
            sums = np.array([self._by_chooser(w * p) for w, p in zip(weights, parts, strict=True)])
            yield feature("differences in taste"), "upper", *_distances(sums.reshape(3, -1))

    def _by_chooser(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts, axis=-1)


def replication(result: Result, seed: int) -> Replication:
    """Simulate the decisions many times. The checks and the figures share the outcome."""
    if result not in _last or _last[result][0] != seed:
        _last[result] = seed, _replicate(result, Run(seed).rng(5))
    return _last[result][1]


def _replicate(result: Result, rng: np.random.Generator) -> Replication:
    problem, log = problem_of(result), result.data
    if isinstance(result, Fit) and result.is_changed:
        replicates = _stored(result)
    else:
        problem, log = some_choosers(problem, log, MOST_ROWS, rng)
        replicates = _drawn(result, problem, rng)
    stages = {
        s: Stage(problem, log, stage)
        for s, stage in enumerate(stages_of(result))
        if len(problem.choices.stages[s].rows)
    }
    pairs, calibration = defaultdict(list), np.zeros((len(problem.model.stages), 3, len(EDGES) + 1))
    for count, (fresh, given) in enumerate(replicates):
        found = [row for s, stage in stages.items() for row in stage.rates(fresh[s])]
        if given is not None:
            own, chances, passes = given
            for s, stage in stages.items():
                found += stage.misfits(own, chances[s], passes[s])
                if count % 10 == 0:
                    rows, bins = stage.rows, np.searchsorted(EDGES, chances[s])
                    counts = rows.trials, rows.trials * chances[s], rows.passes
                    calibration[s] += [np.bincount(bins, c, len(EDGES) + 1) for c in counts]
        for *key, real, simulated in found:
            pairs[tuple(key)].append((real, simulated))
    statistics = {}
    for (feature, tail), values in pairs.items():
        # A distance depends on the draw. Shifting each pair keeps the comparison within it.
        real, simulated = np.transpose(values)
        shifted = simulated - real + real.mean()
        statistics[feature] = Statistic(feature.name, real.mean(), shifted, "", tail)
    return Replication(statistics, calibration * 10 / REPLICATES)


def _drawn(result: Result, problem: Problem, rng: np.random.Generator) -> Iterator[Replicate]:
    draws = thetas(problem, draws_of(result), REPLICATES)
    likelihood = Likelihood(problem, exact=False)
    is_alike = problem.classes == 1 and not problem.n_sds
    for count in range(REPLICATES):
        theta = draws[count % len(draws)]
        fresh = replicate(problem, theta, rng)
        if getattr(result, "kind", None) == "prior":
            yield fresh[2], None
        else:
            yield fresh[2], fresh if is_alike else replicate(problem, theta, rng, likelihood)


def _stored(fit: Fit) -> Iterator[Replicate]:
    """A changed model is known only by its stored draws. Their mean stands for the chances."""
    draws, chances = stored_draws(fit), stored_chances(fit)
    for at in np.linspace(0, fit.n_draws - 1, REPLICATES).astype(int):
        passes = [own[at].astype(float) for own in draws]
        yield passes, (None, chances, passes)


def _distances(sums: np.ndarray) -> np.ndarray:
    """The real and simulated χ², from cells' residuals and variances. Thin cells are damped."""
    return (sums[:2] ** 2 / (sums[2] + 0.5)).sum(axis=1)
