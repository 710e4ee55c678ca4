"""Maximum likelihood."""

import math
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.errors import InputError
from ...data.matching import MatedPairs
from ...models.matching import Preference
from ...models.matching.layout import Layout
from ..results import Estimate
from ..settings import Run
from .newton import nudges, positive_inverse
from .reported import remarks, shown, strength
from .search import Search, in_class_order, search

# An SD this many times the sample's is on its way to infinity.
RUNAWAY_SD = 30.0
# With more parameters than this, means and SDs get Wald intervals by default.
MOST_PROFILED = 30

NO_PREFERENCE = "undefined: the likelihood is highest at alpha = 0, where no partner is best"
NO_MAXIMUM = (
    "no finite maximum: the likelihood keeps rising as one sex's SD grows. Add singles of that "
    "sex, or use sample."
)

_searches = WeakKeyDictionary[Estimate, Search]()


def maximize(model: Preference, data: Any, run: Run) -> Estimate:
    if model.pooling == "partial":
        raise InputError('pooling="partial" has no maximum likelihood. Use sample.')
    layout = Layout(model, data)
    found = search(layout, run, prior=False)
    density, point = found.density, found.summit.point
    unidentified, notes = remarks(layout, with_priors=False)
    free = (
        (density.lower < point) & (point < density.upper) & ~_at_edges(found, unidentified, notes)
    )
    steps = nudges(point, 1e-5)[free]
    points = np.concatenate([point[None], point + steps, point - steps])
    heights, gradients = density(points)
    labels, table, variables = _table(found, in_class_order(layout, density.values(points)))
    count, sizes = len(steps), 2 * steps.sum(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        hessian, jacobian = (
            (x[1 : 1 + count] - x[1 + count :]) / sizes for x in (gradients[:, free], table)
        )
        covariance = positive_inverse(-(hessian + hessian.T) / 2)
        se = np.sqrt(((covariance @ jacobian) * jacobian).sum(axis=0))
    is_unknown = np.array([label in unidentified for label in labels], dtype=bool)
    se[is_unknown | (se == 0)] = np.nan
    index, is_small = _index(labels), len(labels) <= MOST_PROFILED
    details = {"values": variables, "converged": bool(found.summit.converged)}
    estimate = Estimate(
        model=model,
        data=data,
        estimates=pd.Series(np.where(is_unknown, np.nan, table[0]), index, copy=False),
        se=pd.Series(se, index, copy=False),
        log_likelihood=float(heights[0]) - layout.change_of_units,
        n_parameters=len(point),
        n_observations=sum(data.sizes) if isinstance(data, MatedPairs) else len(data.mated),
        dropped=data.dropped,
        rows=data.rows,
        seed=run.seed,
        profiled=tuple(x for x in labels if is_small or not x.startswith(("female", "male"))),
        unidentified=unidentified,
        details=details | ({"starts_agreeing": found.agreeing} if model.classes > 1 else {}),
        notes=notes,
    )
    _searches[estimate] = found
    return estimate


def search_of(estimate: Estimate) -> Search:
    """The search that made an estimate. One that was loaded from a file repeats it."""
    if estimate not in _searches:
        _searches[estimate] = search(
            Layout(estimate.model, estimate.data), Run(estimate.seed), False
        )
    return _searches[estimate]


def _table(
    found: Search, values: np.ndarray
) -> tuple[tuple[str, ...], np.ndarray, dict[str, np.ndarray]]:
    """The labels shown, their [point, label] values, and every variable at the first point."""
    density, layout = found.density, found.density.layout
    table, offset = layout.in_user_units(values), layout.model.offset
    variables = layout.by_variable(table[:1].copy())
    columns = dict(zip((scalar.label for scalar in layout.scalars), table.T, strict=True))
    if offset != "slope" and offset in variables:
        # An infinite δ is kept as a finite one, with the slope that is left over.
        slope = np.zeros_like(variables[offset])
        for at, scalar in enumerate(layout.variables[offset]):
            if density.is_slope(scalar):
                alpha, linear = values[:, layout.slots["preference"][scalar.row, scalar.trait]].T
                with np.errstate(all="ignore"):
                    columns[scalar.label] = scalar.shift + scalar.scale * linear / (2 * alpha)
                variables[offset].flat[at], slope.flat[at] = scalar.shift, linear[0] / scalar.scale
        variables["slope"] = slope
    reported = shown(layout)
    if "strength" in reported:
        labels = (scalar.label for scalar in reported["strength"])
        columns |= dict(
            zip(labels, strength(layout, values).reshape(len(values), -1).T, strict=True)
        )
    names = tuple(scalar.label for scalars in reported.values() for scalar in scalars)
    return names, np.array([columns[name] for name in names]).reshape(-1, len(values)).T, variables


def _at_edges(found: Search, unidentified: dict[str, str], notes: dict[str, str]) -> np.ndarray:
    """Record what a maximum on an edge leaves undefined, and return the flat coordinates."""
    density, layout = found.density, found.density.layout
    flat = np.zeros(len(density.free), dtype=bool)
    for index, (scalar, x) in enumerate(
        zip(density.free, found.summit.point.tolist(), strict=True)
    ):
        if scalar.name == "alpha" and x == 0:
            notes[scalar.label] = "on its bound, so it has no standard error"
            offset = layout.variables[layout.model.offset][
                scalar.row * layout.traits + scalar.trait
            ]
            if offset in density.free:
                unidentified.setdefault(offset.label, NO_PREFERENCE)
                flat[density.free.index(offset)] = not density.is_slope(offset)
        elif scalar.name.endswith("_sd") and x > math.log(RUNAWAY_SD):
            flat[index], groups = (
                True,
                range(layout.cells)[
                    slice(None) if len(scalar.slots) > 1 else slice(scalar.row, scalar.row + 1)
                ],
            )
            for other in (s for scalars in shown(layout).values() for s in scalars):
                is_own = (
                    other.name.startswith(scalar.name.removesuffix("sd")) and other.row in groups
                )
                is_near = other.trait == scalar.trait and (layout.units == 1 or other.row in groups)
                if is_own or (is_near and other.name == "strength"):
                    unidentified.setdefault(other.label, NO_MAXIMUM)
                elif is_near and other.name == "alpha":
                    notes[other.label] = "its limit as one sex's SD grows without bound"
    return flat


@lru_cache(maxsize=16)
def _labels(labels: tuple[str, ...]) -> pd.Index:
    return pd.Index(labels)


def _index(labels: tuple[str, ...]) -> pd.Index:
    """Making an index of text would cost a simulation study a tenth of its time."""
    return _labels(labels).copy()
