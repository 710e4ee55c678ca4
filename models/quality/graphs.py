"""The relationship-quality model as a PyMC graph, with the couples' own effects integrated out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..priors import POSITIVE, Prior
from .names import SDS
from .prepare import Prepared, Rows, variances

if TYPE_CHECKING:
    import pymc

    from ..graph import Graph

# The distributions whose last two parameters are a location and a scale.
LOCATION_SCALE = ("Normal", "StudentT", "Cauchy", "Laplace", "Logistic")


@dataclass(frozen=True)
class Structure:
    """All that the graph depends on but arrays, so that one compilation serves many formulas.

    Attributes:
        centred: The name of the vector of all that has a plain normal prior, if anything has.
        others: The name and the prior of each other coefficient.
        polar: The names of the SDs' radius and angle, if their priors are one half-normal.
        sds: Otherwise, their priors.
    """

    centred: str | None
    others: tuple[tuple[str, Prior], ...]
    polar: tuple[str, ...]
    sds: tuple[Prior, ...]


def build(prepared: Prepared) -> "pymc.Model":
    """The model with a variable for each coefficient, which observes each person's outcome."""
    import pymc as pm

    from ..graph import pt

    structure, data, to_written = pose(prepared)
    rows, person = prepared.rows, prepared.own("person")
    with pm.Model(coords={person: range(len(rows.outcome))}) as model:
        values, sds = _parameters(structure, data)
        coefficients = [
            model[name] if name in model.named_vars else pm.Deterministic(name, pt.dot(row, values))
            for name, row in zip(prepared.names, to_written, strict=True)
        ]
        pm.CustomDist(
            prepared.own("outcome"),
            pt.dot(rows.matrix, pt.stack(coefficients)),
            *sds,
            dist=partial(_outcomes, rows),
            logp=partial(_by_couple, rows),
            signature="(n),(),()->(n)",
            observed=rows.outcome,
            dims=person,
        )
    return model


def on_sums_of_squares(structure: Structure, data: Mapping[str, Any]) -> "Graph":
    """The same model with a faster likelihood, and the coordinates in which it samples well."""
    import pymc as pm

    from ..graph import Graph, near, pt

    with pm.Model() as model:
        values, sds = _parameters(structure, data)
        point = pt.concatenate([values - data["guess"], [1.0]])
        sums = (data["squares"] * point[:, None] * point).sum(axis=(1, 2))
        pm.Potential(
            "`likelihood`", _log_density(sums, data["counts"], pt.stack(variances(*sds))).sum()
        )
        coordinates, count = {}, data["mu"].shape[0]
        if name := structure.centred:
            coordinates[name] = near(model[name], data["guess"][:count], data["step"][:count])
        for k, (name, prior) in enumerate(structure.others, -len(structure.others)):
            place = _shrunk if prior.name in LOCATION_SCALE else near
            coordinates[name] = place(model[name], data["guess"][k], data["step"][k])
        for name in structure.polar[:1] or SDS:
            coordinates[name] = near(model[name], data["spread"])
    return Graph(model, coordinates)


def pose(prepared: Prepared) -> tuple[Structure, dict[str, Any], np.ndarray]:
    """The graph's structure and data, and the matrix from its values to the coefficients.

    Its values are what takes a prior: first all with a plain normal one, and then the others.
    """
    priors = [prepared.priors[name] for name in prepared.names]
    is_normal = np.array([_is_plain(prior, "Normal") for prior in priors])
    normal, others = np.flatnonzero(is_normal), np.flatnonzero(~is_normal)
    names = [prepared.own("mean_outcome"), *prepared.names[1:]]
    couple, residual = sds = tuple(prepared.priors[name] for name in SDS)
    is_polar = couple == residual and _is_plain(couple, "HalfNormal")
    structure = Structure(
        prepared.own("centred") if len(normal) else None,
        tuple((names[k], priors[k]) for k in others),
        (prepared.own("total_sd"), prepared.own("sd_angle")) if is_polar else (),
        () if is_polar else sds,
    )
    data: dict[str, Any] = {
        "mu": np.array([priors[k].parameters.get("mu", 0) for k in normal], float),
        "sigma": np.array([priors[k].parameters.get("sigma", 1) for k in normal], float),
        "sd_scale": np.array(couple.parameters.get("sigma", 1) if is_polar else 1, float),
    }
    to_written = prepared.from_priors[:, [*normal, *others]]
    return structure, data | _sums_of_squares(prepared.rows, to_written, data), to_written


def _parameters(structure: Structure, data: Mapping[str, Any]) -> tuple[Any, list[Any]]:
    """State the priors in the model being built. Returns the values, and the two SDs."""
    import pymc as pm

    from ..graph import pt

    values = [pm.Normal(structure.centred, data["mu"], data["sigma"])] if structure.centred else []
    values += [prior.variable(name)[None] for name, prior in structure.others]
    if structure.sds:
        sds = [
            prior.variable(name, POSITIVE) for name, prior in zip(SDS, structure.sds, strict=True)
        ]
        return pt.concatenate(values), sds
    # Data may fix only the SDs' total, and then polar coordinates mix far better. The radius and
    # the angle of two half-normals of one scale are independent.
    radius = pm.Weibull(structure.polar[0], alpha=2, beta=np.sqrt(2) * data["sd_scale"])
    angle = pm.Uniform(structure.polar[1], 0, np.pi / 2)
    sides = zip(SDS, (pt.sin(angle), pt.cos(angle)), strict=True)
    return pt.concatenate(values), [pm.Deterministic(name, radius * side) for name, side in sides]


def _log_density(sums: Any, counts: Any, variance: Any) -> Any:
    """That of `counts` independent normal residuals, whose squares add up to `sums`."""
    from ..graph import pt

    return -0.5 * (counts * pt.log(2 * np.pi * variance) + sums / variance)


def _by_couple(rows: Rows, outcome: Any, mean: Any, couple_sd: Any, residual_sd: Any) -> Any:
    """Each couple's log density, from its sum and its difference, or from its one outcome."""
    from ..graph import pt

    kinds = zip(rows.split(outcome - mean), variances(couple_sd, residual_sd), strict=True)
    sums, differences, alone = (_log_density(x**2, 1, variance) for x, variance in kinds)
    return pt.concatenate([sums + differences, alone])[np.argsort([*rows.pairs, *rows.alone])]


def _outcomes(rows: Rows, mean: Any, couple_sd: Any, residual_sd: Any, size: Any) -> Any:
    """The outcomes of new couples with the same predictors."""
    import pymc as pm

    units, couples = np.unique(rows.couples, return_inverse=True)
    shared: Any = pm.Normal.dist(0, couple_sd, shape=len(units))
    return pm.Normal.dist(mean + shared[couples], residual_sd)


def _sums_of_squares(rows: Rows, to_written: np.ndarray, priors: Mapping[str, Any]) -> dict:
    """For each kind of row, the sum of squared residuals as a quadratic form in the values.

    It is taken about a rough fit, which keeps its precision and tells the sampler where to start.
    """
    columns, count = rows.matrix @ to_written, len(priors["mu"])
    lengths = np.linalg.norm(columns, axis=0)
    scaled = columns / lengths
    spread = np.std(rows.outcome - scaled @ np.linalg.lstsq(scaled, rows.outcome)[0])
    weights = spread / priors["sigma"]
    penalty = np.eye(count, len(lengths)) * weights[:, None] / lengths
    inverse = np.linalg.inv(scaled.T @ scaled + penalty.T @ penalty)
    guess = inverse @ (scaled.T @ rows.outcome + penalty.T @ (weights * priors["mu"])) / lengths
    blocks = rows.split(np.column_stack([columns, columns @ guess - rows.outcome]))
    return {
        "squares": np.array([block.T @ block for block in blocks]),
        "counts": np.array([len(block) for block in blocks], float),
        "guess": guess,
        "step": spread * np.sqrt(np.diag(inverse)) / lengths,
        "spread": np.array(spread),
    }


def _shrunk(variable: Any, guess: Any, step: Any) -> Callable[[Any], Any]:
    """Coordinates that follow a prior's location and scale, so a nested one makes no funnel."""
    location, scale = variable.owner.inputs[-2:]
    precision = step**-2 + scale**-2
    mean = (guess * step**-2 + location * scale**-2) / precision
    return lambda z: mean + z * precision**-0.5


def _is_plain(prior: Prior, name: str) -> bool:
    return prior.name == name and not prior.is_nested and "tau" not in prior.parameters
