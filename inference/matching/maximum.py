"""The search for the maximum of the likelihood."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ...data.errors import InputError
from ...models.matching import Preference
from ...models.matching.layout import Layout
from ...models.matching.prepare import prepare
from ..results import Estimate
from ..settings import Run
from .estimates import Maximum, as_estimates
from .likelihood import Likelihood, joined
from .search import check_possible, class_mode, trial_starts

_maxima = WeakKeyDictionary[Estimate, Maximum]()


def maximize(model: Preference, data: Any, run: Run) -> Estimate:
    found = find_maximum(_layout(model, data), run)
    [estimate] = as_estimates(found, [data], [run.seed])
    _maxima[estimate] = found
    return estimate


def maximize_all(model: Preference, studies: Sequence[Any], seeds: Sequence[int]) -> list[Estimate]:
    """An estimate for each data set. Pairs of one design are searched side by side."""
    layout = _layout(model, studies[0])
    for data in studies[1:]:
        prepare(model, data)
    if layout.has_sums and all(_design(data) == _design(layout.data) for data in studies):
        likelihood = Likelihood(layout, sample=joined([data.sample for data in studies]))
        modes = likelihood.maximise_each()
        if np.isfinite(modes.values).all():
            return as_estimates(Maximum(likelihood, modes), studies, seeds)
    return [maximize(model, data, Run(seed)) for data, seed in zip(studies, seeds, strict=True)]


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


def _layout(model: Preference, data: Any) -> Layout:
    if model.pooling == "partial":
        raise InputError('pooling="partial" has no maximum likelihood. Use sample.')
    return Layout(model, data)


def _design(data: Any) -> Any:
    counts = [moments.count.tolist() for moments in (data.sample.pairs, *data.sample.singles)]
    return type(data), data.columns, data.groups, counts
