"""Figures of a fitted preference."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.matching import MatedPairs
from ...data.matching.measured import SEXES
from ...inference.matching import quantities
from ...inference.matching.reported import BLIND, parameters_of
from ...inference.profiles import z_score
from ...inference.results import Estimate, Fit
from ...inference.summaries import flatten
from ...inference.verbs import sample_prior
from ...models.matching import Matching
from ...models.matching.normals import Normal
from ...models.matching.prepare import is_negative
from ..figures import (
    BLUE,
    GREY,
    MOST_PANELS,
    ORANGE,
    panels,
    predictive_figure,
    prior_posterior_figure,
    shared_legend,
    wrapped,
)
from ..parts import Plot
from .statistics import statistics
from .verdict import chosen_sex, is_random

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS = 3_000
MOST_GROUPS_SHOWN = 60


def plots(result: Fit | Estimate) -> dict[str, Plot]:
    is_fit, found = isinstance(result, Fit), {}
    if not is_random(result.model):
        band = " The band holds 95% of the draws." if is_fit else ""
        caption = f"How the chance of mating depends on the partner.{band}"
        found["mating"] = Plot("The mating function", caption, partial(_mating, result))
    if isinstance(result.data, MatedPairs):
        caption = (
            "Each dot is a pair. The inner and outer rings should hold 50% and 90% of them. Dashed "
            "rings show where pairs would lie if mating were random."
        )
        found["pairs"] = Plot("The pairs", caption, partial(_pairs, result))
    if result.model.pooling != "shared" and not is_random(result.model):
        found["groups"] = Plot(
            "The groups", "Each group's preference, with a 95% interval.", partial(_groups, result)
        )
    if is_fit:
        caption = "Where the posterior is no narrower than the prior, the data have said little."
        found["prior"] = Plot("Prior and posterior", caption, partial(_prior, result))
    elif _profiled(result):
        caption = "Values whose curve is above the dashed line are in the 95% interval."
        found["profiles"] = Plot("Profile likelihoods", caption, partial(_profiles, result))
    caption = "Your data should lie among the data sets simulated from the model."
    found["checks"] = Plot(
        "Predictive checks", caption, lambda: predictive_figure(statistics(result, result.seed))
    )
    return found


def _mating(result: Fit | Estimate) -> "Figure":
    model, data, parameters = result.model, result.data, parameters_of(result)
    parameters = parameters.thinned(min(len(parameters), 1000))
    shown = list(product(range(parameters.alpha.shape[1]), range(len(data.traits))))[:MOST_PANELS]
    figure, axes = panels(len(shown))
    (a, b), is_blind = model.weights, BLIND in result.unidentified.values()
    females, males = data.sample.sexes
    for panel, (unit, trait) in zip(axes, shown, strict=True):
        groups = slice(None) if model.pooling == "shared" else slice(unit, unit + 1)
        centres = (a * females.mean + b * males.mean)[groups, trait]
        variance = sum(
            w**2 * s.squares[groups, trait].sum() / s.count[groups].sum()
            for w, s in ((a, females), (b, males))
        )
        alpha, offset, slope = (
            x[:, unit, trait, None] for x in (parameters.alpha, parameters.offset, parameters.slope)
        )
        u = np.linspace(centres.min() - 3 * variance**0.5, centres.max() + 3 * variance**0.5, 121)
        name = (
            f"{data.traits[trait]}: female less male"
            if isinstance(model, Matching)
            else f"{chosen_sex(model)} {data.columns[int(a == 0)][trait]}"
        )
        if is_blind:
            u, offset, name = (
                u - u.mean(),
                0,
                f"{data.traits[trait]}: distance from the {'worst' if is_negative(model) else 'best'} difference",
            )
        height = slope * (u - offset) - alpha * (u - offset) ** 2
        if (alpha > 0).all() or (not slope.any() and (alpha >= 0).all()):
            with np.errstate(invalid="ignore"):
                height -= np.nan_to_num(slope**2 / (4 * alpha))
            label = "chance of mating,\nrelative to the best"
        else:
            height, label = (
                height - height[:, 60, None],
                "chance of mating,\nrelative to the middle",
            )
        if parameters.gamma is not None:
            height, label = (
                height + np.log(parameters.gamma[:, groups].mean(axis=1))[:, None],
                "probability of mating",
            )
        lower, middle, upper = np.quantile(
            np.exp(np.minimum(height, 20)), [0.025, 0.5, 0.975], axis=0
        )
        panel.fill_between(u, lower, upper, color=BLUE, alpha=0.2, linewidth=0)
        panel.plot(u, middle, color=BLUE)
        panel.set(
            xlabel=wrapped(name, 90 // min(len(shown), 3)),
            ylim=(0, 1.05 * max(min(upper.max(), 2 * middle.max()), 1)),
        )
        panel.set_title(wrapped(data.groups[unit]) if model.pooling != "shared" else "")
        if panel in axes[::3]:
            panel.set_ylabel(label)
    return figure


def _pairs(result: Fit | Estimate) -> "Figure":
    data, traits, classes = result.data, len(result.data.traits), result.model.classes
    fitted, females, males = (
        Normal(*(np.median(part, axis=0) for part in normal))
        for normal in parameters_of(result).thinned(min(result.n_draws, 200)).normals
    )
    shown = list(product(range(data.n_groups), range(traits)))[:MOST_PANELS]
    figure, axes = panels(len(shown), height=5.0 if len(shown) == 1 else None)
    for panel, (group, trait) in zip(axes, shown, strict=True):
        rows = np.flatnonzero(data.codes[0] == group)
        rows = rows[:: len(rows) // MOST_POINTS + 1]
        panel.plot(
            data.female[rows, trait],
            data.male[rows, trait],
            ".",
            color="black",
            alpha=0.45,
            markersize=5,
            markeredgewidth=0,
            label="pairs",
        )
        for cell in range(classes) if classes > 1 else [group]:
            both = [trait, traits + trait]
            pair = Normal(fitted.mean[cell, both], fitted.covariance[cell][np.ix_(both, both)])
            random = Normal(pair.mean, np.diag(pair.covariance.diagonal()))
            if not any(label.startswith(SEXES) for label in result.unidentified):
                variances = [sex.covariance[cell, trait, trait] for sex in (females, males)]
                random = Normal(
                    np.array([sex.mean[cell, trait] for sex in (females, males)]),
                    np.diag(variances),
                )
            is_first = cell in (0, group)
            panel.plot(
                *_rings(random), "--", color=ORANGE, linewidth=1.2, label="random mating" * is_first
            )
            panel.plot(*_rings(pair), color=BLUE, label="this model" * is_first)
        panel.set(
            xlabel=wrapped(f"female {data.columns[0][trait]}"),
            ylabel=wrapped(f"male {data.columns[1][trait]}"),
        )
        panel.set_title(wrapped(data.groups[group]) if data.groups else "")
    shared_legend(figure, axes[0])
    return figure


def _rings(normal: Normal) -> np.ndarray:
    """The contours that hold 50% and 90%, as one broken line."""
    angle = np.append(np.linspace(0, 2 * np.pi, 80), np.nan)
    circles = np.hstack(
        [
            np.sqrt(-2 * np.log1p(-share)) * np.array([np.cos(angle), np.sin(angle)])
            for share in (0.5, 0.9)
        ]
    )
    return np.linalg.cholesky(normal.covariance) @ circles + normal.mean[:, None]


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
        panel.set(xlabel=wrapped(name + end), xlim=edges, ylim=(len(groups) - 0.5, -0.5))
        panel.set_yticks(range(len(groups)), [group[:24] for group in groups])
    return figure


def _prior(fit: Any) -> "Figure":
    prior = (
        fit if fit.kind == "prior" else sample_prior(fit.model, fit.data, draws=4000, seed=fit.seed)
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
    names = [
        name
        for name in estimate.profiled
        if name.partition("[")[0] in ("alpha", estimate.model.offset, "gamma")
    ]
    return [
        name
        for name in names
        if name not in estimate.unidentified and estimate.notes.get(name) != "fixed"
    ][:6]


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
