"""The posterior as a PyMC model."""

from itertools import combinations
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor

from ...data.matching.measured import SEXES
from .density import bare_likelihood
from .kernel.arrays import CONCENTRATION, OFFSET_SD
from .layout import Layout, Scalar
from .likelihood_op import LogLikelihood
from .prior_forms import shape_of
from .specs import is_fixed

pt: Any = pytensor.tensor  # Its functions have no usable annotations.


def graph(layout: Layout) -> pm.Model:
    """Its variables have the names and units of `summary()`."""
    coords = {
        dim: labels for name in layout.variables for dim, labels in layout.coords(name).items()
    }
    centre, unit = layout.centre, layout.unit
    with pm.Model(coords=coords) as model:
        if layout.is_trials:  # The default priors are relative to the individuals tested.
            mean, sd = pt.as_tensor(centre + layout.mean * unit), pt.as_tensor(layout.sd * unit)
            blocks = {"gamma": _plain(layout, "gamma")[:, 0]}
        else:
            mean, sd = (
                pt.stack([_plain(layout, f"{sex}_{role}") for sex in SEXES], axis=1)
                for role in ("mean", "sd")
            )
            blocks = {"correlation": pt.stack([_correlation(layout, sex) for sex in SEXES], axis=1)}
        if layout.model.classes > 1:
            concentration = np.full(layout.model.classes, CONCENTRATION)
            names = [name for name in ("pair_share", "single_share") if name in layout.variables]
            blocks["share"] = pt.log(
                pt.stack([pm.Dirichlet(n, concentration, dims="latent_class") for n in names])
            )
        alpha, offset = _preference(layout, mean, sd)
        offset = (
            offset * unit if layout.model.offset == "slope" else (offset - layout.origin) / unit
        )
        rules = pt.stack([alpha * unit**2, offset], axis=-1)
        blocks["preference"] = pt.concatenate([rules, np.zeros((2, layout.traits, 2))])
        blocks |= {"mean": (mean - centre) / unit, "sd": sd / unit}
        point = pt.concatenate(
            [
                pt.broadcast_to(blocks.get(k, 0.0), slots.shape).ravel()
                for k, slots in layout.slots.items()
            ]
        )
        outputs: Any = LogLikelihood()(point, bare_likelihood(layout))
        pm.Potential("likelihood", outputs[0] - layout.change_of_units)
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
    stacked = pt.stack(parts, axis=-1)
    pm.Deterministic(name, stacked, dims=list(coords))
    return stacked.reshape((-1, traits))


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
    """The unscaled [group, trait, trait] Cholesky factors of uniformly distributed correlations."""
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
    scaled = factor / pt.sqrt((factor**2).sum(axis=-1, keepdims=True))
    matrix, coords = (scaled[:, None] * scaled[:, :, None]).sum(axis=-1), layout.coords(name)
    first, second = map(list, zip(*combinations(range(traits), 2), strict=True))
    shape = tuple(map(len, coords.values()))
    pm.Deterministic(name, matrix[:, first, second].reshape(shape), dims=list(coords))
    return factor
