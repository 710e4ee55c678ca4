"""Figures of a comparison of rules, and of the proof of concept."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ....inference.couples.study.results import LEAST_FIT_P, ProofOfConcept, RuleComparison
from ....inference.results import Fit
from ...figures import (
    BLUE,
    GREY,
    ORANGE,
    line_style,
    panels,
    predictive_figure,
    prior_posterior_figure,
    shared_legend,
    wrapped,
)
from ...parts import Plot
from ..words import spoken
from .checking import statistics


def plots(result: RuleComparison | ProofOfConcept | Fit) -> dict[str, Plot]:
    if isinstance(result, Fit):
        return _fit_plots(result, "this rule")
    if isinstance(result, ProofOfConcept):
        largest = int(result.scores["couples"].max())
        return {
            "sample_size": Plot(
                "Accuracy by sample size",
                "In each panel one rule paired a simulated population. Lines show the mean share "
                "of sampled couples that each rule restores.",
                partial(_by_sample_size, result),
            ),
            "confusion": Plot(
                f"Which rule scores best, with {largest:,} couples",
                "Each row is a true rule. The method works where the diagonal is near 100%.",
                partial(_confusion, result.confusion(largest), "rule that scores best"),
            ),
        }
    found = {
        "rules": Plot(
            "Probability beside accuracy",
            "Lines show how far another seed could move a probability. Accuracy always has a "
            "winner, even when no rule fits.",
            partial(_rules, result),
        ),
        "confusion": Plot(
            "What a study of this size can tell apart",
            "Each row holds simulated studies made by one rule, and shows which rule came out as "
            "the most probable.",
            partial(_confusion, result.confusion, "most probable rule"),
        ),
    }
    best = result.best
    return found if best is None else found | _fit_plots(result.fits[best], spoken(best))


def _fit_plots(fit: Fit, rule: str) -> dict[str, Plot]:
    found = {}
    if fit.details["coverage"] and not fit.unidentified:
        caption = f"Under {rule}. Where the two are alike, your couples say little."
        found["posterior"] = Plot("Prior and posterior", caption, partial(_posterior, fit))
    found["predictive"] = Plot(
        "Your couples beside simulated ones",
        f"Summaries of the studies most like yours that {rule} made. A rank is the share of the "
        "other sex whom a person values above their partner.",
        lambda: predictive_figure(statistics(fit)),
    )
    return found


def _posterior(fit: Fit) -> Figure:
    prior, posterior = (
        {str(name): draws.to_numpy() for name, draws in fit.idata[group].data_vars.items()}
        for group in ("prior", "posterior")
    )
    return prior_posterior_figure(prior, posterior)


def _rules(result: RuleComparison) -> Figure:
    table = result.table.iloc[::-1]
    figure, (left, right) = panels(2, height=1.1 + 0.45 * len(table), sharey=True)
    places = np.arange(len(table))
    fits = table["fit_p"].to_numpy() >= LEAST_FIT_P
    if result.adequate:
        shares, reach = table["probability"].to_numpy(), 2 * table["mc_error"].to_numpy()
        whiskers = np.minimum(reach, [shares, 1 - shares])
        left.barh(places, shares, 0.6, xerr=whiskers, color=np.where(fits, BLUE, GREY))
    for place in places[~fits]:
        left.text(0.98, place, "does not fit", color=ORANGE, ha="right", va="center")
    right.barh(places, table["accuracy"], 0.6, color=GREY)
    left.set_yticks(places, [_label(rule, 22) for rule in table.index])
    left.set(xlim=(0, 1), xlabel="probability that it made the couples")
    right.set(xlim=(0, 1), xlabel="share of couples that it restores")
    for panel in (left, right):
        panel.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def _confusion(table: pd.DataFrame, chosen: str) -> Figure:
    figure, [panel] = panels(height=1.4 + 0.5 * len(table))
    shares = table.to_numpy()
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        color = "white" if share > 0.55 else "black"
        panel.text(column, row, f"{share:.0%}", ha="center", va="center", color=color)
    places = range(len(table))
    slant = 90 if len(table) > 7 else 0
    panel.set_xticks(places, [_label(rule, 12) for rule in table.columns], rotation=slant)
    panel.set_yticks(places, [_label(rule, 22) for rule in table.index])
    panel.set(xlabel=chosen, ylabel="true rule")
    panel.spines[:].set_visible(False)
    return figure


def _by_sample_size(result: ProofOfConcept) -> Figure:
    table = result.accuracy()
    figure, axes = panels(len(table.columns), sharey=True)
    for panel, world in zip(axes, table.columns, strict=True):
        for index, (rule, means) in enumerate(table.loc[world].items()):
            panel.plot(means, marker=".", label=_label(rule, 30), **line_style(index))
        panel.set(title=f"True rule:\n{_label(world, 26)}", xlabel="couples")
        panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.supylabel("couples restored", fontsize="medium")
    shared_legend(figure, axes[0])
    return figure


def _label(rule: object, width: int) -> str:
    return wrapped(spoken(str(rule)), width)
