"""What a fit of relationship quality puts to the test: the effect of each column."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...data.errors import listed
from ...data.header import name_key
from ...inference.findings import Finding, Size
from ...inference.quality import QualityComparison
from ...inference.quality.columns import prepared_of
from ...inference.quality.marginal import effect_draws, variables_of
from ...inference.quality.prediction import parameters
from ...inference.results import Fit
from ...inference.wald import DesignEffect, Regression, wald_of_draws
from ...models.quality import variances
from ...models.variables import Variable
from ..couples.words import spoken


def fits_of(result: Fit | QualityComparison) -> list[Fit]:
    """A result's fit for each outcome."""
    return [result] if isinstance(result, Fit) else list(result.fits.values())


def as_results(found: list[Finding], fit: Fit, result: Fit | QualityComparison) -> list[Finding]:
    """One outcome's findings as a result's. Among several outcomes, each subject names its own."""
    rule = spoken(result.model.rule.name if isinstance(result, Fit) else result.rule)
    outcome, several = fit.model.outcome, len(fits_of(result)) > 1
    named = []
    for one in found:
        if is_restored(fit, one.subject):
            way = {1: "are higher", -1: "are lower", 0: "differ"}[one.direction]
            label = f"being restored by {rule}, in {outcome}"
            clause = f"couples restored by {rule} {way} in {outcome}"
            if others := [own.name for own in variables_of(fit) if own.name != one.subject]:
                clause += f", given {listed(others, most=4)}"
            one = replace(one, label=label, clause=clause)
        named.append(replace(one, subject=f"{outcome}.{one.subject}") if several else one)
    return named


def findings(fit: Fit, groups: np.ndarray | None = None) -> list[Finding]:
    """Each column's effect, the clearest first. The fitted rows may come in `groups`."""
    rows = prepared_of(fit).rows
    regression, first = _regression(fit)
    found = []
    for variable in variables_of(fit):
        inflations, columns = [DesignEffect()], variable.positions
        if not fit.is_changed:  # The spread may differ between people, unlike the model's.
            inflations.append(regression.design_effect(columns, rows.couples[first]).if_evident())
        if groups is not None:
            inflations.append(regression.design_effect(columns, groups[first]))
        found.append(_effect(fit, variable, max(inflations, key=lambda one: one.widening)))
    return sorted(found, key=lambda one: (one.p_value or 0) * one.tries)


def residuals(fit: Fit) -> np.ndarray:
    """Each fitted person's outcome, less its expectation."""
    prepared = prepared_of(fit)
    if fit.is_changed:
        stored = fit.idata["posterior_predictive"][prepared.own("outcome")].to_numpy()
        return prepared.rows.outcome - stored.mean(axis=(0, 1))
    return prepared.rows.outcome - prepared.rows.matrix @ parameters(fit)[:, :-2].mean(axis=0)


def centred(matrix: np.ndarray) -> np.ndarray:
    """The intercept, and the other columns less their means."""
    return np.column_stack([matrix[:, 0], matrix[:, 1:] - matrix[:, 1:].mean(axis=0)])


def is_restored(fit: Fit, column: str) -> bool:
    return "restored" in fit.details["derived"] and name_key(column) == "restored"


def _regression(fit: Fit) -> tuple[Regression, np.ndarray]:
    """The fit on rows that are independent and alike in variance, and a person behind each."""
    rows = prepared_of(fit).rows
    sds = np.sqrt([own.mean() for own in variances(*parameters(fit)[:, -2:].T)])
    matrix, errors = (
        np.concatenate([part / sd for part, sd in zip(rows.split(values), sds, strict=True)])
        for values in (centred(rows.matrix), residuals(fit))
    )
    first = np.concatenate([rows.pairs, rows.pairs, rows.alone])
    return Regression(matrix, errors, np.ones(len(errors))), first


def _effect(fit: Fit, variable: Variable, inflation: DesignEffect) -> Finding:
    """It is tested on average and, where there is more to it, by all its coefficients."""
    outcome, draws = fit.model.outcome, effect_draws(fit, variable)
    average, every = np.column_stack(list(draws.values())), parameters(fit)[:, variable.positions]
    tests = [wald_of_draws(every)]
    if average.shape[1] < every.shape[1] and np.isfinite(average).all():
        tests.append(wald_of_draws(average))
    p_values = [inflation.p_value(*test) for test in tests]
    level = max(draws, key=lambda at: abs(draws[at].mean()) / draws[at].std())
    mean = float(draws[level].mean())
    lower, upper = mean + (np.quantile(draws[level], [0.025, 0.975]) - mean) * inflation.widening
    direction = int(np.sign(mean)) if len(draws) == 1 and lower * upper > 0 else 0
    measure = f"change in {outcome} for one unit of {variable.name}"
    label, clause = variable.name, f"the outcome {outcome} is associated with {{}}"
    if level:
        measure = f"change in {outcome} when {label} is {level} and not {variable.levels[0]}"
    if is_restored(fit, variable.name):
        measure = f"difference in {outcome} between restored couples and the rest"
    size = Size(measure, mean, float(lower), float(upper), " SD" * fit.model.standardize)
    return Finding(
        "effect",
        variable.name,
        min(p_values),
        size=size,
        direction=direction,
        tries=len(tests),
        label=label,
        clause=clause,
        details=tuple(_mixed(variable, len(draws), direction)),
    )


def _mixed(variable: Variable, levels: int, direction: int) -> Iterator[str]:
    if levels == 1 and not direction:
        yield (
            f"The effect of {variable.name} goes up for some people and down for others, and has "
            "no clear direction on average."
        )
