"""The mating function, and the pairs that it implies."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...data.matching.measured import SEXES
from ...inference.matching.reported import parameters_of
from ...inference.results import Estimate, Fit
from ...models.matching import Matching
from ...models.matching.layout import Layout
from ...models.matching.normals import Normal
from ...models.matching.parameters import Parameters
from ...models.matching.prepare import is_negative
from ..figures import BLUE, MOST_PANELS, ORANGE, panels, shared_legend, wrapped
from .words import chosen_sex

MOST_POINTS = 3_000
# A rule with no best partner grows without limit, which would flatten the rest of its curve.
HIGHEST_SHOWN = 10


def mating_figure(result: Fit | Estimate) -> Figure:
    layout, parameters = Layout(result.model, result.data), parameters_of(result)
    parameters = parameters.thinned(min(len(parameters), 1000))
    shown = list(product(range(layout.units), range(layout.traits)))[:MOST_PANELS]
    figure, axes = panels(len(shown))
    for index, (panel, (unit, trait)) in enumerate(zip(axes, shown, strict=True)):
        offset = layout.variables[layout.model.offset].scalars[unit * layout.traits + trait]
        groups = layout.groups_of(offset)
        is_blind = layout.is_blind(offset) and offset.label in result.unidentified
        centres, reach = (
            layout.origin[groups, trait],
            3 * layout.variance[groups, trait].mean() ** 0.5,
        )
        u = np.linspace(centres.min() - reach, centres.max() + reach, 121)
        u -= u.mean() * is_blind
        height, label = _log_chance(parameters, unit, trait, u, is_blind)
        if layout.is_trials:
            height += np.log(parameters.gamma[:, groups].mean(axis=1))[:, None]
            label = "probability of mating"
        lower, middle, upper = np.quantile(np.exp(height.clip(max=20)), [0.025, 0.5, 0.975], axis=0)
        panel.fill_between(u, lower, upper, color=BLUE, alpha=0.2, linewidth=0)
        panel.plot(u, middle, color=BLUE)
        panel.set_ylim(0, 1.05 * max(min(upper.max(), 2 * middle.max(), HIGHEST_SHOWN), 1))
        panel.set_xlabel(wrapped(_judged(layout, trait, is_blind), 90 // min(len(shown), 3)))
        panel.set_ylabel("" if index % 3 else label)
        panel.set_title(wrapped(result.data.groups[unit]) if layout.units > 1 else "")
    return figure


def pairs_figure(result: Fit | Estimate) -> Figure:
    data, traits, classes = result.data, len(result.data.traits), result.model.classes
    fitted, *sexes = (
        Normal(*(np.median(part, axis=0) for part in normal))
        for normal in parameters_of(result).thinned(min(result.n_draws, 200)).normals
    )
    knows_populations = not any(label.startswith(SEXES) for label in result.unidentified)
    shown = list(product(range(data.n_groups), range(traits)))[:MOST_PANELS]
    figure, axes = panels(len(shown), height=5.0 if len(shown) == 1 else None)
    for panel, (group, trait) in zip(axes, shown, strict=True):
        rows = np.flatnonzero(data.codes[0] == group)
        rows, both = rows[:: len(rows) // MOST_POINTS + 1], [trait, traits + trait]
        dots = {"color": "black", "alpha": 0.5, "markersize": 6, "markeredgewidth": 0}
        panel.plot(data.female[rows, trait], data.male[rows, trait], ".", label="pairs", **dots)
        for cell in range(classes) if classes > 1 else [group]:
            mean, covariance = fitted.mean[cell, both], fitted.covariance[cell][np.ix_(both, both)]
            centre, variances = mean, covariance.diagonal()  # The same individuals, shuffled.
            if knows_populations:
                centre = np.array([sex.mean[cell, trait] for sex in sexes])
                variances = np.array([sex.covariance[cell, trait, trait] for sex in sexes])
            names = ("random mating", "this model") if cell == group else ("", "")
            _rings(panel, centre, np.diag(variances), color=ORANGE, linestyle="--", label=names[0])
            _rings(panel, mean, covariance, color=BLUE, label=names[1])
        panel.set_xlabel(wrapped(_of_sex(data, 0, trait)))
        panel.set_ylabel(wrapped(_of_sex(data, 1, trait)))
        panel.set_title(wrapped(data.groups[group]) if data.groups else "")
    shared_legend(figure, axes[0])
    return figure


def _of_sex(data: Any, sex: int, trait: int) -> str:
    """An axis's label. Columns that differ between the sexes usually say whose they are."""
    name = data.columns[sex][trait]
    return f"{SEXES[sex]} {name}" if name == data.traits[trait] else f"{name} ({SEXES[sex]}s)"


def _log_chance(
    parameters: Parameters, unit: int, trait: int, u: np.ndarray, from_best: bool
) -> tuple[np.ndarray, str]:
    """The [draw, u] log chance of mating, and what it is relative to."""
    rule = parameters.alpha, parameters.offset, parameters.slope
    alpha, offset, slope = (values[:, unit, trait, None] for values in rule)
    gap = u if from_best else u - offset
    height = slope * gap - alpha * gap**2
    if (alpha > 0).all():
        return height - slope**2 / (4 * alpha), "chance of mating,\nrelative to the best"
    return height - height[:, len(u) // 2, None], "chance of mating,\nrelative to the middle"


def _judged(layout: Layout, trait: int, is_blind: bool) -> str:
    model, name = layout.model, layout.data.traits[trait]
    if is_blind:
        return f"{name}: distance from the {'worst' if is_negative(model) else 'best'} difference"
    if isinstance(model, Matching):
        return f"{name}: female less male"
    sex = chosen_sex(model)
    return f"{sex} {layout.data.columns[SEXES.index(sex)][trait]}"


def _rings(panel: Axes, mean: np.ndarray, covariance: np.ndarray, **style: str) -> None:
    """The contours that hold 50% and 90% of a normal distribution, as one broken line."""
    angle = np.append(np.linspace(0, 2 * np.pi, 80), np.nan)
    circles = np.kron(np.sqrt(-2 * np.log([0.5, 0.1])), [np.cos(angle), np.sin(angle)])
    options: dict = {"linewidth": 1.4, **style}
    panel.plot(*(np.linalg.cholesky(covariance) @ circles + mean[:, None]), **options)
