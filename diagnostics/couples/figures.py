"""Figures of the couples that rules restore."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ...inference.couples.restoration import Restoration
from ...inference.couples.subsamples import convergence
from ...inference.settings import Run
from ..figures import BLUE, GREY, ORANGE, line_style, panels, shared_legend, wrapped
from .words import spoken

MARKERS = "osD^v<>"


def accuracy(result: Restoration) -> Figure:
    table = result.summary()
    figure, [axes] = panels(height=1.5 + 0.45 * len(table))
    rows = np.arange(len(table))
    mean, lower, upper, generous = table.to_numpy().T[:4]
    axes.barh(rows, mean, height=0.62, color=BLUE, alpha=0.55)
    axes.hlines(rows, lower, upper, color="black")
    varies = generous != mean
    if varies.any():
        axes.plot(generous[varies], rows[varies], "D", color=ORANGE, label="best-likely accuracy")
    axes.axvline(result.best_match, color=GREY, linestyle="--", label="everyone's best match")
    names = [wrapped(spoken(name, opens=True)) for name in table.index]
    axes.set_yticks(rows, [f"{name}: {share:.1%}" for name, share in zip(names, mean, strict=True)])
    axes.set_xlim(0, min(1, 1.05 * max(upper.max(), generous.max(), result.best_match)))
    axes.invert_yaxis()
    axes.set_xlabel("Couples restored")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    shared_legend(figure, axes)
    return figure


def sample_size(result: Restoration) -> Figure:
    table = result.by_size(progress=False).dropna(axis="columns")
    table.loc[result.data.n_couples] = result.accuracies["accuracy"]
    figure, [axes] = panels()
    for index, name in enumerate(name for name in result.accuracies.index if name in table):
        label, marker = wrapped(spoken(name, opens=True), 22), MARKERS[index % len(MARKERS)]
        axes.plot(table[name], marker=marker, label=label, **line_style(index))
    _label(axes, "Couples in the sample", list(table.index))
    axes.set_ylabel("Couples restored")
    shared_legend(figure, axes)
    return figure


def converging(result: Restoration, name: str) -> Figure:
    rule: Any = result.rules[name]
    table = convergence(result.data, rule, Run(result.seed))
    figure, [axes] = panels(height=3.4)
    axes.plot(table["share_paired"], label="people paired", **line_style(1))
    axes.plot(table["accuracy"], label="couples restored", **line_style(0))
    ticks = [step * 10**power for power in range(5) for step in (1, 2, 5)]
    _label(axes, "Steps", [tick for tick in ticks if tick <= table.index.to_numpy().max()])
    axes.set_ylim(0, 1.02)
    shared_legend(figure, axes)
    return figure


def _label(axes: Axes, name: str, ticks: list[int]) -> None:
    """A logarithmic axis of counts against one of percentages."""
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel(name)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
