"""The likelihood of a screening model on one log: the kernels, with their arrays managed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...data.errors import InputError, check_limit
from ...data.screening import ChoiceLog
from .attributes import GRID_POINTS
from .choices import Choices, prepare
from .curvature import SLIGHT, inform
from .kernel import evaluate
from .lanes import LANES
from .layout import Layout
from .spec import Screening

MOST_PARAMETERS = 3000
# The most numbers in one block of choosers' scores, and the most work in one call of a kernel.
BLOCK_SIZE = 4_000_000
BLOCK_WORK = 2e9
# How much longer the kernel takes when it integrates over choosers' intercepts.
INTEGRAL_COST = 4
NO_GRADIENT = np.empty(0)
# In place of the one class and stage that have changed.
EVERYTHING = (-1, -1)
# The variables that every graph and result holds, as far as its model has them.
DIMS = {
    "share": ["latent_class"],
    "coefficient": ["latent_class", "term"],
    "knot": ["latent_class", "knot_name"],
    "chooser_sd": ["stage"],
}


@dataclass(frozen=True, eq=False)
class Problem:
    """A model and a packed log. Its parameters, `theta`, are each class's and then any SDs."""

    model: Screening
    choices: Choices

    def __post_init__(self) -> None:
        check_limit("parameters over all classes", self.size, MOST_PARAMETERS)

    @staticmethod
    def of(model: Screening, log: ChoiceLog) -> "Problem":
        return Problem(model, prepare(model, log))

    @cached_property
    def layout(self) -> Layout:
        return self.choices.layout

    @cached_property
    def classes(self) -> int:
        return self.model.classes

    @cached_property
    def n_sds(self) -> int:
        return len(self.model.stages) * self.model.chooser_intercepts

    @cached_property
    def size(self) -> int:
        return self.classes * self.layout.width + self.n_sds

    @property
    def work(self) -> int:
        """A measure of the time that one gradient takes: about 0.05 microseconds a unit."""
        return self.choices.n_tiles * self.classes * (INTEGRAL_COST if self.n_sds else 1)

    @cached_property
    def coords(self) -> dict[str, Any]:
        """The labels along `DIMS`."""
        names, is_knot = np.array(self.layout.names), self.layout.is_knot
        coords = {"latent_class": np.arange(self.classes) + 1, "stage": self.model.outcomes}
        return coords | {"term": names[~is_knot], "knot_name": names[is_knot]}

    @cached_property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """The shift and factor that take each entry of theta to the user's units."""
        shift, factor = self.layout.units
        return self.each_class(shift, 0), self.each_class(factor, 1)

    @cached_property
    def is_knot(self) -> np.ndarray:
        return self.each_class(self.layout.is_knot, False)

    @cached_property
    def fixed(self) -> np.ndarray:
        """An array like theta, in the user's units, that holds the fixed knots and else zeros."""
        return self.each_class(self.layout.table["fixed"].fillna(0).to_numpy(float), 0)

    def check_fittable(self) -> None:
        """Refuse a model that the log's choosers cannot support."""
        count = len(self.choices.ids)
        if self.classes > count:
            raise InputError(
                f"There are more classes ({self.classes}) than choosers ({count}). Use fewer."
            )
        first = self.choices.stages[0]
        if (self.classes > 1 or self.n_sds) and np.bincount(first.chooser, first.trials).max() <= 1:
            raise InputError(
                "No chooser has more than one row, so differences between choosers cannot be told "
                "from chance. Name the column of their ids with chooser=, or fit one plain class."
            )

    def rules(self, theta: Any) -> Any:
        """The [..., class, parameter] view of theta."""
        shape = *tuple(theta.shape)[:-1], self.classes, self.layout.width
        return theta[..., : self.size - self.n_sds].reshape(shape)

    def sds(self, theta: Any) -> Any:
        return theta[..., self.size - self.n_sds :]

    def join(self, rules: Any, sds: Any, xp: Any = np) -> Any:
        """Theta, from its `rules` and `sds`. `xp` is NumPy, or `pytensor.tensor` for a graph."""
        flat = rules.reshape((*tuple(rules.shape)[:-2], self.size - self.n_sds))
        return xp.concatenate([flat, sds], axis=-1)

    def to_variables(self, theta: Any, xp: Any = np) -> Any:
        """An array like theta that holds the graph's free variables, in the user's units."""
        if self.layout.level_groups:
            theta = self.join(self.rules(theta) @ self.layout.contrasts.T, self.sds(theta), xp)
        return self.units[0] + self.units[1] * theta

    def from_variables(self, values: Any, xp: Any = np) -> Any:
        """The inverse of `to_variables`."""
        theta = (values - self.units[0]) / self.units[1]
        if self.layout.level_groups:
            inverse = np.linalg.inv(self.layout.contrasts)
            theta = self.join(self.rules(theta) @ inverse.T, self.sds(theta), xp)
        return theta

    def against_first(self, rules: Any) -> Any:
        """[..., class, parameter] rules, with the classes' logits less those of the first."""
        return rules - rules[..., :1, :] * (np.arange(self.layout.width) < self.layout.share_width)

    def each_class(self, values: np.ndarray, for_sds: float) -> np.ndarray:
        """An array like theta, from a value per parameter of a class."""
        return np.append(np.tile(values, self.classes), np.full(self.n_sds, for_sds, values.dtype))

    def shares(self, theta: np.ndarray, predictors: np.ndarray | None = None) -> np.ndarray:
        """The [chooser, class] probabilities before a chooser's decisions are seen."""
        predictors = self.choices.tiles.predictors if predictors is None else predictors
        logits = predictors @ self.rules(theta)[:, : predictors.shape[1]].T
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Curvature:
    """The second derivatives of the log-likelihood. Knots enter as in Gauss-Newton's method.

    Attributes:
        known: The information, were each chooser's class and intercepts known.
        lost: The part of it that is lost because they are not.
        grids: The [class, spline, point] residuals and variances along each spline with free knots.
        scores: The [chooser, class, parameter] gradients given the class, if they were asked for.
    """

    known: np.ndarray
    lost: np.ndarray
    grids: np.ndarray
    scores: np.ndarray

    @property
    def information(self) -> np.ndarray:
        """The negative of the Hessian."""
        return self.known - self.lost


class Likelihood:
    """Evaluates a problem's likelihood, and keeps what the last evaluation found.

    Attributes:
        active: The [chooser, class] pairs that are summed over: at first, all.
        parts: The [chooser, class, stage] log-likelihoods.
        members: The [chooser, class] posterior probabilities.
        scores: Each chooser's log-likelihood.
        by_offset: Where there are offsets, the sum of the gradients by them since they were set.
    """

    def __init__(self, problem: Problem, exact: bool = True) -> None:
        choices = problem.choices
        self.problem, self.exact = problem, exact
        self.tiles = choices.tiles if exact else choices.quick_tiles
        self.active = np.ones((len(choices.ids), problem.classes), dtype=bool)
        self.parts = np.zeros((*self.active.shape, len(choices.stages)))
        self.members = np.zeros(self.active.shape)
        self.scores = np.zeros(len(self.active))
        self.by_offset: Any = None

    def set_offsets(self, offsets: Sequence[np.ndarray]) -> None:
        """Add to each stage's logits a value for each row of the log, or none if that is empty."""
        if any(map(len, offsets)):
            choices = self.problem.choices
            packed = np.zeros(choices.n_tiles * LANES, self.tiles.dense.dtype)
            for offset, rows, slots in zip(offsets, choices.stages, choices.slots, strict=True):
                packed[slots] = offset[rows.rows] if len(offset) else 0
            self.tiles = self.tiles._replace(row_offsets=packed)
            self.by_offset = np.zeros_like(packed)

    def value(
        self,
        theta: np.ndarray,
        gradient: np.ndarray = NO_GRADIENT,
        changed: tuple[int, int] = EVERYTHING,
        choosers: tuple[int, int] | None = None,
    ) -> float:
        """The log-likelihood.

        Args:
            theta: The parameters.
            gradient: An array to which the gradient is added.
            changed: A class and a stage, if nothing else has changed since `parts` was filled.
            choosers: The first chooser and the end; by default, all.
        """
        span = (*(choosers or (0, len(self.active))), *changed)
        outputs = self.parts, self.members, self.scores, gradient, self.by_offset
        return evaluate(self.tiles, theta, self.active, span, self.exact, *outputs)

    def curvature(self, theta: np.ndarray, grids: bool = False, scores: bool = False) -> Curvature:
        """The curvature at the parameters of the last call of `value`."""
        problem, (count, classes) = self.problem, self.active.shape
        width, wide = problem.layout.width, problem.layout.width + len(self.tiles.stages)
        splines, places = problem.choices.places
        splines = splines if grids else splines[:0]
        known, lost = np.zeros((2, classes, wide, wide))
        tallies = np.zeros((classes, len(splines), GRID_POINTS + 1, 2))
        between, kept = np.zeros((2, problem.size, problem.size)), []
        shares = problem.shares(theta) * self.active.any(axis=1, keepdims=True)
        step = min(BLOCK_SIZE / (classes * wide), count * BLOCK_WORK / (problem.work * wide**2))
        step = max(int(step), 1)
        for begin in range(0, count, step):
            block = slice(begin, min(begin + step, count))
            own = np.zeros((block.stop - begin, classes, wide))
            arguments = splines, places, own, known, lost, tallies
            inform(self.tiles, theta, self.members, begin, self.exact, *arguments)
            if classes > 1:
                self._add_classes(between, own, block, shares[block])
            if scores:
                kept.append(own[..., :width])
        for whole, blocks in zip(between, (known, lost), strict=True):
            blocks = blocks + np.tril(blocks, -1).transpose(0, 2, 1)
            for k in range(classes):
                at = self._positions(k)
                whole[at[:, None], at] += blocks[k, : len(at), : len(at)]
        return Curvature(
            between[0], between[1], tallies, np.concatenate(kept) if kept else np.empty(0)
        )

    def _positions(self, k: int) -> np.ndarray:
        """Where a class's parameters and the SDs lie in theta."""
        problem = self.problem
        own = np.arange(problem.layout.width) + k * problem.layout.width
        return np.append(own, np.arange(problem.size - problem.n_sds, problem.size))

    def _add_classes(
        self, matrices: np.ndarray, own: np.ndarray, block: slice, shares: np.ndarray
    ) -> None:
        """Add the information on the shares, and what unknown classes lose (Louis, 1982)."""
        known, lost = matrices
        predictors, members = self.tiles.predictors[block], self.members[block]
        width, columns = self.problem.layout.width, predictors.shape[1]
        at = (np.arange(shares.shape[1])[:, None] * width + np.arange(columns)).ravel()
        weighted = (shares[:, :, None] * predictors[:, None, :]).reshape(len(shares), -1)
        known[at[:, None], at] -= weighted.T @ weighted
        own[:, :, :columns] = predictors[:, None, :]
        uncertain = (members > SLIGHT).sum(axis=1) > 1
        mean = np.zeros((int(uncertain.sum()), len(known)))
        for k, share in enumerate(shares.T):
            first = slice(k * width, k * width + columns)
            known[first, first] += (predictors.T * share) @ predictors
            at = self._positions(k)
            score = own[uncertain, k, : len(at)]
            weighted = score * members[uncertain, k, None]
            mean[:, at] += weighted
            lost[at[:, None], at] += weighted.T @ score
        lost -= mean.T @ mean
