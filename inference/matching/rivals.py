"""The models that should be tried before a preference is believed."""

from dataclasses import replace
from typing import Any

from ...data.errors import InputError
from ...data.matching import MatedPairs
from ...data.matching.measured import SEXES
from ...models.matching import Directional, FixedOptimum, Matching, Preference
from ...models.matching.prepare import prepare
from ..settings import Run
from .hypotheses import random_mating
from .maximum import maximize

MOST_CLASSES_TRIED = 6
# Latent classes are slow to sample, so past this many values they are fitted only if BIC asks.
ALWAYS_CLASSES = 3_000


def usual_rivals(model: Matching, data: Any, run: Run) -> dict[str, Preference]:
    """A matching model, and each of its rivals that the data allow, by name."""
    prepare(model, data)
    rivals: dict[str, Preference] = {"matching": model, "random": random_mating(model)}
    rivals["disassortative"] = Matching(delta=model.delta, disassortative=True, **_structure(model))
    rivals |= one_sided_rivals(model)
    if model.pooling == "shared":
        rivals["matching, varying by group"] = replace(model, pooling="partial")
    if model.classes == 1 and (classes := _classes(model, data, run)) > 1:
        rivals[f"matching, {classes} classes"] = replace(model, classes=classes)
        rivals[f"random, {classes} classes"] = Matching(alpha=0, classes=classes)
    return {name: rival for name, rival in rivals.items() if _applies(rival, data)}


def one_sided_rivals(model: Preference) -> dict[str, Preference]:
    """The rules in which everyone of one sex wants the same partner, by name."""
    return {
        f"{name}, {sex}s choose": rule(sex, **_structure(model))
        for sex in SEXES
        for name, rule in (("directional", Directional), ("fixed optimum", FixedOptimum))
    }


def _structure(model: Preference) -> dict[str, Any]:
    return {"pooling": model.pooling.replace("partial", "shared"), "classes": model.classes}


def _classes(model: Matching, data: Any, run: Run) -> int:
    """The number of latent classes past which BIC gains no more, and 2 at least for small data."""
    if not _applies(replace(model, classes=2), data):
        return 1
    best, lowest = 1, maximize(model, data, run).bic
    while best < MOST_CLASSES_TRIED and _applies(more := replace(model, classes=best + 1), data):
        bic = maximize(more, data, run).bic
        if bic >= lowest:
            break
        best, lowest = best + 1, bic
    is_small = isinstance(data, MatedPairs) and sum(data.sizes) * len(data.traits) <= ALWAYS_CLASSES
    return max(best, 1 + is_small)


def _applies(model: Preference, data: Any) -> bool:
    try:
        prepare(model, data)
    except InputError:
        return False
    return True
