"""Checking a model against its data."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...data.errors import InputError, check_choice, check_limit
from ...data.matching import MatedPairs, MatingTrials
from ...data.matching.measured import SEXES
from ...data.matching.moments import Moments
from .specs import Directional, OneSided, Preference, is_fixed

MOST_PARAMETERS = 3_000

Data = MatedPairs | MatingTrials


def judged(model: Preference, pairs: Moments) -> Moments:
    """The moments in pairs of u, the quantity that the rule judges."""
    traits, (a, b) = pairs.mean.shape[1] // 2, model.weights
    rows = a * pairs.scatter[:, :traits] + b * pairs.scatter[:, traits:]
    mean = a * pairs.mean[:, :traits] + b * pairs.mean[:, traits:]
    return Moments(pairs.count, mean, a * rows[..., :traits] + b * rows[..., traits:])


def prepare(model: Preference, data: Any) -> None:
    """Refuse a model that these data cannot support."""
    if not isinstance(data, Data):
        raise InputError(
            f"{type(model).__name__} takes MatedPairs or MatingTrials, not {type(data).__name__}."
        )
    traits = len(data.traits)
    check_limit(
        "parameters", max(data.n_groups * (traits + 3), 2 * model.classes) * traits, MOST_PARAMETERS
    )
    for name in model.parameters:
        if isinstance(given := getattr(model, name), Mapping):
            for trait in given:
                check_choice(f"A trait in {name}", trait, data.traits)
    _check_options(model, data)
    _check_sizes(model, data)
    data.check_variation()
    if isinstance(data, MatedPairs):
        _check_pairs(model, data)


def is_negative(model: Preference) -> bool:
    """Whether α is below 0."""
    fixed: list[Any] = list(filter(is_fixed, model.values("alpha")))
    return getattr(model, "disassortative", False) or any(value < 0 for value in fixed)


def _check_options(model: Preference, data: Data) -> None:
    if model.pooling != "shared" and len(data.groups) < 1 + (model.pooling == "partial"):
        raise InputError(
            f'pooling="{model.pooling}" needs several groups. Read the data with group=.'
        )
    if model.classes > 1 and data.groups:
        raise InputError(
            "Latent classes (classes=) cannot be combined with known groups (group=). Fit each "
            "group on its own, or leave out one of the two."
        )
    if is_negative(model) and (len(data.traits) > 1 or model.pooling == "partial"):
        raise InputError("Disassortative mating takes one trait, and no partial pooling.")
    if isinstance(data, MatedPairs):
        if getattr(model, "gamma", None) is not None:
            raise InputError("gamma= needs MatingTrials: it cancels from the likelihood of pairs.")
        return
    refused = {
        "Directional choice, which gives no probability,": isinstance(model, Directional),
        "Disassortative mating, which gives no probability,": is_negative(model),
        "classes=": model.classes > 1,
        "A population's mean or SD": any(
            value is not None
            for value in model.values("female_mean", "male_mean", "female_sd", "male_sd")
        ),
    }
    for option, is_given in refused.items():
        if is_given:
            raise InputError(f"{option} cannot be used with MatingTrials.")


def _check_sizes(model: Preference, data: Data) -> None:
    traits, sample = len(data.traits), data.sample
    least, is_separate = 2 * traits + 3 * model.classes, model.pooling == "separate"
    noun = "pairs" if isinstance(data, MatedPairs) else "matings"
    for group, count in enumerate(
        sample.pairs.count if is_separate else [sample.pairs.count.sum()]
    ):
        if count < least:
            where = data.within(group) if is_separate else ""
            lost = f" ({len(data.dropped):,} rows were left out)" if len(data.dropped) else ""
            remedy = 'Use pooling="partial"' if is_separate else "Add data"
            raise InputError(
                f"Too few {noun}: {count}{where}{lost}, and this model needs at least {least}. "
                f"{remedy}, or use fewer traits or classes."
            )
    for sex, moments in zip(SEXES, sample.sexes, strict=True):
        for group in np.flatnonzero(moments.count < traits + 2):
            raise InputError(
                f"Too few {sex}s: {moments.count[group]}{data.within(group)}, and each group needs "
                f"at least {traits + 2}. Merge it with another, or leave it out."
            )
    if isinstance(data, MatingTrials) and data.mated.all():
        raise InputError("Every trial ended in mating. Include those that did not.")


def _check_pairs(model: Preference, data: MatedPairs) -> None:
    sample, is_separate = data.sample, model.pooling == "separate"
    if isinstance(model, OneSided):
        chosen = 1 - SEXES.index(model.chooser)
        singles = sample.singles[chosen].count
        for group in np.flatnonzero((singles if is_separate else singles.sum(keepdims=True)) == 0):
            raise InputError(
                f"{model!r} needs single {SEXES[chosen]}s, and there are none"
                f"{data.within(group) if is_separate else ''}. Without them, the {SEXES[chosen]}s "
                "that were chosen cannot be told from those on offer."
            )
    share = judged(model, sample.pairs).squares / (
        sample.sexes[0].squares + sample.sexes[1].squares
    )
    for _, trait in np.argwhere(
        (share if is_separate else share.sum(axis=0, keepdims=True)) < 1e-12
    ):
        raise InputError(
            f"What {type(model).__name__} judges of {data.traits[trait]!r} is the same in every "
            "pair, so the preference would be infinite. Check that no column is a copy of another."
        )
