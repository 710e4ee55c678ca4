"""Two PyMC graphs of one posterior: the plain one, and the one that is quick to sample."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..priors import Prior
from .prepare import SDS, Prepared, variances

if TYPE_CHECKING:
    import pymc


def build(prepared: Prepared) -> "pymc.Model":
    """The model as a textbook writes it, with a row per person and an effect per couple."""
    import pymc as pm

    rows, priors = prepared.rows, prepared.priors
    _, couples = np.unique(rows.couples, return_inverse=True)
    coords = {"person": range(len(couples)), "couple": range(couples.max() + 1)}
    with pm.Model(coords=coords) as graph:
        names = ["mean_outcome", *prepared.names[1:]]
        coefficients: Any = pm.math.stack(
            [priors[term].variable(name) for term, name in zip(prepared.names, names, strict=True)]
        )
        pm.Deterministic("intercept", coefficients[0] - pm.math.dot(prepared.centres, coefficients))
        couple_sd, residual_sd = (priors[name].variable(name) for name in SDS)
        effects = couple_sd * pm.Normal("couple_z", dims="couple")
        mean = pm.math.dot(rows.matrix - prepared.centres, coefficients) + effects[couples]
        pm.Normal("outcome", mean, residual_sd, observed=rows.outcome, dims="person")
    return graph


@dataclass(frozen=True)
class Structure:
    """All that the quick graph depends on, so that one compilation serves many formulas.

    Attributes:
        width: The number of whitened coefficients, padded to 8, 32, 128 or 512.
        others: The priors of the coefficients that cannot be whitened: those that are not normal.
        sds: The priors of the two SDs.
    """

    width: int
    others: tuple[Prior, ...]
    sds: tuple[Prior, ...]


def build_reduced(structure: Structure) -> "pymc.Model":
    """The couples' effects are integrated out, and the data enter through `reduce`."""
    import pymc as pm

    size = structure.width + len(structure.others) + 1
    with pm.Model() as graph:
        squares = pm.Data("squares", np.tile(np.eye(size), (4, 1, 1)), shape=(4, size, size))
        counts: Any = pm.Data("counts", np.zeros(4), shape=4)
        others = [prior.variable(f"other_{k}")[None] for k, prior in enumerate(structure.others)]
        point: Any = pm.math.concatenate([pm.Flat("white", shape=structure.width), *others, [1.0]])
        variance = pm.math.stack([*variances(*_sds(*structure.sds)), 1.0])
        sums = (squares * point[:, None] * point).sum(axis=(1, 2))
        pm.Potential("density", -0.5 * (counts * pm.math.log(variance) + sums / variance).sum())
    return graph


def reduce(prepared: Prepared) -> tuple[Structure, dict[str, np.ndarray], np.ndarray]:
    """The quick graph's structure and data, and the matrix from its point to the coefficients.

    Its point is the whitened coefficients, then the others, then 1. Each sum of squares is a
    quadratic form in that point: one for each kind of row, and one for the normal priors.
    """
    rows, priors = prepared.rows, [prepared.priors[name] for name in prepared.names]
    is_normal = np.array([p.name == "Normal" and "tau" not in p.parameters for p in priors])
    normal, others = np.flatnonzero(is_normal), np.flatnonzero(~is_normal)
    # Each row holds a residual's coefficients on the terms, and its constant.
    blocks = rows.split(np.column_stack([rows.matrix - prepared.centres, -rows.outcome]))
    blocks.append(np.eye(len(priors) + 1)[normal])
    for row, k in zip(blocks[3], normal, strict=True):
        row[-1] = -priors[k].parameters.get("mu", 0)
        row /= priors[k].parameters.get("sigma", 1)
    weighted = np.vstack([block / sd for block, sd in zip(blocks, _rough_sds(blocks), strict=True)])
    orthogonal, triangle = np.linalg.qr(weighted[:, normal])
    width = next(size for size in (8, 32, 128, 512) if size >= len(normal))
    rest = np.append(others, len(priors))
    mapping = np.zeros((len(priors) + 1, width + len(rest)))
    mapping[normal, : len(normal)] = inverse = np.linalg.inv(triangle)
    mapping[normal, width:] = -inverse @ orthogonal.T @ weighted[:, rest]
    mapping[rest, width:] = np.eye(len(rest))
    squares = np.array([(block @ mapping).T @ (block @ mapping) for block in blocks])
    padding = np.arange(len(normal), width)
    squares[3, padding, padding] = 1
    counts = np.array([*map(len, blocks[:3]), 0.0])
    sds = tuple(prepared.priors[name] for name in SDS)
    structure = Structure(width, tuple(priors[k] for k in others), sds)
    return structure, {"squares": squares, "counts": counts}, mapping[:-1]


def _sds(couple: Prior, residual: Prior) -> list[Any]:
    """The two SDs. Data may fix only their total, and then polar coordinates mix far better."""
    import pymc as pm

    if couple != residual or couple.name != "HalfNormal" or "sigma" not in couple.parameters:
        return [couple.variable(SDS[0]), residual.variable(SDS[1])]
    # The radius and the angle of two half-normals of one scale are independent.
    radius = pm.Weibull("radius", alpha=2, beta=np.sqrt(2) * couple.parameters["sigma"])
    angle = pm.Uniform("angle", 0, np.pi / 2)
    sides = pm.math.sin(angle), pm.math.cos(angle)
    return [pm.Deterministic(name, radius * side) for name, side in zip(SDS, sides, strict=True)]


def _rough_sds(blocks: list[np.ndarray]) -> list[float]:
    """The SD of each kind of row about a least-squares fit, and 1 for the priors."""
    every = np.vstack(blocks[:3])
    point = np.append(np.linalg.lstsq(every[:, :-1], -every[:, -1])[0], 1)
    overall = float(np.std(every @ point))
    return [*(float(np.std(b @ point)) if len(b) > 9 else overall for b in blocks[:3]), 1.0]
