"""Giving each class the same number in every draw."""

import numpy as np
import xarray as xr

from ...models.screening.likelihood import Problem
from .values import as_draws, thetas

MOST_ROUNDS = 10


def best_order(members: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The order of a [chooser, class] table's classes in which it is most like `reference`."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(reference.T @ members, maximize=True)[1]


def _orders(members: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The [draw, class] orders in which [draw, chooser, class] memberships agree best."""
    orders = np.empty(0)
    for _ in range(MOST_ROUNDS):
        new = np.array([best_order(draw, reference) for draw in members])
        if np.array_equal(new, orders):
            break
        orders = new
        reference = np.take_along_axis(members, orders[:, None, :], axis=2).mean(axis=0)
    return orders


def aligned(
    problem: Problem, draws: xr.Dataset, members: np.ndarray, reference: np.ndarray
) -> xr.Dataset:
    """The draws, with classes that agree across them and are numbered by mean size."""
    shape = draws.sizes["chain"], draws.sizes["draw"], -1
    orders = _orders(members, reference).reshape(shape)
    shares = np.take_along_axis(draws["share"].to_numpy(), orders, -1).mean(axis=(0, 1))
    orders = xr.Variable(
        ("chain", "draw", "latent_class"), orders[..., np.argsort(-shares, kind="stable")]
    )
    classed = {name: v.variable for name, v in draws.items() if "latent_class" in v.dims}
    steps = {dim: xr.Variable(dim, np.arange(draws.sizes[dim])) for dim in ("chain", "draw")}
    draws = draws.assign(
        {name: v.isel(steps | {"latent_class": orders}) for name, v in classed.items()}
    )
    # The classes' logits are against the first, which is now another.
    return draws.assign(as_draws(problem, thetas(problem, draws).reshape(shape)))
