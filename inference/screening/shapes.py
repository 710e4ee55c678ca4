"""Each attribute's curve, and the kind of rule that it is."""

from dataclasses import replace
from typing import Annotated

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError
from ...models.screening.attributes import Attribute
from ...models.screening.likelihood import Problem
from ..findings import Kind
from ..profiles import z_score
from ..results import Estimate, Fit, check_level
from .attributes import Curve, curves_of
from .predictions import has_members, membership
from .values import Result, draws_of, label, problem_of, user_draws

SCREEN_KINDS: tuple[Kind, Kind] = ("deal maker", "deal breaker")
KINDS = (*SCREEN_KINDS, "nonlinear", "linear")
# In logits: a screen's change (odds of 20 to 1), the error of a well-measured stretch, and the
# distance from a straight line at which a curve is nonlinear.
SCREEN, WELL_MEASURED, BENT = 3.0, 0.25, 0.5
# As for `a` in `log(a - b) + a`: at some of its values, some rows have no logit.
NO_CURVE = "undefined"
POINTS = 51
MOST_DRAWS = 1000


@checked
def curves(result: Result, level: float = 0.95) -> pd.DataFrame:
    """The effect of each numeric attribute, by class and stage, over the central 98% of its values.

    An attribute is a column, with all the terms that it is in, averaged over the other columns'
    values in the fitted rows. An expression such as `I(age_o - age)` is an attribute too, in place
    of any column that appears nowhere else.

    Args:
        result: A fit or an estimate of a `Screening` model.
        level: The level of the bands: credible for a fit, Wald's for an estimate.

    Returns:
        `latent_class`, `stage`, `attribute`, `value`, and the `effect` with its `lower` and `upper`
        limits. Effects are in logits, relative to a value of 0 if that is among the central 80% of
        the rows, and otherwise to the median. A fit's `effect` is the posterior median. An
        estimate's limits are NaN for a curve with a knot that is not located: use `sample`.
    """
    check_level(level)
    problem, tables = problem_of(result), []
    user = pooled_draws(result, 4000)
    for curve in curves_of(result):
        attribute = curve.attribute
        if attribute.is_category:
            continue
        values = curve_values(attribute)
        bands = effect_bands(result, curve, values, user, level)
        for k in range(problem.classes):
            columns = dict(zip(("lower", "effect", "upper"), bands[:, k], strict=True))
            tables.append(pd.DataFrame(_where(problem, attribute, k) | {"value": values} | columns))
    headings = ["latent_class", "stage", "attribute", "value", "effect", "lower", "upper"]
    table = pd.concat(tables) if tables else pd.DataFrame(columns=pd.Index(headings))
    return table.loc[:, headings].sort_values("latent_class", kind="stable", ignore_index=True)


@checked
def deal_breakers(fit: Annotated[Result, "a fit of Screening, from sample"]) -> pd.DataFrame:
    """Say which kind of rule each class applies to each attribute at each stage.

    Each of the `curves` is judged over the central 98% of the values that its class met. It is a
    screen when one stretch changes by 3 logits while another, a fifth of the range wide and well
    measured, is at most a third as steep or runs the other way. A level of a category is one when
    it lies 3 logits from the average of the others, at the real values of the other columns.

    Returns:
        `latent_class`, `stage` and `attribute`; the most probable `kind` (deal breaker, deal maker,
        nonlinear or linear); the `probability` of a screen of either kind; the `strength`, which is
        the curve's range in logits; and `accept_from` and `accept_to`, which bound the values
        within 3 logits of the best. A category has a row per level, such as `smokes[yes]`; with two
        levels, only for the rarer.
    """
    problem_of(fit)  # Refuses a result of another family.
    if not isinstance(fit, Fit):
        raise InputError("deal_breakers needs a posterior: use sample, not mle.")
    user = pooled_draws(fit, MOST_DRAWS)
    rows = [row for curve in curves_of(fit) for row in screens_of(fit, curve, user)]
    headings = "latent_class stage attribute kind probability strength accept_from accept_to"
    table = pd.DataFrame(rows, columns=pd.Index(headings.split()))
    return table.sort_values("latent_class", kind="stable", ignore_index=True)


def screens_of(result: Result, curve: Curve, user: np.ndarray) -> list[dict]:
    """One attribute's rows of `deal_breakers`, from [draw, class, parameter] values."""
    problem, attribute, rows = problem_of(result), curve.attribute, []
    for k, seen in enumerate(_as_seen(result, curve)):
        values = seen.grid if seen.is_category else np.linspace(*seen.span, POINTS)
        effects = curve.effect(values, user[:, k])
        if np.isnan(effects).any():
            rows.append(_where(problem, attribute, k) | {"kind": NO_CURVE})
            continue
        found = _levels(attribute, effects) if seen.is_category else [_curve(seen, values, effects)]
        rows += [_where(problem, attribute, k) | row for row in found]
    return rows


def pooled_draws(result: Result, most: int) -> np.ndarray:
    """At `most` so many [draw, class, parameter] values in the user's units."""
    user = np.concatenate(user_draws(problem_of(result), draws_of(result)))
    return user[:: -(-len(user) // most)]


def curve_values(attribute: Attribute) -> np.ndarray:
    """The values at which to show a curve: those that occur, if they are few, or an even grid."""
    low, high = attribute.span
    values = attribute.grid[(low <= attribute.grid) & (attribute.grid <= high)]
    values = values if len(values) <= POINTS else np.linspace(low, high, POINTS)
    return np.union1d(values, [attribute.reference])


def effect_bands(
    result: Result, curve: Curve, values: np.ndarray, user: np.ndarray, level: float
) -> np.ndarray:
    """The lower limit, the effect and the upper limit, each [class, value]."""
    problem = problem_of(result)
    layout = problem.layout
    effects = curve.effect(values, user)
    if not isinstance(result, Estimate):
        return np.quantile(effects, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
    own = curve.stage.parameters(curve.variable)
    steps = 1e-6 * layout.units[1][own]
    nudged = user + (np.eye(layout.width)[own] * steps[:, None])[:, None]
    slopes = (curve.effect(values, nudged) - effects) / steps[:, None, None]
    covariance = result.details["covariance"][:, own[:, None], own]
    errors = np.sqrt(np.einsum("ikv,kij,jkv->kv", slopes, covariance, slopes).clip(0))
    bands = effects + z_score(level) * errors * np.array([-1, 0, 1])[:, None, None]
    for k in range(problem.classes):
        for n, j in enumerate(own):
            name = label(problem, layout.names[j], k)
            if name in (result.unidentified if layout.kinds[j] == "knot" else result.notes):
                # The knot was put where noise bends the curve most, or has a rival place. Held
                # there, 95% bands cover 75%.
                bands[::2, k] = np.nan
            if name in result.unidentified and layout.kinds[j] != "knot":
                bands[:, k, np.abs(slopes[n, k]) * layout.units[1][j] > 1e-6] = np.nan
    return bands


def classify(curves: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """The position in `KINDS` of each of some [draw, point] curves, on an even grid with `mass`."""
    points = curves.shape[1]
    wide = (points - 1) // 5
    changes = curves[:, wide:] - curves[:, :-wide]
    measured, gentle = changes.std(axis=0) < WELL_MEASURED, np.zeros(changes.shape, dtype=bool)
    for sign in (1, -1):
        # The slope of the shortest stretch that changes enough this way; -inf if none does.
        steepest = np.full(len(curves), -np.inf)
        for lag in range(points - 1, 0, -1):
            rise = (sign * (curves[:, lag:] - curves[:, :-lag])).max(axis=1)
            steepest = np.where(rise >= SCREEN, rise / lag, steepest)
        gentle |= measured & (sign * changes / wide <= steepest[:, None] / 3)
    middle = (curves.max(axis=1) + curves.min(axis=1))[:, None] / 2
    low = gentle & (np.maximum(curves[:, wide:], curves[:, :-wide]) < middle)
    starts = np.arange(points - wide)[:, None]
    covers = (starts <= np.arange(points)) & (np.arange(points) <= starts + wide)
    is_maker = (low.astype(float) @ covers > 0) @ mass > mass.sum() / 2
    line = np.linalg.qr(np.vander(np.arange(points), 2))[0]
    is_bent = np.abs(curves - curves @ line @ line.T).max(axis=1) >= BENT
    return np.select([is_maker, gentle.any(axis=1), is_bent], [0, 1, 2], 3)


def _as_seen(fit: Result, curve: Curve) -> list[Attribute]:
    """An attribute with the values that each class met.

    A class that screened some values out at one stage never meets them at the next. There its
    curve is only the prior's, which must not pass for a screen. A changed model's classes have no
    known members.
    """
    problem, stage, attribute = problem_of(fit), curve.stage, curve.attribute
    if attribute.is_category or not has_members(fit):
        return [attribute] * problem.classes
    points = np.searchsorted(attribute.grid, curve.variable.values)
    masses = [
        np.bincount(points, own[stage.chooser] * stage.weights, len(attribute.grid))
        + 1e-9 * attribute.mass
        for own in membership(fit).to_numpy().T
    ]
    return [replace(attribute, mass=mass / mass.sum()) for mass in masses]


def _where(problem: Problem, attribute: Attribute, k: int) -> dict:
    stage = problem.model.outcomes[attribute.stage]
    return {"latent_class": k + 1, "stage": stage, "attribute": attribute.name}


def _verdict(kinds: np.ndarray, strength: np.ndarray) -> dict:
    shares = np.bincount(kinds, minlength=len(KINDS)) / len(kinds)
    kind, probability = KINDS[shares.argmax()], shares[:2].sum()
    return {"kind": kind, "probability": probability, "strength": np.median(strength)}


def _curve(attribute: Attribute, values: np.ndarray, effects: np.ndarray) -> dict:
    nearest = np.rint(np.interp(attribute.grid, values, np.arange(POINTS))).astype(int)
    kinds = classify(effects, np.bincount(nearest, attribute.mass, POINTS))
    # Values that occur bound the range, so that it holds no fraction of a whole number.
    seen = attribute.grid[(values[0] <= attribute.grid) & (attribute.grid <= values[-1])]
    typical = np.interp(seen, values, np.median(effects, axis=0))
    accepted = seen[typical >= typical.max() - SCREEN]
    limits = {"accept_from": accepted[0], "accept_to": accepted[-1]}
    return _verdict(kinds, np.ptp(effects, axis=1)) | limits


def _levels(attribute: Attribute, effects: np.ndarray) -> list[dict]:
    count = effects.shape[1]
    gaps = (effects - effects.mean(axis=1, keepdims=True)) * count / (count - 1)
    return [
        _verdict(
            np.select([gaps[:, n] >= SCREEN, gaps[:, n] <= -SCREEN], [0, 1], 3), abs(gaps[:, n])
        )
        | {"attribute": attribute.level(n)}
        for n in (range(count) if count > 2 else [int(attribute.mass.argmin())])
    ]
