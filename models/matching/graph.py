"""The posterior as a PyMC model."""

from itertools import combinations
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...data.matching import MatedPairs
from ...data.matching.measured import SEXES
from .kernel.arrays import CONCENTRATION
from .kernel.preferences import OFFSET_SD
from .layout import Layout, Scalar
from .normals import Normal, paired
from .prior_forms import shape_of
from .specs import is_fixed


def graph(layout: Layout) -> pm.Model:
    """Its variables have the names and units of `summary()`."""
    coords = {
        dim: labels for name in layout.variables for dim, labels in layout.coords(name).items()
    }
    with pm.Model(coords=coords) as model:
        if isinstance(layout.data, MatedPairs):
            mean, sd = (
                pt.stack([_plain(layout, f"{sex}_{role}") for sex in SEXES], axis=1)
                for role in ("mean", "sd")
            )
            _pairs(layout, layout.data, mean, sd, *_preference(layout, mean, sd))
        else:
            data, (a, b) = layout.data, layout.weights
            mean, sd = layout.centre + layout.mean * layout.unit, layout.sd * layout.unit
            alpha, offset = _preference(layout, pt.as_tensor(mean), pt.as_tensor(sd))
            unit = np.minimum(data.group, layout.units - 1)
            distance = alpha[unit] * (a * data.female + b * data.male - offset[unit]) ** 2
            chance = _plain(layout, "gamma")[data.group, 0] * pt.exp(-distance.sum(axis=1))
            pm.Bernoulli("mated", chance, observed=data.mated)
    return model


def _plain(layout: Layout, name: str) -> Any:
    """A variable whose default prior depends on no other."""

    def default(label: str, scalars: list[Scalar], **options: Any) -> Any:
        priors = list(map(layout.default_prior, scalars))
        shape = options["shape"]
        given = {
            key: np.reshape([p.parameters[key] for p in priors], shape)
            for key in priors[0].parameters
        }
        return getattr(pm, priors[0].name)(label, **given, **options)

    return _variable(layout, name, default)


def _variable(layout: Layout, name: str, default: Any) -> Any:
    """A [row, trait] variable. It is made trait by trait if the model treats them differently."""
    scalars, coords = layout.variables[name], layout.coords(name)
    traits = len(coords.get("trait", [0]))

    def make(label: str, part: list[Scalar], dims: list[str]) -> Any:
        given, role = part[0].given, part[0].role
        options: dict[str, Any] = {
            "dims": dims or None,
            "shape": tuple(len(coords[dim]) for dim in dims),
        }
        if is_fixed(given):
            return pt.full(options["shape"], float(given), dtype="float64")
        if given is None:
            return default(label, part, **options)
        low, high = (-np.inf if role in ("mean", "offset") else 0), (1 if role == "gamma" else None)
        shape = shape_of(given)
        if shape.low < low or shape.high > (high or np.inf):
            return pm.Truncated(label, given.distribution(), lower=low, upper=high, **options)
        return given.variable(label, **options)

    if all(scalar.given == scalars[0].given for scalar in scalars):
        return make(name, scalars, list(coords)).reshape((len(scalars) // traits, traits))
    parts = [make(f"{name}_{t + 1}", scalars[t::traits], list(coords)[:-1]) for t in range(traits)]
    return pm.Deterministic(name, pt.stack(parts, axis=-1), dims=list(coords)).reshape((-1, traits))


def _preference(layout: Layout, mean: Any, sd: Any) -> tuple[Any, Any]:
    """The [unit, trait] α and offset."""
    (a, b), model = layout.weights, layout.model
    centre, variance = a * mean[:, 0] + b * mean[:, 1], (a * sd[:, 0]) ** 2 + (b * sd[:, 1]) ** 2
    if model.pooling != "separate":
        centre, variance = centre.mean(axis=0, keepdims=True), variance.mean(axis=0, keepdims=True)

    def default(label: str, scalars: list[Scalar], **options: Any) -> Any:
        at = [s.row % layout.units for s in scalars], [s.trait for s in scalars]
        mu, v = centre[at].reshape(options["shape"]), variance[at].reshape(options["shape"])
        if scalars[0].name == "slope":
            return pm.Normal(label, 0, v**-0.5, **options)
        if scalars[0].role == "offset":
            return pm.Normal(label, mu, OFFSET_SD * pt.sqrt(v), **options)
        share: Any = pm.Uniform(f"{label}_quantile", 0, 1, **options)
        strength = -share / 2 if getattr(model, "disassortative", False) else share / (1 - share)
        return pm.Deterministic(label, strength / v, dims=options["dims"])

    found = []
    for name in ("alpha", model.offset):
        if name not in layout.variables:
            found.append(pt.zeros((layout.units, layout.traits)))
        elif layout.is_partial:
            typical, dims = _variable(layout, f"{name}_typical", default), layout.coords(name)
            score: Any = pm.Normal(f"{name}_score", dims=list(dims))
            change = _plain(layout, f"{name}_spread") * score.reshape((layout.units, layout.traits))
            found.append(typical * pt.exp(change) if name == "alpha" else typical + change)
            pm.Deterministic(name, found[-1].reshape(score.shape), dims=list(dims))
        else:
            found.append(_variable(layout, name, default))
    return found[0], found[1]


def _correlation(layout: Layout, sex: str) -> Any:
    """[group, trait, trait] matrices, uniform over those that are possible."""
    traits, groups, name = layout.traits, layout.data.n_groups, f"{sex}_correlation"
    if traits == 1:
        return np.ones((groups, 1, 1))
    factor = pt.tile(pt.eye(traits), (groups, 1, 1))
    for row in range(1, traits):
        nu = traits + 1 - row
        free = pm.MvStudentT(
            f"{name}_row_{row}", nu, mu=np.zeros((groups, row)), scale=np.eye(row) / nu
        )
        factor = pt.set_subtensor(factor[:, row, :row], free)
    factor = factor / pt.sqrt((factor**2).sum(axis=-1, keepdims=True))
    matrix, coords = factor @ factor.swapaxes(1, 2), layout.coords(name)
    first, second = map(list, zip(*combinations(range(traits), 2), strict=True))
    shape = tuple(map(len, coords.values()))
    pm.Deterministic(name, matrix[:, first, second].reshape(shape), dims=list(coords))
    return matrix


def _pairs(layout: Layout, data: MatedPairs, mean: Any, sd: Any, alpha: Any, offset: Any) -> None:
    traits, centre, classes = layout.traits, layout.centre, layout.model.classes
    spreads = [
        sd[:, s, :, None] * _correlation(layout, sex) * sd[:, s, None]
        for s, sex in enumerate(SEXES)
    ]
    # Traits are centred, or their squares would swamp their variation.
    sexes = [Normal(mean[:, s] - centre[s], spreads[s]) for s in range(2)]
    slope = offset if layout.model.offset == "slope" else 2 * alpha * (offset - layout.origin)
    normals = paired(sexes[0], sexes[1], layout.weights, alpha, slope, traits, pt), *sexes
    shares: dict[str, Any] = {
        name: pm.Dirichlet(name, np.full(classes, CONCENTRATION), dims="latent_class")
        for name in ("pair_share", "single_share")
        if name in layout.variables
    }
    moments = data.sample.pairs, *data.sample.singles
    for kind, name in enumerate(("pairs", "single_females", "single_males")):
        if not data.sizes[kind]:
            continue
        constant, linear, quadratic = normals[kind].coefficients(pt)
        origin = centre[kind - 1] if kind else centre.ravel()
        if classes == 1:
            count, z = moments[kind].count, moments[kind].mean - origin
            squares = moments[kind].scatter + count[:, None, None] * z[:, :, None] * z[:, None]
            total = (count * (constant + (linear * z).sum(-1))).sum() + (quadratic * squares).sum()
        else:
            z = np.hstack(data.parts[kind]) - origin
            logits = (
                pt.log(shares["single_share" if kind else "pair_share"]) + constant + z @ linear.T
            )
            total = pt.logsumexp(logits, axis=1).sum() + (quadratic[0] * (z.T @ z)).sum()
        pm.Potential(name, total)
