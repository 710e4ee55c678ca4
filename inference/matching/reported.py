"""Which parameters a result shows, and which of them the data cannot identify."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from ...data.errors import InputError
from ...models.matching.layout import Layout, Scalar
from ...models.matching.parameters import Parameters
from ...models.matching.specs import is_fixed
from ...models.priors import Prior
from ..results import Estimate, Fit

BLIND = (
    "not identified without singles: a preferred difference looks just like a difference between "
    "the populations. Add singles, or fix delta=."
)
BY_PRIOR = "without singles, this rests on the prior that you gave"


@lru_cache(maxsize=1)
def shown(layout: Layout) -> dict[str, list[Scalar]]:
    """The variables that are not wholly fixed, with αV after the preferences."""
    variables = {
        name: scalars
        for name, scalars in layout.variables.items()
        if not all(is_fixed(scalar.given) for scalar in scalars)
    }
    rule = {k: v for k, v in variables.items() if v[0].role in ("alpha", "offset", "spread")}
    if "alpha" in rule and not layout.is_trials:
        rule["strength"] = [replace(scalar, name="strength") for scalar in rule["alpha"]]
    return rule | variables


def strength(layout: Layout, values: np.ndarray) -> np.ndarray:
    """The [draw, unit, trait] αV, from the kernel's [draw, value]."""
    variance = layout.weights**2 @ values[:, layout.slots["sd"]] ** 2
    if layout.units == 1:
        variance = variance.sum(axis=1, keepdims=True) / layout.cells
    return values[:, layout.slots["preference"][: layout.units, :, 0]] * variance


def remarks(layout: Layout, with_priors: bool) -> tuple[dict[str, str], dict[str, str]]:
    """What the design of a study leaves unidentified, and notes on the rest."""
    unidentified, notes = {}, {}
    for scalar in (scalar for scalars in shown(layout).values() for scalar in scalars):
        if layout.is_indifferent(scalar.trait) and scalar.name.startswith(layout.model.offset):
            unidentified[scalar.label] = "undefined, since alpha is fixed at 0"
        elif is_fixed(scalar.given):
            notes[scalar.label] = "fixed"
    blind = [s for s in layout.scalars if s.role == "offset" and layout.is_blind(s)]
    rows = {scalar.row for scalar in blind}
    means = [
        scalar
        for scalar in layout.scalars
        if rows
        and scalar.role == "mean"
        and not is_fixed(scalar.given)
        and (layout.units == 1 or scalar.row in rows)
    ]
    spreads = [s for s in layout.variables.get("delta_spread", ()) if blind]
    given = layout.model.values("delta", "female_mean", "male_mean")
    if with_priors and any(isinstance(value, Prior) for value in given):
        return unidentified, notes | {scalar.label: BY_PRIOR for scalar in (*blind, *means)}
    return unidentified | {scalar.label: BLIND for scalar in (*blind, *means, *spreads)}, notes


def variables_of(result: Fit | Estimate) -> dict[str, np.ndarray]:
    """The [draw, ...] values of every variable, fixed or not. An estimate has one draw."""
    if getattr(result, "family", None) != "matching" or not isinstance(result, Fit | Estimate):
        raise InputError("This takes the result of sample or mle for MatedPairs or MatingTrials.")
    if isinstance(result, Estimate):
        return dict(result.details["values"])
    return {
        str(name): array.to_numpy().reshape(result.n_draws, *array.shape[2:])
        for name, array in result.draws.data_vars.items()
    }


def parameters_of(result: Fit | Estimate) -> Parameters:
    values = variables_of(result)
    return Parameters.of(result.model, len(result.data.traits), values)
