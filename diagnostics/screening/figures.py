"""Figures of screening rules."""

from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_expit

from ...inference.findings import supported
from ...inference.results import Estimate
from ...inference.screening.attributes import Curve, curves_of
from ...inference.screening.predictions import has_members, membership
from ...inference.screening.shapes import SCREEN, curve_values, effect_bands, pooled_draws
from ...inference.screening.values import Result, problem_of
from ..parts import Plot
from .findings import findings, subject_of
from .predictive import replication

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CURVES, MOST_LEVELS = 24, 40
IN_A_ROW = 3
MARKERS = "os^Dv<>PX*"
NO_BAND = " A curve with a knot that is not located has no band: sample gives one."


def plots(result: Result) -> dict[str, Plot]:
    """The figures of a result, by kind."""
    found = {}
    curves = curves_of(result)
    numeric = [curve for curve in curves if not curve.attribute.is_category][:MOST_CURVES]
    if numeric:
        found["curves"] = Plot(
            "How each attribute changes the chance of passing",
            "The chance of passing, as a multiple of that at the dotted reference value, for an "
            "option that is otherwise average. A curve sums all the terms that its attribute is "
            "in. Bands are 95% intervals. A cliff beside a plateau is a deal breaker. "
            "The rarest 1% of values at each end is not shown."
            + NO_BAND
            * isinstance(result, Estimate),
            partial(_curves, result, numeric, True),
        )
        found["logits"] = Plot(
            "The same curves in log odds",
            f"A drop of {SCREEN:g} makes the odds of passing 20 times smaller.",
            partial(_curves, result, numeric, False),
        )
    if len(numeric) > IN_A_ROW and getattr(result, "kind", None) != "prior":
        found["clearest"] = Plot(
            "The attributes with the clearest effects",
            "The chance of passing, as a multiple of that at the dotted value, with 95% intervals. "
            "A cliff beside a plateau is a deal breaker.",
            lambda: _curves(
                result, [c for c in _by_clarity(result) if c in numeric][:IN_A_ROW], True
            ),
        )
    if any(curve.attribute.is_category for curve in curves):
        found["categories"] = Plot(
            "The effect of each category",
            "Log odds of passing against the reference level, averaged over the other columns' "
            "values, with 95% intervals.",
            partial(_categories, result),
        )
    if getattr(result, "kind", None) != "prior":
        if has_members(result):
            found["classes"] = Plot(
                "How surely choosers can be placed in a class",
                "Each chooser is counted in their likeliest class, at its probability. Classes are "
                "distinct when most lie near 1.",
                partial(_classes, result),
            )
        found["calibration"] = Plot(
            "Predicted and real pass rates",
            "Options are grouped by their predicted chance. Points should lie near the diagonal.",
            partial(_calibration, result),
        )
    found["predictive"] = Plot(
        "Can the model reproduce the data?",
        "Each panel sets a feature of your data against data simulated from the model. Apart from "
        "pass rates and their spread, each is a distance between decisions and predictions.",
        partial(_predictive, result),
    )
    return found


def main_plot(result: Result) -> str | None:
    """The kind of figure that shows the clearest finding, in one row of panels."""
    curves = _by_clarity(result)
    if not curves or curves[0].attribute.is_category:
        return "categories" if curves else None
    return "clearest" if "clearest" in plots(result) else "curves"


def _by_clarity(result: Result) -> list[Curve]:
    """The curves with screens, and then the rest in order of their evidence."""
    curves, tested = {subject_of(curve): curve for curve in curves_of(result)}, findings(result)
    marked = zip(tested, supported(tested), strict=True)
    subjects = [one.subject for one, holds in marked if holds or one.kind == "effect"]
    return [curves[subject] for subject in dict.fromkeys(subjects) if subject in curves]


def _curves(result: Result, curves: list[Curve], as_ratio: bool) -> "Figure":
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    from ..figures import GREY, line_style, panels, shared_legend, wrapped

    problem, user = problem_of(result), pooled_draws(result, 1000)
    columns = max(Counter(curve.stage for curve in curves).values())
    columns = len(curves) if len(curves) <= IN_A_ROW else min(columns, IN_A_ROW)
    figure, axes = panels(len(curves), columns=max(2, columns))
    for panel, curve in zip(axes, curves, strict=True):
        attribute = curve.attribute
        values = curve_values(attribute)
        bands = effect_bands(result, curve, values, user, 0.95)
        if as_ratio:
            base = np.median(curve.level(user), axis=0)[:, None]
            bands = np.exp(log_expit(base + bands.clip(-50)) - log_expit(base))
            panel.set_yscale("log")
        for k, (lower, effect, upper) in enumerate(bands.swapaxes(0, 1)):
            style = line_style(k)
            panel.fill_between(values, lower, upper, color=style["color"], alpha=0.15, lw=0)
            panel.plot(values, effect, label=f"class {k + 1}", **style)
        # A band over options that nobody passes runs far down, and would flatten the rest.
        bottom, top = panel.get_ylim()
        panel.set_ylim(max(bottom, 1e-4 if as_ratio else -12), top if as_ratio else min(top, 12))
        if as_ratio:
            is_wide = top / max(bottom, 1e-4) > 60
            panel.yaxis.set_major_locator(LogLocator(subs=(1,) if is_wide else (1, 2, 5)))
            panel.yaxis.set_major_formatter(FuncFormatter(lambda y, _: f"{y:.3g}×"))
            panel.yaxis.set_minor_formatter(NullFormatter())
        panel.axvline(attribute.reference, color=GREY, linestyle=":", linewidth=1)
        panel.set(
            xlabel=wrapped(attribute.name), title=wrapped(problem.model.outcomes[attribute.stage])
        )
    figure.supylabel(
        "relative chance of passing" if as_ratio else "log odds of passing", fontsize=11
    )
    if problem.classes > 1:
        shared_legend(figure, axes[0])
    return figure


def _categories(result: Result) -> "Figure":
    from ..figures import GREY, line_style, panels, shared_legend, wrapped

    problem, user = problem_of(result), pooled_draws(result, 1000)
    stages: dict[int, list[tuple[str, np.ndarray]]] = {}
    for curve in curves_of(result):
        if (attribute := curve.attribute).is_category:
            bands = effect_bands(result, curve, attribute.grid, user, 0.95)
            for n in np.flatnonzero(attribute.grid != attribute.reference):
                stages.setdefault(attribute.stage, []).append((attribute.level(n), bands[..., n]))
    most = min(max(map(len, stages.values())), MOST_LEVELS)
    figure, axes = panels(len(stages), 2, height=1.5 + most * (0.22 + 0.05 * problem.classes))
    for panel, (stage, rows) in zip(axes, stages.items(), strict=True):
        sizes = [np.abs(np.nan_to_num(bands[1])).max() for _, bands in rows]
        names, bands = zip(*(rows[n] for n in sorted(np.argsort(sizes)[-most:])), strict=True)
        for k, (lower, effect, upper) in enumerate(np.transpose(bands)):
            at = np.arange(len(names)) + (k - (problem.classes - 1) / 2) * 0.7 / problem.classes
            color, marker = line_style(k)["color"], MARKERS[k % len(MARKERS)]
            panel.hlines(at, lower, upper, color=color, linewidth=1.2)
            panel.plot(effect, at, marker, color=color, markersize=4, label=f"class {k + 1}")
        panel.axvline(0, color=GREY, linestyle=":", linewidth=1)
        panel.set_yticks(range(len(names)), [wrapped(name, 24) for name in names])
        title = wrapped(problem.model.outcomes[stage])
        panel.set(ylim=(len(names) - 0.5, -0.5), xlabel="log odds of passing", title=title)
    if problem.classes > 1:
        shared_legend(figure, axes[0])
    return figure


def _classes(result: Result) -> "Figure":
    from ..figures import line_style, panels

    members = membership(result).to_numpy()
    figure, axes = panels(members.shape[1], height=2.3, sharex=True)
    for k, panel in enumerate(axes):
        own = members[members.argmax(axis=1) == k, k].clip(0, 1)
        panel.hist(own, bins=20, range=(0, 1), color=line_style(k)["color"])
        title = f"class {k + 1}: {members[:, k].mean():.0%}"
        panel.set(title=title, xlabel="probability", ylabel="choosers")
    return figure


def _calibration(result: Result) -> "Figure":
    from matplotlib.ticker import PercentFormatter

    from ..figures import BLUE, GREY, panels, wrapped

    counts = replication(result, result.seed).calibration
    figure, axes = panels(len(counts), height=3.2)
    for panel, name, (trials, expected, real) in zip(
        axes, result.model.outcomes, counts, strict=True
    ):
        shown = trials >= min(10, trials.max()) + 1e-9
        predicted, rate = expected[shown] / trials[shown], real[shown] / trials[shown]
        errors = 2 * np.sqrt(predicted * (1 - predicted) / trials[shown])
        panel.errorbar(predicted, rate, errors, fmt="o", color=BLUE, markersize=4)
        panel.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1)
        panel.set(title=wrapped(name), xlabel="predicted", ylabel="passed")
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    return figure


def _predictive(result: Result) -> "Figure":
    from ..figures import predictive_figure

    return predictive_figure(list(replication(result, result.seed).statistics.values()))
