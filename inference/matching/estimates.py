"""From the modes of a likelihood to estimates: their errors, and what they leave undefined."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.matching import MatedPairs
from ...models.matching.layout import SUPPORTS, Layout
from ...models.matching.specs import is_fixed
from ...models.priors import Support
from ..newton import Modes, positive_inverse
from ..results import Estimate
from .likelihood import Likelihood
from .posing import class_order, in_order
from .reported import remarks

# An SD this many times the sample's is on its way to infinity.
RUNAWAY_SD = 30.0
# With more parameters than this, means and SDs get Wald intervals by default.
MOST_PROFILED = 30
# Each group's own means and SDs inflate α, by more standard errors the greater the ratio of the
# groups to the pairs in each. Within these limits, 95% intervals cover about 90% or more.
FEWEST_PAIRS = 8
MOST_GROUPS_PER_PAIR = 0.25
# The same, with at least as many singles as pairs. They tell the SDs.
MOST_GROUPS_PER_PAIR_WITH_SINGLES = 1.0

NO_PREFERENCE = "undefined: the likelihood is highest at alpha = 0, where no partner is best"
NO_MAXIMUM = (
    "no finite maximum: the likelihood keeps rising as one sex's SD grows. Add singles of that "
    "sex, or use sample."
)
SMALL_GROUPS = (
    "the groups are too small for maximum likelihood, which overstates the preference and has no "
    "interval that holds. Use sample."
)


class Maximum(NamedTuple):
    """A likelihood, its highest mode, and the number of starts that ended there."""

    likelihood: Likelihood
    mode: Modes
    agreeing: int = 1


_layouts = WeakKeyDictionary[Estimate, Layout]()


def support(estimate: Estimate, name: str) -> Support:
    """The range of a parameter."""
    if estimate not in _layouts:
        _layouts[estimate] = Layout(estimate.model, estimate.data)
    return SUPPORTS[_layouts[estimate].scalars[name].variable.role]


def as_estimates(found: Maximum, studies: Sequence[Any], seeds: Sequence[int]) -> list[Estimate]:
    """One for each mode, with standard errors by central differences and the delta method."""
    likelihood, modes = found.likelihood, found.mode
    layout, (count, size) = likelihood.layout, modes.points.shape
    shown = [scalar for variable in layout.shown.values() for scalar in variable.scalars]
    labels, biased = _index(tuple(scalar.label for scalar in shown)), _in_small_groups(layout)
    profiled = tuple(
        s.label for s in shown if len(shown) <= MOST_PROFILED or s.variable.sex is None
    )
    steps = 1e-5 * np.maximum(np.abs(modes.points), 1)[..., None]
    moves = np.concatenate([np.zeros((1, size)), np.eye(size), -np.eye(size)])
    points = (modes.points[:, None] + moves * steps.mT).reshape(count * len(moves), size)
    problems = np.arange(count).repeat(len(moves))
    values, gradients = (x.reshape(count, len(moves), -1) for x in likelihood(points, problems))
    table, variables = _table(likelihood, points, problems)
    table = table.reshape(count, len(moves), -1)
    with np.errstate(invalid="ignore"):
        hessians, jacobians = (
            (x[:, 1 : 1 + size] - x[:, 1 + size :]) / (2 * steps) for x in (gradients, table)
        )
    surface, (unidentified, notes), estimates = likelihood.surface, remarks(layout, False), []
    for n, (data, point) in enumerate(zip(studies, modes.points, strict=True)):
        unknown, said = dict(unidentified), notes | dict.fromkeys(biased, SMALL_GROUPS)
        is_flat = _at_edges(likelihood, point, unknown, said)
        is_free = (surface.lower < point) & (point < surface.upper) & ~is_flat
        hessian, jacobian = hessians[n][is_free][:, is_free], jacobians[n][is_free]
        with np.errstate(invalid="ignore"):
            se = np.sqrt(
                (positive_inverse(-(hessian + hessian.T) / 2) @ jacobian * jacobian).sum(0)
            )
        is_unknown = np.array([scalar.label in unknown for scalar in shown], dtype=bool)
        se[is_unknown | (se == 0) | np.array([s.label in biased for s in shown], bool)] = np.nan
        details: dict[str, Any] = {"converged": bool(modes.converged[n])}
        details["values"] = {name: x[[n * len(moves)]] for name, x in variables.items()}
        if layout.model.classes > 1:
            details["starts_agreeing"] = found.agreeing
        index = labels.copy()
        estimate = Estimate(
            model=layout.model,
            data=data,
            estimates=pd.Series(np.where(is_unknown, np.nan, table[n, 0]), index, copy=False),
            se=pd.Series(se, index, copy=False),
            log_likelihood=float(values[n, 0, 0]),
            n_parameters=size,
            n_observations=sum(data.sizes) if isinstance(data, MatedPairs) else len(data.mated),
            dropped=data.dropped,
            rows=data.rows,
            seed=seeds[n],
            profiled=profiled,
            unidentified=unknown,
            details=details,
            notes=said,
            no_interval=biased,
        )
        _layouts[estimate] = layout
        estimates.append(estimate)
    return estimates


def _table(
    likelihood: Likelihood, points: np.ndarray, problems: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The [point, label] values shown, and the [point, ...] values of every variable."""
    layout, values = likelihood.layout, likelihood.values(points, problems)
    if layout.model.classes > 1:
        order = class_order(layout, values)[:1].repeat(len(points), axis=0)
        classed = [k for k, v in layout.variables.items() if "latent_class" in v.rows]
        values |= {name: in_order(values[name], order) for name in classed}
    # An infinite δ is kept as a finite one, with the slope that is left over.
    shown, offset = dict(values), layout.model.offset
    if offset != "slope" and offset in values and "slope" in values:
        with np.errstate(all="ignore"):
            further = values["slope"] / (2 * values["alpha"])
        shown[offset] = values[offset] + np.where(values["slope"] == 0, 0, further)
    columns = [shown[name].reshape(len(points), -1) for name in layout.shown]
    return np.hstack([np.empty((len(points), 0)), *columns]), values


def _at_edges(
    likelihood: Likelihood, point: np.ndarray, unidentified: dict[str, str], notes: dict[str, str]
) -> np.ndarray:
    """Record what a maximum on an edge leaves undefined, and return the flat coordinates."""
    layout, flat = likelihood.layout, np.zeros(len(point), dtype=bool)
    for alpha, offset in zip(layout.with_role("alpha"), layout.with_role("offset"), strict=False):
        if (at := likelihood.position(alpha)) >= 0 and point[at] == 0:
            notes[alpha.label] = "on its bound, so it has no standard error"
            if (at := likelihood.position(offset)) >= 0 or likelihood.is_slope(offset):
                unidentified.setdefault(offset.label, NO_PREFERENCE)
                flat[at] |= at >= 0
    for sd in layout.with_role("sd"):
        if (at := likelihood.position(sd)) >= 0 and point[at] > math.log(RUNAWAY_SD):
            flat[at] = True
            for other in (s for variable in layout.shown.values() for s in variable.scalars):
                is_there = "group" not in other.variable.rows or other.row == sd.row
                is_near, role = is_there and other.trait == sd.trait, other.variable.role
                if (is_there and other.variable.sex == sd.variable.sex) or (
                    is_near and role == "strength"
                ):
                    unidentified.setdefault(other.label, NO_MAXIMUM)
                elif is_near and role == "alpha":
                    notes[other.label] = "its limit as one sex's SD grows without bound"
    return flat


def _in_small_groups(layout: Layout) -> tuple[str, ...]:
    """The labels of the preferences whose groups have too few pairs for their number."""
    if layout.is_trials or "alpha" not in layout.shown:
        return ()
    sample = layout.data.sample
    singles = sample.singles[0].count + sample.singles[1].count

    def are_small(groups: slice) -> bool:
        pairs, count = (
            sample.pairs.count[groups].sum(),
            np.count_nonzero(sample.pairs.count[groups]),
        )
        has_singles = singles[groups].sum() >= pairs
        most = MOST_GROUPS_PER_PAIR_WITH_SINGLES if has_singles else MOST_GROUPS_PER_PAIR
        return pairs / count < max(FEWEST_PAIRS, count / most)

    scalars = layout.with_role("alpha", "strength")
    return tuple(
        s.label for s in scalars if not is_fixed(s.given) and are_small(layout.groups_of(s))
    )


@lru_cache(maxsize=16)
def _index(labels: tuple[str, ...]) -> pd.Index:
    """Making an index of text would cost a simulation study a tenth of its time."""
    return pd.Index(labels)
