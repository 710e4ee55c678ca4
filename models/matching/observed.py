"""The likelihood in the graph: on each row for a built model, and on sums to be quick."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
from pytensor.gradient import disconnected_grad

from ...data.matching.measured import SEXES
from ..graph import Tensor, pt
from .algebra import Matrices
from .builder import Builder
from .inputs import stacked_rows
from .layout import Layout
from .likelihood import Quadratic, flattened, log_acceptance, log_density, row_powers
from .populations import Rule

MATRICES = Matrices(pt)


def coords(layout: Layout) -> dict[str, Any]:
    """The labels of a built model's dimensions."""
    data = layout.data
    found = {k: labels for v in layout.variables.values() for k, labels in v.coords.items()}
    found |= {"unit": range(len(data.units)), "trait": list(data.traits)}
    named = zip(SEXES, data.columns, strict=True)
    return found | {"measurement": [f"{sex} {name}" for sex, names in named for name in names]}


def trials(g: Builder, rule: Rule, gamma: Tensor, layout: Layout | None) -> None:
    """Each trial ends in mating with probability f."""

    def log_chance(u: Tensor, group: Tensor) -> Tensor:
        alpha, offset = (x[group] if x.ndim > len(g.traits) else x for x in rule[:2])
        return log_acceptance(g.algebra, u, alpha, offset, gamma[group] if g.groups else gamma)

    if layout is None:
        yes, no = (log_chance(g.data[f"{x}_u"], g.data[f"{x}_group"]) for x in ("mated", "unmated"))
        pm.Potential("likelihood", yes.sum() + pt.log1p(-pt.exp(no)).sum())
        return
    data: Any = layout.data
    true = np.hstack([data.female, data.male]) - _shift(layout)
    u = g.judged(true[:, : layout.traits], true[:, layout.traits :])
    chance = pt.exp(log_chance(u if g.traits else u[:, 0], data.group))
    pm.Bernoulli("mated", chance, observed=data.mated.astype(int), dims="unit")


def pairs(g: Builder, terms: list[Quadratic], shares: list[Tensor], layout: Layout | None) -> None:
    """Pairs and singles, given each cell's coefficients for the centred traits."""
    if layout is not None:
        _each_row(g, terms, shares, layout)
        return
    data, zero = g.data, pt.zeros(())
    sums = [Quadratic(data[f"{sex}_count"], zero, data[f"{sex}_scatter"]) for sex in SEXES]
    sums.append(Quadratic(data["pairs"], data["u_total"], data["u_products"]))
    if not shares:
        pm.Potential("likelihood", log_density(g.algebra, terms, sums))
        return
    # Classes differ in their means alone, so the squares are still summed.
    female, male, pairing = terms
    kinds = female.constant, male.constant, pairing.constant + pt.log(shares[0]), pt.log(shares[1])
    joint = pt.concatenate([pt.stack(kinds), *(pt.atleast_2d(x.linear.T) for x in (female, male))])
    shared = [Quadratic(zero, pt.zeros_like(pairing.linear), sex.square) for sex in (female, male)]
    rest = log_density(g.algebra, [*shared, pairing._replace(constant=zero)], sums)
    pm.Potential("likelihood", rest + _log_sum_exp(joint.T @ data["class_powers"].T).sum())


def _log_sum_exp(values: Tensor) -> Tensor:
    """Over the first axis. Written out, its gradient takes no second pass of exponentials."""
    peak = disconnected_grad(values.max(axis=0))
    return peak + pt.log(pt.exp(values - peak).sum(axis=0) + np.finfo(float).tiny)


def _shift(layout: Layout) -> Tensor:
    """What moves each reading and not the animal: nothing, until a user says otherwise."""
    zeros = np.zeros((len(layout.data.units), 2 * layout.traits))
    return pm.Data("shift", zeros, dims=("unit", "measurement"))


def _each_row(g: Builder, terms: list[Quadratic], shares: list[Tensor], layout: Layout) -> None:
    data: Any = layout.data
    weights, cells = layout.model.weights, max(data.n_groups, layout.model.classes)
    terms = [_by_cell(g, term, cells, layout.traits) for term in terms]
    values, groups = np.hstack(stacked_rows(data)), np.concatenate(data.codes)
    is_single = np.isnan(values).any(axis=1).astype(int)
    # Each row is a mixture of its cells: all the classes, or its one group.
    cell = np.tile(range(cells), (len(groups), 1)) if shares else groups[:, None]
    share = pt.stack(shares)[is_single] if shares else np.ones(cell.shape)
    normals = [_joint(terms, weights, is_paired) for is_paired in (1, 0)]
    mean, factor = (pt.stack(x)[is_single[:, None], cell] for x in zip(*normals, strict=True))
    centre = np.hstack([sex.mean for sex in data.sample.sexes])[groups]
    pm.CustomDist(
        "measured",
        centre + _shift(layout),
        share,
        flattened(MATRICES, terms)[cell],
        pt.switch(np.isnan(values)[:, None], np.nan, mean),
        factor,
        dist=_draw,
        logp=partial(_logp, weights, layout.traits),
        signature="(m),(k),(k,f),(k,m),(k,m,m)->(m)",
        observed=pt.as_tensor(values),  # As a tensor, so that a missing partner is not imputed.
        dims=("unit", "measurement"),
    )


def _by_cell(g: Builder, term: Quadratic, cells: int, traits: int) -> Quadratic:
    """Coefficients with all their axes, whatever the structure leaves out."""
    constant, linear, square = term
    if not g.traits:
        linear, square = linear[..., None], square[..., None, None]
    shapes = (cells,), (cells, traits), (cells, traits, traits)
    return Quadratic(*map(pt.broadcast_to, (constant, linear, square), shapes))


def _joint(terms: Sequence[Quadratic], weights: Any, is_paired: int) -> tuple[Tensor, Tensor]:
    """The mean of a female and a male, and the Cholesky factor of their covariance."""
    *sexes, pairing = terms
    weights, each = np.multiply(weights, is_paired), range(2)
    linear = [sexes[i].linear + weights[i] * pairing.linear for i in each]
    blocks = [
        [float(i == j) * sexes[i].square + weights[i] * weights[j] * pairing.square for j in each]
        for i in each
    ]
    square = pt.concatenate([pt.concatenate(row, axis=-1) for row in blocks], axis=-2)
    covariance = MATRICES.invert(-2 * square)[0]
    return MATRICES.apply(covariance, pt.concatenate(linear, -1)), pt.linalg.cholesky(covariance)


def _draw(centre: Tensor, share: Tensor, _: Tensor, mean: Tensor, factor: Tensor, size: Any) -> Any:
    chosen: Any = pm.Multinomial.dist(1, share)
    values = mean + MATRICES.apply(factor, pm.Normal.dist(shape=tuple(mean.shape)))
    return centre + (chosen[..., None] * values).sum(axis=-2)


def _logp(
    weights: Any, traits: int, value: Tensor, centre: Tensor, share: Tensor, terms: Tensor, *_: Any
) -> Tensor:
    centred = value - centre
    rows = row_powers(MATRICES, weights, centred[..., :traits], centred[..., traits:])
    joint = pt.log(share) + (terms * flattened(MATRICES, rows)[..., None, :]).sum(axis=-1)
    return pt.logsumexp(joint, axis=-1)
