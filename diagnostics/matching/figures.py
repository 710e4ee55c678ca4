"""Figures of a fitted preference."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.matching import MatedPairs
from ...inference.matching import quantities
from ...inference.profiles import z_score
from ...inference.results import Estimate, Fit
from ...inference.summaries import flatten
from ...inference.verbs import sample_prior
from ...models.matching.layout import Layout
from ...models.matching.specs import is_fixed
from ..figures import (
    BLUE,
    GREY,
    panels,
    predictive_figure,
    prior_posterior_figure,
    wrapped,
)
from ..parts import Plot
from .curves import mating_figure, pairs_figure
from .evidence import is_random
from .statistics import statistics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_GROUPS_SHOWN = 60
PRIOR_DRAWS = 1500
AXES = {"alpha": "strength of preference (alpha)", "delta": "preferred difference (delta)"}


def plots(result: Fit | Estimate) -> dict[str, Plot]:
    is_fit, found = isinstance(result, Fit), {}
    if not is_random(result):
        band = " The band is a 95% interval." if is_fit else ""
        caption = f"The mating function, as the model estimates it.{band}"
        found["mating"] = Plot(
            "The chance of mating with each partner", caption, partial(mating_figure, result)
        )
    if isinstance(result.data, MatedPairs):
        caption = (
            "Each dot is a pair. The inner and outer rings should hold 50% and 90% of them. Dashed "
            "rings show where pairs would lie if mating were random."
        )
        found["pairs"] = Plot("The pairs", caption, partial(pairs_figure, result))
    if result.model.pooling != "shared" and not is_random(result):
        found["groups"] = Plot(
            "The groups", "Each group's preference, with a 95% interval.", partial(_groups, result)
        )
    if isinstance(result, Fit) and result.has_known_priors:
        caption = "Where the posterior is no narrower than the prior, the data have said little."
        found["prior"] = Plot("Prior and posterior", caption, partial(_prior, result))
    elif not is_fit and _profiled(result):
        caption = "Values whose curve is above the dashed line are in the 95% interval."
        found["profiles"] = Plot("Profile likelihoods", caption, partial(_profiles, result))
    caption = "Your data should lie among the data sets simulated from the model."
    found["checks"] = Plot(
        "Predictive checks", caption, lambda: predictive_figure(statistics(result, result.seed))
    )
    return found


def _groups(result: Fit | Estimate) -> "Figure":
    table, data = result.summary(), result.data
    groups = data.groups[:MOST_GROUPS_SHOWN]
    ends = [f", {trait}" for trait in data.traits] if len(data.traits) > 1 else [""]
    shown = [
        (name, end, table.loc[[f"{name}[{group}{end}]" for group in groups]])
        for end, name in product(ends, ("alpha", result.model.offset))
        if f"{name}[{groups[0]}{end}]" in table.index
    ]
    shown = [part for part in shown if part[2].iloc[:, 0].notna().any()][:6] or shown[:1]
    figure, axes = panels(
        max(len(shown), 1), columns=2, height=1.2 + 0.22 * len(groups), sharey=True
    )
    for panel, (name, end, rows) in zip(axes, shown, strict=False):
        points, limits = rows.iloc[:, 0].to_numpy(), rows[["lower", "upper"]].to_numpy()
        finite = np.append(points[np.isfinite(points)], limits[np.isfinite(limits)])
        margin = 0.1 * np.ptp(finite) + 1e-12 if len(finite) else 0
        edges = (finite.min() - margin, finite.max() + margin) if len(finite) else (0, 1)
        panel.hlines(range(len(groups)), *limits.clip(*edges).T, color=BLUE)
        panel.plot(points, range(len(groups)), "o", color=BLUE)
        panel.set(
            xlabel=wrapped(AXES.get(name, name) + end, 40),
            xlim=edges,
            ylim=(len(groups) - 0.5, -0.5),
        )
        panel.set_yticks(range(len(groups)), [group[:24] for group in groups])
    return figure


def _prior(fit: Any) -> "Figure":
    prior = (
        fit
        if fit.kind == "prior"
        else sample_prior(fit.model, fit.data, draws=PRIOR_DRAWS, seed=fit.seed)
    )
    before, after = (
        {
            label: x
            for label, x in zip(*flatten(quantities(f)), strict=True)
            if label not in fit.unidentified and np.ptp(x)
        }
        for f in (prior, fit)
    )
    return prior_posterior_figure(before, {} if prior is fit else after)


def _profiled(estimate: Any) -> list[str]:
    scalars = Layout(estimate.model, estimate.data).with_role("alpha", "offset", "gamma")
    free = [scalar.label for scalar in scalars if not is_fixed(scalar.given)]
    return [x for x in estimate.profiled if x in free and x not in estimate.unidentified][:6]


def _profiles(estimate: Any) -> "Figure":
    names = _profiled(estimate)
    figure, axes = panels(len(names))
    for panel, name in zip(axes, names, strict=True):
        table = estimate.profile(name)
        panel.plot(table["value"], table["log_likelihood"] - estimate.log_likelihood, color=BLUE)
        panel.axhline(-(z_score(0.95) ** 2) / 2, color=GREY, linestyle="--")
        panel.set(
            xlabel=wrapped(name), ylabel="log-likelihood less its maximum" * (panel in axes[::3])
        )
    return figure
