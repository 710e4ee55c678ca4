"""Figures of relationship quality."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...inference.quality import QualityComparison
from ...inference.quality.columns import coefficients, prepared_of
from ...inference.quality.marginal import effects, variables_of
from ...inference.quality.prediction import parameters
from ...inference.results import Fit
from ...inference.settings import Run
from ...models.quality import SDS
from ..couples.words import spoken
from ..figures import (
    BLUE,
    GREY,
    MOST_PANELS,
    panels,
    predictive_figure,
    prior_posterior_figure,
    wrapped,
)
from ..parts import Plot
from .checking import statistics
from .findings import fits_of

MOST_TERMS = 30
# A box of fewer people would show individuals' answers.
LEAST_IN_BOX = 10


def plots(result: Fit | QualityComparison) -> dict[str, Plot]:
    fits = fits_of(result)
    found = {}
    if fits[0].kind == "posterior" and "restored" in fits[0].details["derived"]:
        rule = result.model.rule.name if isinstance(result, Fit) else result.rule
        found["restored"] = Plot(
            f"Couples restored by {spoken(rule)}, and the rest",
            "Each box spans the middle half of people's answers, and its whiskers the middle "
            "80%. The line is the median, and the diamond the mean.",
            partial(_boxes, fits),
        )
    interval = "Points are estimates, and lines 95% intervals."
    if isinstance(result, QualityComparison):
        found["effects"] = Plot("The difference by rule", interval, partial(_effects, result))
        return found
    if result.kind == "posterior":
        # Where each column has one plain term, its effect is its coefficient.
        if any(t.label != v.name for v in variables_of(result) for t in v.terms):
            caption = f"Each sums all the terms that its column is in. {interval}"
            found["effects"] = Plot("Average effects", caption, partial(_average_effects, result))
        found["coefficients"] = Plot("Coefficients", interval, partial(_coefficients, result))
    found["predictive"] = Plot(
        "The data beside data simulated from the model",
        "A line far outside its histogram marks a feature that the model cannot reproduce.",
        partial(_predictive, result),
    )
    if result.kind == "prior" or result.has_known_priors:
        found["prior"] = Plot(
            "Priors" if result.kind == "prior" else "Prior and posterior",
            "A posterior much narrower than its prior was learned from the data.",
            partial(_prior, result),
        )
    return found


def _boxes(fits: Sequence[Fit]) -> Figure:
    fits = fits[:MOST_PANELS]
    figure, axes = panels(len(fits), height=3.4)
    for panel, fit in zip(axes, fits, strict=True):
        prepared = prepared_of(fit)
        outcome = prepared.shift[0] + prepared.shift[1] * prepared.rows.outcome
        restored = fit.details["derived"]["restored"][prepared.rows.people] == 1
        groups = {"not restored": outcome[~restored], "restored": outcome[restored]}
        for place, (values, color) in enumerate(zip(groups.values(), (GREY, BLUE), strict=True)):
            if len(values) >= LEAST_IN_BOX:
                panel.boxplot(
                    values,
                    positions=[place],
                    widths=0.5,
                    whis=(10, 90),
                    showfliers=False,
                    patch_artist=True,
                    boxprops={"facecolor": (color, 0.5)},
                    medianprops={"color": "black"},
                )
            if len(values):
                panel.plot(place, values.mean(), "D", color="black")
        panel.set_xticks([0, 1], [f"{name}\n{len(v):,} people" for name, v in groups.items()])
        panel.set_xlim(-0.6, 1.6)
        panel.set_ylabel(wrapped(fit.model.outcome))
    return figure


def _effects(result: QualityComparison) -> Figure:
    outcomes = list(result.posteriors)[:MOST_PANELS]
    first: Any = result.effects.xs(outcomes[0])
    rules = first.dropna(subset="effect").sort_values("restored", ascending=False).index
    height = 1.2 + 0.4 * len(rules)
    figure, axes = panels(len(outcomes), height=height, sharex=True, sharey=True)
    for panel, outcome in zip(axes, outcomes, strict=True):
        table: Any = result.effects.xs(outcome).loc[rules].rename(index=partial(spoken, opens=True))
        _intervals(panel, table[["effect", "lower", "upper"]])
        panel.set_title(wrapped(outcome))
    figure.supxlabel("Restored couples minus the rest, in SDs", fontsize="medium")
    return figure


def _coefficients(fit: Fit) -> Figure:
    terms = coefficients(fit)
    table = fit.summary().loc[terms[1 : MOST_TERMS + 1] or terms, ["mean", "lower", "upper"]]
    figure, [axes] = panels(height=1.1 + 0.4 * len(table))
    _intervals(axes, table)
    unit = " in SDs," if fit.model.standardize else ""
    axes.set_xlabel(f"Change in {fit.model.outcome},{unit} for one unit of the term")
    return figure


def _average_effects(fit: Fit) -> Figure:
    table = effects(fit, 0.95).head(MOST_TERMS)
    labels = table["attribute"] + ("[" + table["level"] + "]").where(table["level"] != "", "")
    figure, [axes] = panels(height=1.1 + 0.4 * len(table))
    _intervals(axes, table.set_index(labels).loc[:, ["effect", "lower", "upper"]])
    axes.set_xlabel(wrapped(f"Change in {fit.model.outcome} for one unit, or for the level", 60))
    return figure


def _intervals(axes: Axes, table: pd.DataFrame) -> None:
    rows, (mean, lower, upper) = np.arange(len(table)), table.to_numpy(dtype=float).T
    axes.axvline(0, color=GREY, linewidth=1)
    axes.hlines(rows, lower, upper, color=BLUE)
    axes.plot(mean, rows, "o", color=BLUE)
    axes.set_yticks(rows, [wrapped(str(name)) for name in table.index])
    axes.set_ylim(len(table) - 0.5, -0.5)


def _predictive(fit: Fit) -> Figure:
    return predictive_figure(statistics(fit, fit.seed))


def _prior(fit: Fit) -> Figure:
    prepared, rng = prepared_of(fit), Run(fit.seed).rng(7)
    draws = dict(zip([*prepared.names, *SDS], parameters(fit).T, strict=True))
    names = list(draws)[1 : MOST_PANELS + 1]  # The intercept, where all is zero, tells little.
    if fit.kind == "prior":
        return prior_posterior_figure({name: draws[name] for name in names}, {})
    priors = np.array([prior.draw(20_000, rng) for prior in prepared.priors.values()])
    priors[:-2] = prepared.from_priors @ priors[:-2]
    return prior_posterior_figure(dict(zip(names, priors[1:], strict=False)), draws)
