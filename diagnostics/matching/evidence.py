"""Tests of random mating against a rule, and the sizes of what they find."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from ...data.matching import MatedPairs
from ...inference.findings import Finding, Size
from ...inference.matching import membership
from ...inference.matching.derived import scalar_draws
from ...inference.matching.hypotheses import random_mating
from ...inference.matching.rivals import p_value_of, shared
from ...inference.profiles import z_score
from ...inference.results import Estimate
from ...models.matching import Directional, Matching, Preference
from ...models.matching.layout import Layout
from ...models.matching.prepare import is_negative

OF_SEX = {"female", "male", "f", "m", "her", "his", "wife", "husband"}
RESEMBLE = "partners resemble each other in {}"
DIFFER = "partners are less alike in {} than chance would make them"


def is_random(result: Any) -> bool:
    """Whether a result's model holds every preference at 0."""
    model = result.model
    return all(model.given(_strength(model), trait) == 0 for trait in result.data.traits)


def evidence(model: Preference, data: Any, seed: int, trait: str | None = None) -> float | None:
    """The p-value of random mating, or of indifference to one trait. None if there is no test.

    Partial pooling lies between one preference for all groups and one for each, so both are tried.
    """
    found = []
    for pooling in ("shared", "separate")[: 1 + (model.pooling == "partial")]:
        full, name = shared(model, pooling), _strength(model)
        null = random_mating(full)
        if trait is not None and len(data.traits) > 1:
            given = {other: full.given(name, other) for other in data.traits} | {trait: 0}
            null = replace(full, **{name: {k: v for k, v in given.items() if v is not None}})
        if (p_value := p_value_of(null, full, data, seed)) is not None:
            found.append(p_value)
    return min(min(found) * len(found), 1.0) if found else None


def preferences(result: Any) -> list[Finding]:
    """A finding for each trait that a result's rule puts to the test."""
    return preferences_under(result.model, result)


def preferences_under(model: Preference, result: Any) -> list[Finding]:
    """The same for a model that has no maximum, with sizes from the result that stands for it."""
    data, found = result.data, []
    for at, trait in enumerate(data.traits):
        if (p_value := evidence(model, data, result.seed, trait)) is None:
            continue
        size, clause, direction = parameter_size(result, at), "", 0
        if isinstance(data, MatedPairs) and isinstance(model, Matching):
            size, direction = correlation(result, at), -1 if is_negative(model) else 1
            # A preference can also show in who is left single, with no resemblance.
            clause = RESEMBLE if size.lower > 0 else DIFFER if size.upper < 0 else ""
        found.append(
            Finding(
                "preference",
                trait,
                p_value,
                size=size,
                direction=direction,
                label=spoken(data, at),
                clause=clause,
            )
        )
    return found


def spoken(data: Any, trait: int) -> str:
    """A trait's name in a sentence: "size" for female_size and male_size, if that is clear."""

    def common(at: int) -> str:
        hers, his = (re.split(r"[\s_.]+", names[at]) for names in data.columns)
        rest = [[word for word in words if word.lower() not in OF_SEX] for words in (hers, his)]
        is_alike = hers != his and rest[0] == rest[1] != []
        return " ".join(rest[0]) if is_alike else data.traits[at]

    names = list(map(common, range(len(data.traits))))
    return names[trait] if names.count(names[trait]) == 1 else data.traits[trait]


def strata(result: Any) -> list[np.ndarray]:
    """The group, or the likeliest class, of each pair, single female and single male."""
    data = result.data
    if result.model.classes == 1:
        return list(data.codes)
    return np.split(membership(result).to_numpy().argmax(axis=1), np.cumsum(data.sizes)[:2])


def centred(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """[row, feature] values less the mean of their group."""
    sizes = np.maximum(np.bincount(codes), 1)
    return values - np.column_stack([np.bincount(codes, x) / sizes for x in values.T])[codes]


def correlation(result: Any, trait: int) -> Size:
    """The correlation between partners within groups or classes, with Fisher's interval."""
    data, codes = result.data, strata(result)[0]
    both = centred(np.column_stack([data.female[:, trait], data.male[:, trait]]), codes)
    freedom = len(codes) - len(np.unique(codes)) - 2
    with np.errstate(all="ignore"):
        middle = np.arctanh(np.corrcoef(both.T)[0, 1])
    reach = z_score(0.95) / math.sqrt(freedom) if freedom > 0 else math.nan
    within = " within classes" if result.model.classes > 1 else " within groups" * bool(data.groups)
    measure = f"correlation between partners in {spoken(data, trait)}{within}"
    return Size(measure, *np.tanh([middle, middle - reach, middle + reach]).tolist())


def parameter_size(result: Any, trait: int) -> Size | None:
    """The rule's strength for a trait, if all groups share one and the data identify it."""
    name, layout = _strength(result.model), Layout(result.model, result.data)
    if name not in layout.shown or result.model.pooling != "shared":
        return None
    label = layout.shown[name].scalars[trait].label
    draws = scalar_draws(result)[label]
    if np.isnan(draws).any():
        return None
    is_estimate = isinstance(result, Estimate)
    lower, upper = result.interval(label) if is_estimate else np.quantile(draws, [0.025, 0.975])
    measure = f"strength of preference ({name}) for {spoken(result.data, trait)}"
    return Size(measure, float(draws.mean()), float(lower), float(upper))


def _strength(model: Preference) -> str:
    return "slope" if isinstance(model, Directional) else "alpha"
