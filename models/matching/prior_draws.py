"""Independent draws from a model's prior."""

import numpy as np

from ...data.errors import InputError
from ..priors import Prior
from .kernel.arrays import CONCENTRATION, OFFSET_SD
from .layout import Layout, Scalar
from .specs import is_fixed

ATTEMPTS = 30


def prior_draws(layout: Layout, count: int, rng: np.random.Generator) -> np.ndarray:
    """The kernel's [draw, value]. Draws in which a negative α is impossible are replaced."""
    kept = np.empty((0, layout.size))
    for _ in range(ATTEMPTS):
        values = _draw(layout, count, rng)
        alpha = values[:, layout.slots["preference"][: layout.units, :, 0]]
        variance = layout.weights**2 @ values[:, layout.slots["sd"]] ** 2
        kept = np.vstack([kept, values[(2 * alpha * variance > -1).all(axis=(1, 2))]])
        if len(kept) >= count:
            return kept[:count]
    raise InputError(f"Under the prior of {layout.model!r}, alpha is nearly always below −1/(2V).")


def _draw(layout: Layout, count: int, rng: np.random.Generator) -> np.ndarray:
    values, slots = np.zeros((count, layout.size)), layout.slots
    if layout.is_trials:
        values[:, slots["mean"]], values[:, slots["sd"]] = layout.mean, layout.sd
    values[:, slots["share"]] = rng.dirichlet([CONCENTRATION] * layout.model.classes, (count, 2))
    # Scaled to a unit diagonal, this Wishart distribution is uniform over correlation matrices.
    noise = rng.standard_normal((count, layout.data.n_groups, 2, layout.traits, layout.traits + 1))
    noise /= np.linalg.norm(noise, axis=-1, keepdims=True)
    values[:, slots["correlation"]] = noise @ noise.swapaxes(-1, -2)
    rules = [scalar for scalar in layout.scalars if scalar.role in ("alpha", "offset")]
    others = [s for s in layout.scalars if s.role in ("mean", "sd", "spread", "gamma")]
    for scalar in (*others, *sorted(rules, key=lambda scalar: not layout.is_leading(scalar))):
        if is_fixed(scalar.given):
            drawn = np.full(count, (scalar.given - scalar.shift) / scalar.scale)
        elif scalar.role in ("alpha", "offset") and (
            scalar.given is None or not layout.is_leading(scalar)
        ):
            drawn = _preference(layout, scalar, values, rng)
        else:
            prior = scalar.given or layout.default_prior(scalar)
            drawn = (_within_range(prior, scalar, count, rng) - scalar.shift) / scalar.scale
        values[:, scalar.slots] = drawn[:, None]
    return values


def _preference(
    layout: Layout, scalar: Scalar, values: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    count, is_alpha = len(values), scalar.role == "alpha"
    score, share = rng.standard_normal(count), rng.random(count)
    if not layout.is_leading(scalar):
        typical, spread = values[:, layout.slots["preference"][-2:, scalar.trait, 1 - is_alpha]].T
        return typical * np.exp(spread * score) if is_alpha else typical + spread * score
    cells = layout.groups_of(scalar.row)
    mean, sd = (values[:, layout.slots[role][cells, :, scalar.trait]] for role in ("mean", "sd"))
    variance = (sd**2 @ layout.weights**2).mean(axis=1)
    if is_alpha:
        is_negative = getattr(layout.model, "disassortative", False)
        return (-share / 2 if is_negative else share / (1 - share)) / variance
    if scalar.name == "slope":
        return score / np.sqrt(variance)
    return (mean @ layout.weights).mean(axis=1) + OFFSET_SD * np.sqrt(variance) * score


def _within_range(prior: Prior, scalar: Scalar, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws from a prior, cut to the values that a parameter can take."""
    low, high = (
        -np.inf if scalar.role in ("mean", "offset") else 0,
        1 if scalar.role == "gamma" else np.inf,
    )
    kept = np.empty(0)
    for _ in range(ATTEMPTS):
        drawn = prior.draw(count, rng)
        kept = np.append(kept, drawn[(low < drawn) & (drawn < high)])
        if len(kept) >= count:
            return kept[:count]
    raise InputError(f"{prior!r} gives almost no weight to the values that {scalar.name} can take.")
