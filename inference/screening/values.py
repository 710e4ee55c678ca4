"""Between theta and the named values, in the user's units, that results hold."""

from typing import Any

import numpy as np
import xarray as xr

from ...data.errors import InputError
from ...data.screening import ChoiceLog
from ...models.screening.choices import pack
from ...models.screening.likelihood import DIMS, Problem
from ..results import Estimate, Fit
from ..trees import as_dataset

Result = Fit | Estimate
# Convergence is judged at so many places along a spline.
CURVE_POINTS = 7
# A sample of a log has at least so many choosers, however many rows each has.
FEWEST_CHOOSERS = 30


def problem_of(result: Any) -> Problem:
    """The problem that a result was fitted to."""
    if not isinstance(result, Result) or result.family != "screening":
        raise InputError("This needs the result of sample or mle for a Screening model.")
    return Problem.of(result.model, result.data)


def some_choosers(
    problem: Problem, log: ChoiceLog, rows: int, rng: np.random.Generator
) -> tuple[Problem, ChoiceLog]:
    """The problem and log of random choosers with about so many rows, if the log has more."""
    first, model = problem.choices.stages[0], problem.model
    if len(first.rows) <= rows:
        return problem, log
    order = rng.permutation(len(problem.choices.ids))
    count = max(np.searchsorted(np.bincount(first.chooser)[order].cumsum(), rows), FEWEST_CHOOSERS)
    kept = np.zeros(len(log), dtype=bool)
    kept[first.rows[np.isin(first.chooser, order[:count])]] = True
    log = log.take(kept)
    return Problem(model, pack(model, log, problem.layout, *model.decisions(log))), log


def user_values(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """[..., class, parameter] values in the user's units. Class logits are against the first."""
    return problem.layout.to_user(problem.against_first(problem.rules(theta)))


def mean_shares(problem: Problem, theta: np.ndarray) -> np.ndarray:
    """The [..., class] shares, averaged over the choosers."""
    patterns, weights = problem.choices.patterns
    shares = [weights @ problem.shares(one, patterns) for one in theta.reshape(-1, problem.size)]
    return np.reshape(shares, (*theta.shape[:-1], -1))


def as_draws(problem: Problem, theta: np.ndarray) -> xr.Dataset:
    """The group of a fit's tree, from [chain, draw, parameter] theta."""
    user, is_knot = user_values(problem, theta), problem.layout.is_knot
    arrays = {
        "share": mean_shares(problem, theta),
        "coefficient": user[..., ~is_knot],
        "knot": user[..., is_knot],
        "chooser_sd": problem.sds(theta),
    }
    return as_dataset({name: v for name, v in arrays.items() if v.size}, DIMS, problem.coords)


def draws_of(result: Result) -> xr.Dataset:
    """A fit's draws, or an estimate as one draw."""
    return result.draws if isinstance(result, Fit) else result.details["values"]


def user_draws(problem: Problem, draws: xr.Dataset) -> np.ndarray:
    """The [chain, draw, class, parameter] values in the user's units."""
    parts = [("coefficient", "term"), ("knot", "knot_name")][: 1 + ("knot" in draws)]
    names = [str(name) for _, dim in parts for name in draws[dim].to_numpy()]
    values = np.concatenate([draws[name].to_numpy() for name, _ in parts], axis=-1)
    # Format 1 did not quote a column that has the name of one of our parameters.
    wanted = [name if name in names else name.replace("`", "") for name in problem.layout.names]
    return values[..., [names.index(name) for name in wanted]]


def thetas(problem: Problem, draws: xr.Dataset, most: float = np.inf) -> np.ndarray:
    """The [draw, parameter] theta of at `most` so many draws, evenly spaced."""
    rules = problem.layout.from_user(user_draws(problem, draws))
    sds = draws["chooser_sd"].to_numpy() if problem.n_sds else rules[..., 0, :0]
    theta = problem.join(rules, sds).reshape(-1, problem.size)
    return theta[np.linspace(0, len(theta) - 1, int(min(most, len(theta)))).astype(int)]


def label(problem: Problem, name: str, k: int) -> str:
    """A parameter's name in a summary, for the class at position `k`."""
    return f"{name}[{k + 1}]" if problem.classes > 1 else name


def by_name(problem: Problem, draws: xr.Dataset) -> xr.Dataset:
    """A variable per line of the summary, but for the class."""
    layout, user, arrays, dims = problem.layout, user_draws(problem, draws), {}, {}
    if problem.classes > 1:
        arrays["share"] = draws["share"].to_numpy()
    for j in layout.shown:
        if j >= layout.share_width:
            arrays[layout.names[j]] = user[..., j] if problem.classes > 1 else user[..., 0, j]
        elif problem.model.class_predictors:
            arrays[layout.names[j]], dims[layout.names[j]] = user[..., 1:, j], ["other_class"]
    dims = {name: dims.get(name, ["latent_class"]) for name in arrays if problem.classes > 1}
    for s, name in enumerate(problem.model.sd_names):
        arrays[name] = draws["chooser_sd"].to_numpy()[..., s]
    numbers = np.arange(problem.classes) + 1
    return as_dataset(arrays, dims, {"latent_class": numbers, "other_class": numbers[1:]})


def quantities(fit: Fit) -> xr.Dataset:
    """The lines of a fit's summary."""
    return by_name(problem_of(fit), fit.draws)


def identified(problem: Problem, draws: xr.Dataset) -> xr.Dataset:
    """What convergence is judged on: curves, and not the slopes and knots that make them."""
    layout, user = problem.layout, user_draws(problem, draws)
    named = by_name(problem, draws)
    arrays, rules = {}, layout.from_user(user)
    for start in layout.blocks[1:, 0]:
        arrays[layout.prior_names[start]] = rules[..., start]
        named = named.drop_vars(layout.names[start])
    for spline in layout.splines:
        named = named.drop_vars([layout.names[j] for j in (*spline.slopes, *spline.knots)])
        values = np.linspace(*spline.span, CURVE_POINTS)
        values = values[np.abs(values - spline.reference) > 1e-6 * np.ptp(values)]
        effects = np.moveaxis(layout.effect(spline, values, user), -1, 0)
        for value, effect in zip(values, effects, strict=True):
            arrays[f"{problem.model.outcomes[spline.stage]}.{spline.name} at {value:.4g}"] = effect
    dims = dict.fromkeys(arrays, ("latent_class",))
    # A column may have any name, even one of these.
    taken = {name: f"`{name}`" for name in arrays if name in named}
    return named.rename(taken).assign(as_dataset(arrays, dims, problem.coords))
