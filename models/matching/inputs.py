"""The data as the graph takes them: sums of powers, and rough estimates that set its scales."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...data.matching import MatedPairs, MatingTrials
from ...data.matching.measured import SEXES
from ...data.matching.moments import Sample
from .algebra import NUMPY
from .layout import Layout
from .likelihood import row_powers
from .prepare import judged
from .specs import is_fixed
from .structure import Structure

Arrays = dict[str, Any]
# A rough estimate of 1 + 2αV is at least this, so that a search starts within α's range.
LEAST_NARROWING = 1.05
ROUGH_GAMMA = ROUGH_SPREAD = 0.4
# The inputs that have no row for each group or unit.
OF_ALL_GROUPS = {"female_weight", "male_weight", "is_negative", "is_relative", "unit_size"}
# A model that lacks one of these holds it at 0.
OF_SOME_RULES = {"alpha", "delta", "slope", "delta_typical", "delta_spread"}


def inputs(layout: Layout, structure: Structure, sample: Sample | None = None) -> Arrays:
    """The graph's data. A `sample` may hold several data sets, as one after another's groups."""
    model, data, sample = layout.model, layout.data, sample or layout.data.sample
    own = layout.units if structure.has_units else 1
    unit = np.arange(len(sample.pairs.count)) // (data.n_groups // own)
    by_group = _by_group(layout, sample)
    by_unit = _by_unit(by_group, unit)
    found = {f"{sex}_weight": weight for sex, weight in zip(SEXES, model.weights, strict=True)}
    found |= {"is_negative": float(getattr(model, "disassortative", False)), "unit": unit}
    found |= {"unit_size": np.float64(data.n_groups // own)}
    found |= shaped(by_group, structure.has_groups, structure)
    found |= shaped(by_unit, structure.has_units, structure)
    if structure.purpose != "likelihood":
        found |= shaped(_overall(by_group), False, structure)
    if structure.has_traits and not layout.is_trials:
        found |= _vines(sample, structure)
    if isinstance(data, MatingTrials):
        found |= _trials(layout, data, structure)
    elif structure.has_classes:
        found |= _classes(layout, data, structure)
    return found


def held(layout: Layout, structure: Structure, data: Arrays) -> Arrays:
    """For each free variable of the graph: NaN where it is free, and its value where it is not."""
    found = {name: np.full(np.shape(data[key]), np.nan) for name, key in _templates(structure)}
    names = {structure.free_name(variable): variable for variable in layout.variables.values()}
    for name in found.keys() & names.keys():
        values = [value if is_fixed(value) else np.nan for value in names[name].given]
        found[name][...] = values if len(values) > 1 else values[0]
    for name in found.keys() & OF_SOME_RULES - names.keys():
        found[name][...] = 0.0
    for sex in SEXES:
        if f"{sex}_sd_spread" in found and not layout.data.groups:
            found[f"{sex}_sd_typical"][...] = data[f"{sex}_pooled_sd"]
            found[f"{sex}_sd_spread"][...] = 1.0
    if structure.has_classes and "single_share" not in layout.variables:
        found["single_weight"][...] = 1.0
    if structure.has_traits and any(len(given) > 1 for _, given in structure.given):
        found |= {
            f"{name}_{trait + 1}": values[..., trait]
            for name, values in found.items()
            for trait in range(layout.traits * (values.shape[-1:] == (layout.traits,)))
        }
    return found


def shaped(arrays: Arrays, has_rows: bool, structure: Structure) -> Arrays:
    """[row, ...] arrays, without the axes that a structure lacks."""
    return {
        name: (x if structure.has_traits else x.reshape(len(x)))[slice(None) if has_rows else 0]
        for name, x in arrays.items()
    }


def stacked_rows(data: MatedPairs) -> tuple[np.ndarray, np.ndarray]:
    """The [unit, trait] female and male of each pair and then each single; NaN for no partner."""
    females, males = data.single_females, data.single_males
    return (
        np.vstack([data.female, females, np.full_like(males, np.nan)]),
        np.vstack([data.male, np.full_like(females, np.nan), males]),
    )


def _templates(structure: Structure) -> Iterator[tuple[str, str]]:
    """Each variable that may be free, and an input of its shape."""
    if structure.is_partial:
        for name in ("alpha", "delta"):
            yield from [(f"{name}_{level}", "rough_alpha") for level in ("typical", "spread")]
            yield f"{name}_score", "origin"
    else:
        yield from [(name, "rough_alpha") for name in ("alpha", structure.offset)]
    if structure.is_trials:
        yield "gamma", "pairs"
        return
    if not structure.is_partial:
        yield "slope", "rough_alpha"
    for sex in SEXES:
        yield structure.mean_name(sex), "class_zeros" if structure.has_classes else "origin"
        yield f"{sex}_sd", "origin"
        if structure.pools_sds(sex):
            yield from [(f"{sex}_sd_{x}", f"{sex}_pooled_sd") for x in ("typical", "spread")]
        if structure.has_traits:
            yield f"{sex}_vine", f"{sex}_rough_vine"
    if structure.has_classes:
        yield from [(f"{kind}_weight", "class_ones") for kind in ("pair", "single")]


def _by_group(layout: Layout, sample: Sample) -> Arrays:
    """Each sex is centred on its own mean, and u on their difference, the `origin`."""
    model, u, traits = layout.model, judged(layout.model, sample.pairs), layout.traits
    pairs = u.count[:, None].astype(float)
    origin, variance, slope, information = np.zeros((4, *u.mean.shape))
    found = {"pairs": pairs[:, 0]}
    for s, (name, sex, singles) in enumerate(zip(SEXES, sample.sexes, sample.singles, strict=True)):
        count, weight = sex.count[:, None], model.weights[s]
        paired = np.broadcast_to(pairs / count * (not layout.is_trials), origin.shape)
        is_default = [model.given(f"{name}_mean", trait) is None for trait in layout.data.traits]
        own = {"count": sex.count * 1.0, "centre": sex.mean, "scatter": sex.scatter}
        own |= {"sample_sd": np.sqrt(sex.squares / count), "paired": paired}
        found |= {f"{name}_{key}": x for key, x in (own | {"pull": paired * is_default}).items()}
        origin += weight * sex.mean
        variance += weight**2 * sex.squares / count
        # The slope of log f is the shift from singles to pairs, over the population's covariance.
        precision = np.linalg.inv(sex.scatter / count[..., None])
        shift = sample.pairs.mean[:, s * traits : (s + 1) * traits] - singles.mean
        evidence = pairs * singles.count[:, None] / count / precision.diagonal(0, 1, 2)
        slope += weight * evidence * NUMPY.apply(precision, shift)
        information += weight**2 * evidence
    mean = np.where(pairs > 0, u.mean, origin)
    total = pairs * (mean - origin)
    return found | {
        "origin": origin,
        "variance": variance,
        "narrowing": np.maximum(pairs / (u.squares / variance + 1), LEAST_NARROWING),
        "u_total": total,
        "u_products": u.scatter + NUMPY.outer(total, mean - origin),
        "u_mean": mean,
        "u_mean_variance": (u.squares + variance) / (pairs + 1) ** 2,
        "slope_estimate": slope / np.maximum(information, 1e-300),
        "slope_information": information,
    }


def _by_unit(by_group: Arrays, unit: np.ndarray) -> Arrays:
    def total(values: np.ndarray) -> np.ndarray:
        return values.reshape(unit[-1] + 1, -1, values.shape[1]).sum(axis=1)

    pairs = by_group["pairs"][:, None]
    count, variance = total(pairs), total(by_group["variance"]) * (unit[-1] + 1) / len(unit)
    alpha = (total(pairs * by_group["narrowing"]) / count - 1) / (2 * variance)
    return {
        "rough_alpha": alpha,
        # Near 0, α's error is about 1/(V·√pairs); far from 0, it is in proportion to α.
        "alpha_scale": 1 / (variance * np.sqrt(count)) + alpha / 2,
        "rough_offset": total(pairs * by_group["u_mean"]) / count,
        "u_sd": np.sqrt(variance),
    }


def _overall(by_group: Arrays) -> Arrays:
    return {
        f"{sex}_pooled_sd": np.sqrt(
            np.average(by_group[f"{sex}_sample_sd"] ** 2, 0, by_group[f"{sex}_count"])
        )[None]
        for sex in SEXES
    }


def _vines(sample: Sample, structure: Structure) -> Arrays:
    """Partial correlations of two traits given all before the first, on a scale of 0 to 1."""
    traits = sample.sexes[0].mean.shape[1]
    first, second = np.triu_indices(traits, 1)
    found = {}
    for name, sex in zip(SEXES, sample.sexes, strict=True):
        factor = np.linalg.cholesky(sex.scatter)
        rest = np.sqrt(np.cumsum(factor[..., ::-1] ** 2, axis=-1)[..., ::-1])
        rough = (1 + factor[:, second, first] / rest[:, second, first]) / 2
        found |= shaped({f"{name}_rough_vine": rough}, structure.has_groups, structure)
    return found


def _trials(layout: Layout, data: MatingTrials, structure: Structure) -> Arrays:
    a, b = layout.model.weights
    u, found = a * data.female + b * data.male, {}
    for name, rows in (("mated", data.mated), ("unmated", ~data.mated)):
        found |= shaped({f"{name}_u": u[rows]}, True, structure)
        found[f"{name}_group"] = data.group[rows].astype(np.int64)
    return found


def _classes(layout: Layout, data: MatedPairs, structure: Structure) -> Arrays:
    """The [unit, power] powers whose coefficients differ among classes."""
    centred = (x - sex.mean for x, sex in zip(stacked_rows(data), data.sample.sexes, strict=True))
    female, male, pair = row_powers(NUMPY, layout.model.weights, *centred)
    kinds = female.constant, male.constant, pair.constant, 1 - pair.constant
    classes = layout.model.classes
    return {
        "class_powers": np.column_stack([*kinds, female.linear, male.linear]),
        "class_ones": np.ones(classes),
    } | shaped({"class_zeros": np.zeros((classes, layout.traits))}, True, structure)
