"""A stage's logit as a function of each attribute, summed over all the terms that it is in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.table import Table
from ...models.design import Coding, Design, Term
from ...models.factors import Factor
from ...models.screening.attributes import Attribute, describe
from ...models.screening.layout import Layout
from ...models.variables import Variable, variables
from .values import Result, problem_of

# A curve is averaged over at most this many combinations of the other columns in its terms, and
# worked out for this many rows at a time.
MOST_COMBINATIONS = 100_000
# The level of a curve, which only sets the scale of a plot, takes about this many rows.
LEVEL_ROWS = 5000

_stages: WeakKeyDictionary[Any, list["FittedStage"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Predictor:
    """The terms of one stage or, at position -1, those of the class shares."""

    layout: Layout
    stage: int

    @property
    def design(self) -> Design:
        return self.layout.designs[self.stage + 1]

    @property
    def intercept(self) -> int:
        return self.layout.blocks[self.stage + 1, 0]

    def sum_of(self, terms: Sequence[Term], columns: Sequence[np.ndarray], user: np.ndarray) -> Any:
        """The [class, row] sum of some terms, given [class, parameter] values in user's units."""
        total = 0.0
        for term, matrix in zip(terms, columns, strict=True):
            slopes, knots = (user[:, at] for at in self.layout.places[term])
            if not term.knots:
                total = total + slopes @ matrix.T
                continue
            total = total + slopes[:, :1] * matrix.T
            for bend, knot in zip(np.diff(slopes).T[..., None], knots.T[..., None], strict=True):
                total += bend * (np.maximum(matrix.T, knot) - np.maximum(knot, 0))
        return total

    def logits(self, matrix: np.ndarray, user: np.ndarray) -> np.ndarray:
        """The [class, row] logits of a design's whole matrix."""
        columns = [matrix[:, term.columns] for term in self.design.terms]
        level = np.repeat(user[:, self.intercept, None], len(matrix), axis=1)
        return level + self.sum_of(self.design.terms, columns, user)

    def mean_of(
        self, term: Term, columns: np.ndarray, shares: np.ndarray, user: np.ndarray
    ) -> np.ndarray:
        """The [..., value] mean of a term over rows, from its [value, row, column] matrix."""
        slopes, knots = (user[..., at] for at in self.layout.places[term])
        means = shares @ columns
        if not term.knots:
            return slopes @ means.T
        beyond = np.stack([_mean_maximum(x, shares, knots) for x in columns[..., 0]], axis=-1)
        bends = np.diff(slopes)[..., None] * (beyond - np.maximum(knots, 0)[..., None])
        return slopes[..., :1] * means.T + bends.sum(axis=-2)


@dataclass(frozen=True, eq=False)
class FittedStage:
    """The rows that reached a stage.

    Attributes:
        name: Its outcome.
        predictor: Its terms.
        frame: The rows.
        chooser: Each one's chooser, by position.
        weights: The number of options that each stands for.
    """

    name: str
    predictor: Predictor
    frame: pd.DataFrame
    chooser: np.ndarray
    weights: np.ndarray

    @property
    def position(self) -> int:
        return self.predictor.stage

    @cached_property
    def curves(self) -> list["Curve"]:
        return [Curve(self, v) for v in variables(self.predictor.design, self.frame, True)]

    def parameters(self, variable: Variable) -> np.ndarray:
        """The positions of the slopes and knots of all the terms that a variable is in."""
        places = self.predictor.layout.places
        return np.array([j for term in variable.terms for own in places[term] for j in own])


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean logit of a stage's rows, were one variable the same in all of them."""

    stage: FittedStage
    variable: Variable

    @cached_property
    def attribute(self) -> Attribute:
        """How the variable is spread over the rows."""
        stage, own = self.stage, self.variable
        alone = Term((Coding(Factor(own.name, "plain", own.node), own.levels),), slice(0))
        return describe(stage.position, alone, ([], []), own.values, stage.weights)

    def effect(self, values: np.ndarray, user: np.ndarray) -> np.ndarray:
        """The [..., value] logits, relative to those at the attribute's reference value."""
        values = np.append(values, self.attribute.reference)
        logits = self._mean(self.variable.terms, values, *self._combinations, user)
        return logits[..., :-1] - logits[..., -1:]

    def level(self, user: np.ndarray) -> np.ndarray:
        """The mean logit at the reference value."""
        predictor, weights = self.stage.predictor, self.stage.weights
        rows, reference = spread_out(len(weights), LEVEL_ROWS), np.array([self.attribute.reference])
        logits = self._mean(predictor.design.terms, reference, rows, weights[rows], user)
        return user[..., predictor.intercept] + logits[..., 0]

    def _mean(
        self,
        terms: Sequence[Term],
        values: np.ndarray,
        rows: np.ndarray,
        weights: np.ndarray,
        user: np.ndarray,
    ) -> np.ndarray:
        values, shares = values.astype(self.variable.values.dtype), weights / weights.sum()
        parts, step = [], max(MOST_COMBINATIONS // len(rows), 1)
        for some in np.split(values, range(step, len(values), step)):
            at = np.tile(rows, len(some)), np.repeat(some, len(rows))
            columns = self.variable.columns_at(*at, terms)
            means = [
                self.stage.predictor.mean_of(t, c.reshape(len(some), len(rows), -1), shares, user)
                for t, c in zip(terms, columns, strict=True)
            ]
            parts.append(np.sum(means, axis=0))
        return np.concatenate(parts, axis=-1)

    @cached_property
    def _combinations(self) -> tuple[np.ndarray, np.ndarray]:
        """A row for each combination of the other columns in the terms, and its weight."""
        others, frame = self.variable.companions, self.variable.frame
        if not others:
            return np.zeros(1, dtype=int), np.ones(1)
        codes = frame.groupby(others, observed=True, sort=False).ngroup().to_numpy()
        rows, weights = np.unique(codes, return_index=True)[1], self.stage.weights
        if len(rows) <= MOST_COMBINATIONS:
            return rows, np.bincount(codes, weights)
        rows = spread_out(len(codes), MOST_COMBINATIONS)
        return rows, weights[rows]


def stages_of(result: Result) -> list[FittedStage]:
    """The rows behind each stage of a result."""
    problem = problem_of(result)
    if result not in _stages:
        model, log, layout = problem.model, result.data, problem.layout
        needed = [name for own in (model.predictors, *model.formulas) for name in own.columns]
        frame, full = Table(log.frame).only(needed), log.column(log.weights)
        _stages[result] = [
            FittedStage(
                seen.outcome,
                Predictor(layout, s),
                frame.iloc[rows.rows],
                rows.chooser,
                (seen.trials * full)[rows.rows],
            )
            for s, (rows, seen) in enumerate(
                zip(problem.choices.stages, model.decisions(log)[0], strict=True)
            )
        ]
    return _stages[result]


def curves_of(result: Result) -> list[Curve]:
    """The curve of each attribute at each stage."""
    return [curve for stage in stages_of(result) for curve in stage.curves]


def spread_out(count: int, most: int) -> np.ndarray:
    """At `most` so many positions among `count`: random ones, since a log's order may be cyclic."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _mean_maximum(values: np.ndarray, shares: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """The weighted mean of `maximum(values, floor)`, for each of many floors."""
    order = np.argsort(values)
    below = np.searchsorted(values[order], floors)
    share_below = np.append(0, np.cumsum(shares[order]))
    sum_below = np.append(0, np.cumsum((shares * values)[order]))
    return floors * share_below[below] + sum_below[-1] - sum_below[below]
