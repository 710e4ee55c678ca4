"""The coordinates in which the graph is sampled, and those in which its likelihood is searched.

Each is written forwards, as a parameter's value at z. The engine finds the Jacobians.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...data.matching.measured import SEXES
from ..graph import Tensor, near, pt
from ..priors import Prior
from .builder import Builder, Part
from .inputs import ROUGH_GAMMA, ROUGH_SPREAD
from .populations import Population, Rule, offset_sd, population_means

Coordinate = Callable[[Tensor], Tensor]
# A prior narrower than this many of the sample's SDs holds a mean, so that the data do not move it.
NARROW_PRIOR = 0.1


def coordinates(g: Builder, population: Population, rule: Rule) -> dict[str, Coordinate]:
    """By the name of each free variable."""
    is_search = g.structure.purpose == "likelihood"
    own = _for_search(g, rule) if is_search else _for_sampling(g, population, rule)
    rough, found = _rough(g), {}
    for name, parts in g.parts.items():
        for part in parts:
            is_bounded = part.prior is not None and g.is_transformed(part.variable)
            if name in own and not is_bounded:
                found[part.variable.name] = partial(_of_part, own[name], part)
            elif name in rough:
                found[part.variable.name] = near(part.variable, part.of(pt.as_tensor(rough[name])))
    return found


def _of_part(coordinate: Coordinate, part: Part, z: Tensor) -> Tensor:
    return coordinate(z) if part.trait is None else part.of(coordinate(z[..., None]))


def _rough(g: Builder) -> dict[str, Tensor]:
    """Starts for the variables that keep PyMC's transform."""
    data = g.data
    rough: dict[str, Tensor] = {"gamma": ROUGH_GAMMA, "alpha_spread": ROUGH_SPREAD}
    rough |= {"delta_spread": ROUGH_SPREAD * data["u_sd"], "slope": 0.0}
    for level in ("", "_typical"):
        rough["alpha" + level] = data["rough_alpha"]
        rough[g.structure.offset + level] = data["rough_offset"]
    for sex in SEXES:
        rough[f"{sex}_mean"] = rough[f"{sex}_measured_mean"] = data[f"{sex}_centre"]
        rough[f"{sex}_sd"] = data[f"{sex}_sample_sd"]
        rough[f"{sex}_vine"] = data.get(f"{sex}_rough_vine")
    return rough


def _for_search(g: Builder, rule: Rule) -> dict[str, Coordinate]:
    """Straight lines, so that a maximum can lie on a bound. For its profile, α's is αV."""
    data = g.data
    variance = pt.switch(data["is_relative"], rule.variance, data["u_sd"] ** 2)
    found = {
        "alpha": lambda z: z / variance,
        "delta": lambda z: data["rough_offset"] + data["u_sd"] * z,
        "slope": lambda z: z / data["u_sd"],
        "gamma": lambda z: z,
    }
    for sex in SEXES:
        centre, sd = data[f"{sex}_centre"], data[f"{sex}_sample_sd"]
        found[f"{sex}_measured_mean"] = partial(_line, centre, sd)
    return found


def _for_sampling(g: Builder, population: Population, rule: Rule) -> dict[str, Coordinate]:
    data, structure, level = g.data, g.structure, "_typical" * g.structure.is_partial
    noise = g.total(g.algebra.over_traits(data["pairs"])) ** -0.5 if structure.is_partial else 0
    found = {
        "alpha" + level: partial(_alpha, g, rule),
        structure.offset + level: partial(_offset, g, population, rule, structure.offset + level),
        "slope": lambda z: z / data["u_sd"],
        "alpha_spread": partial(_softplus, noise + ROUGH_SPREAD / 2),
        "delta_spread": partial(_softplus, (noise + ROUGH_SPREAD / 2) * data["u_sd"]),
        "delta_score": partial(_score, g),
    }
    for s, sex in enumerate(SEXES):
        found[f"{sex}_mean"] = found[f"{sex}_measured_mean"] = partial(
            _mean, g, population, rule, s
        )
        if f"{sex}_sd_spread" in g.values:
            found[f"{sex}_sd_spread"] = partial(_softplus, ROUGH_SPREAD / 4)
            found[f"{sex}_sd"] = partial(_group_sd, g, sex)
    return found


def _line(shift: Tensor, scale: Tensor, z: Tensor) -> Tensor:
    return shift + scale * z


def _softplus(scale: Tensor, z: Tensor) -> Tensor:
    """Logarithmic near 0, and straight where the likelihood would make a logarithm steep."""
    return scale * pt.softplus(z)


def _alpha(g: Builder, rule: Rule, z: Tensor) -> Tensor:
    size = _softplus(g.data["alpha_scale"], z)
    return pt.switch(g.data["is_negative"], -size / (1 + 2 * size * rule.variance), size)


def _evidence(g: Builder, alpha: Tensor, spread: Tensor = 0.0) -> tuple[Tensor, Tensor]:
    """What each group says of δ, given α: its precision, and that times its estimate.

    The slope of log f at the pairs' mean u is 2α(δ − u), and singles tell that slope.
    """
    data, information = g.data, g.data["slope_information"]
    gain = 2 * alpha * information
    gain /= 1 + 4 * alpha**2 * information * (data["u_mean_variance"] + spread**2)
    return 2 * alpha * gain, gain * (2 * alpha * data["u_mean"] + data["slope_estimate"])


def _offset(g: Builder, population: Population, rule: Rule, name: str, z: Tensor) -> Tensor:
    """z is δ's standard score given α, or the funnel at small α would trap a sampler."""
    alpha, spread = rule.leading_alpha, g.values.get("delta_spread", 0.0)
    default = offset_sd(g, population, alpha, rule.variance, "paired") ** 2
    is_own, centre, sd = _own_prior(g, name)
    centre = pt.switch(is_own, centre, g.average(g.data["origin"]))
    prior = 1 / pt.switch(is_own, sd**2, default + spread**2)
    precision, weighted = map(g.total, _evidence(g, g.per_cell(alpha), spread))
    return _standardised(prior + precision, prior * centre + weighted, z)


def _score(g: Builder, z: Tensor) -> Tensor:
    """The same for each group's own δ."""
    precision, weighted = _evidence(g, g.values["alpha"])
    spread, typical = g.values["delta_spread"], g.values["delta_typical"]
    return _standardised(1 + spread**2 * precision, spread * (weighted - precision * typical), z)


def _group_sd(g: Builder, sex: str, z: Tensor) -> Tensor:
    """The same for each group's log SD, on which an individual gives one or two units."""
    spread, precision = g.values[f"{sex}_sd_spread"], g.algebra.over_traits(g.data[f"{sex}_count"])
    gap = pt.log(g.data[f"{sex}_sample_sd"] / g.data[f"{sex}_pooled_sd"])
    score = _standardised(1 + spread**2 * precision, spread * precision * gap, z)
    return g.values[f"{sex}_sd_typical"] * pt.exp(spread * score)


def _standardised(precision: Tensor, weighted: Tensor, z: Tensor) -> Tensor:
    return weighted / precision + z / pt.sqrt(precision)


def _mean(g: Builder, population: Population, rule: Rule, s: int, z: Tensor) -> Tensor:
    """A population's mean with the user's prior follows α and δ, as the data would have it."""
    centres, sd = [g.data[f"{sex}_centre"] for sex in SEXES], g.data[f"{SEXES[s]}_sample_sd"]
    is_own, _, width = _own_prior(g, f"{SEXES[s]}_mean")
    if not is_own.any():
        return centres[s] + sd * z
    guess = population_means(g, population._replace(measured=centres), rule, "paired")[s]
    follows = is_own * width**2 / (width**2 + (NARROW_PRIOR * sd) ** 2)
    return centres[s] + follows * (guess - centres[s]) + sd * z


def _own_prior(g: Builder, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each trait: whether the user gave a prior, and roughly its centre and its SD."""
    table = []
    for given in g.structure.given_for(name):
        is_prior = isinstance(given, Prior)
        draws = given.draw(400, np.random.default_rng(0)) if is_prior else [0, 1]
        low, centre, high = np.quantile(draws, [0.16, 0.5, 0.84])
        table.append((is_prior, centre, (high - low) / 2))
    is_own, centre, sd = np.squeeze(np.transpose(table))
    return np.asarray(is_own), np.asarray(centre), np.asarray(sd)
