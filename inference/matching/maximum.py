"""Maximum likelihood."""

import math
from functools import lru_cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.errors import InputError
from ...data.matching import MatedPairs
from ...models.matching import Preference
from ...models.matching.layout import SUPPORTS, Layout
from ...models.matching.specs import is_fixed
from ...models.priors import Support
from ..newton import Modes, positive_inverse
from ..results import Estimate
from ..settings import Run
from .likelihood import Likelihood
from .posing import class_order, in_order
from .reported import remarks
from .search import check_possible, class_mode, trial_starts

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


_maxima = WeakKeyDictionary[Estimate, Maximum]()


def maximize(model: Preference, data: Any, run: Run) -> Estimate:
    if model.pooling == "partial":
        raise InputError('pooling="partial" has no maximum likelihood. Use sample.')
    layout = Layout(model, data)
    found = find_maximum(layout, run)
    (_, _, lower, upper, _), point = found.likelihood.surface, found.mode.points[0]
    unidentified, notes = remarks(layout, with_priors=False)
    is_free = (lower < point) & (point < upper) & ~_at_edges(found, unidentified, notes)
    steps = np.diag(1e-5 * np.maximum(np.abs(point), 1))[is_free]
    points = np.concatenate([point[None], point + steps, point - steps])
    heights, gradients = found.likelihood(points, np.zeros(len(points), dtype=int))
    table, variables = _table(found.likelihood, points)
    count, sizes = len(steps), 2 * steps.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        hessian, jacobian = (
            (x[1 : 1 + count] - x[1 + count :]) / sizes for x in (gradients[:, is_free], table)
        )
        covariance = positive_inverse(-(hessian + hessian.T) / 2)
        se = np.sqrt(((covariance @ jacobian) * jacobian).sum(axis=0))
    shown = [scalar for variable in layout.shown.values() for scalar in variable.scalars]
    biased = _in_small_groups(layout)
    is_unknown = np.array([scalar.label in unidentified for scalar in shown], dtype=bool)
    se[is_unknown | (se == 0) | np.array([s.label in biased for s in shown], dtype=bool)] = np.nan
    index = _index(tuple(scalar.label for scalar in shown)).copy()
    details = {"values": variables, "converged": bool(found.mode.converged[0])}
    estimate = Estimate(
        model=model,
        data=data,
        estimates=pd.Series(np.where(is_unknown, np.nan, table[0]), index, copy=False),
        se=pd.Series(se, index, copy=False),
        log_likelihood=float(heights[0]),
        n_parameters=len(point),
        n_observations=sum(data.sizes) if isinstance(data, MatedPairs) else len(data.mated),
        dropped=data.dropped,
        rows=data.rows,
        seed=run.seed,
        profiled=tuple(
            s.label for s in shown if len(shown) <= MOST_PROFILED or s.variable.sex is None
        ),
        unidentified=unidentified,
        details=details | ({"starts_agreeing": found.agreeing} if model.classes > 1 else {}),
        notes=notes | dict.fromkeys(biased, SMALL_GROUPS),
        no_interval=biased,
    )
    _maxima[estimate] = found
    return estimate


def find_maximum(layout: Layout, run: Run) -> Maximum:
    """Search from one start where there is one mode, and from several where there may be more."""
    likelihood, agreeing = Likelihood(layout, progress=run.progress), 1
    surface = likelihood.surface
    if layout.model.classes > 1:
        mode, agreeing = class_mode(layout, lambda part: Likelihood(part).surface, run)
    elif layout.is_trials:
        mode = surface.maximise(trial_starts(surface)).best()
    else:
        mode = surface.maximise(surface.start[None])
        if not np.isfinite(mode.values[0]):
            mode = surface.maximise(surface.feasible(surface.start)[None])
    check_possible(layout, mode.values)
    return Maximum(likelihood, mode, agreeing)


def maximum_of(estimate: Estimate) -> Maximum:
    """The search that made an estimate. One that was loaded from a file repeats it."""
    if estimate not in _maxima:
        _maxima[estimate] = find_maximum(Layout(estimate.model, estimate.data), Run(estimate.seed))
    return _maxima[estimate]


def support(estimate: Estimate, name: str) -> Support:
    """The range of a parameter."""
    role = Layout(estimate.model, estimate.data).scalars[name].variable.role
    return SUPPORTS[role]


def _table(likelihood: Likelihood, points: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The [point, label] values shown, and every variable at the first point."""
    layout, values = likelihood.layout, likelihood.values(points)
    if layout.model.classes > 1:
        order = class_order(layout, values)[:1].repeat(len(points), axis=0)
        classed = [k for k, v in layout.variables.items() if "latent_class" in v.rows]
        values |= {name: in_order(values[name], order) for name in classed}
    # An infinite δ is kept as a finite one, with the slope that is left over.
    variables, offset = {name: x[:1].copy() for name, x in values.items()}, layout.model.offset
    if offset != "slope" and offset in values and "slope" in values:
        with np.errstate(all="ignore"):
            further = values["slope"] / (2 * values["alpha"])
        values[offset] = values[offset] + np.where(values["slope"] == 0, 0, further)
    columns = [values[name].reshape(len(points), -1) for name in layout.shown]
    return np.hstack([np.empty((len(points), 0)), *columns]), variables


def _at_edges(found: Maximum, unidentified: dict[str, str], notes: dict[str, str]) -> np.ndarray:
    """Record what a maximum on an edge leaves undefined, and return the flat coordinates."""
    likelihood, point = found.likelihood, found.mode.points[0]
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
