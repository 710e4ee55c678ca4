"""The models that should be tried before a preference is believed."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from ...data.errors import InputError
from ...data.matching.measured import SEXES
from ...models.matching import Directional, FixedOptimum, Matching, Preference
from ...models.matching.prepare import is_negative, prepare
from ..likelihood_ratio import SEARCH_TOLERANCE, likelihood_ratio
from ..results import Estimate
from ..settings import Run
from .hypotheses import random_mating
from .maximum import maximize

MOST_CLASSES_TRIED = 6
# A rule that trails the best by this much in AIC has no support, and is not worth sampling.
RULED_OUT_AIC = 10.0
# Groups get their own preferences when a test of one for all gives less than this.
VARYING_LEVEL = 0.1


def usual_rivals(
    model: Preference, data: Any, run: Run, search_classes: bool = True
) -> dict[str, Preference]:
    """A model, random mating, and each other rival that its maximum leaves in the running."""
    prepare(model, data)
    null = random_mating(model)
    rivals = [model, null]
    maxima = [maximum(rule, data, run.seed) for rule in (shared(model), *other_rules(model, data))]
    floor = maximum(null, data, run.seed).log_likelihood + SEARCH_TOLERANCE
    limit = min(one.aic for one in maxima) + RULED_OUT_AIC
    rivals += [one.model for one in maxima[1:] if one.aic < limit and one.log_likelihood > floor]
    if isinstance(model, Matching) and not model.disassortative:
        partial = replace(model, pooling="partial")
        if model.pooling == "shared" and applies(partial, data) and _varies(model, data, run.seed):
            rivals.append(partial)
    if search_classes and model.classes == 1:
        rivals += _with_classes(model, data, run.seed)
    named: dict[str, Preference] = {}
    for rival in rivals:
        named.setdefault(name_of(rival, model), rival)
    return named


def other_rules(model: Preference, data: Any) -> list[Preference]:
    """The rules of other kinds that the data allow, with the same groups and classes."""
    structure: dict[str, Any] = {"pooling": model.pooling.replace("partial", "shared")}
    structure["classes"] = model.classes
    delta = getattr(model, "delta", None)
    rules = [Matching(delta=delta, disassortative=way, **structure) for way in (False, True)]
    rules += [rule(sex, **structure) for sex in SEXES for rule in (Directional, FixedOptimum)]
    return [rule for rule in rules if kind_of(rule) != kind_of(model) and applies(rule, data)]


def name_of(model: Preference, first: Preference) -> str:
    """A short name, which tells a rival from the first model."""
    name = "disassortative" if is_negative(model) else "matching"
    if not isinstance(model, Matching):
        rule = "directional" if isinstance(model, Directional) else "fixed optimum"
        name = f"{rule}, {getattr(model, 'chooser', '')}s choose"
    elif model.alpha == 0:
        name = "random"
    name += ", varying by group" * (model.pooling not in ("shared", first.pooling))
    return name + f", {model.classes} classes" * (model.classes != first.classes)


def kind_of(model: Preference) -> tuple[Any, ...]:
    return type(model), model.weights, is_negative(model)


def shared(model: Any, pooling: str = "shared") -> Any:
    """A model that has a maximum: with another pooling, in place of partial pooling."""
    if model.pooling != "partial":
        return model
    return replace(model, pooling=pooling, alpha_spread=None, delta_spread=None)


def applies(model: Preference, data: Any) -> bool:
    try:
        prepare(model, data)
    except InputError:
        return False
    return True


def maximum(model: Preference, data: Any, seed: int) -> Estimate:
    """As `maximize`, but found once: the rivals, the tests and the advice all ask for it."""
    known, key = _maxima(data), (repr(model), seed)
    if key not in known:
        known[key] = maximize(model, data, Run(seed))
    return known[key]


def p_value_of(null: Preference, full: Preference, data: Any, seed: int) -> float | None:
    """The p-value of a model against one that contains it; None if the data allow no test."""
    try:
        return _tested(maximum(null, data, seed), maximum(full, data, seed))
    except InputError:
        return None


@lru_cache(maxsize=8)
def _maxima(data: Any) -> dict[tuple[str, int], Estimate]:
    return {}


@lru_cache(maxsize=64)
def _tested(null: Estimate, full: Estimate) -> float:
    return likelihood_ratio(null, full).p_value


def _varies(model: Preference, data: Any, seed: int) -> bool:
    p_value = p_value_of(model, replace(model, pooling="separate"), data, seed)
    return p_value is not None and p_value < VARYING_LEVEL


def _with_classes(model: Preference, data: Any, seed: int) -> list[Preference]:
    """The model and random mating, with as many classes as BIC asks for; none if that is one."""
    best: list[Preference] = []
    lowest = min(maximum(one, data, seed).bic for one in (shared(model), random_mating(model)))
    for classes in range(2, MOST_CLASSES_TRIED + 1):
        try:
            more = replace(model, classes=classes)
            maxima = [maximum(one, data, seed) for one in (more, random_mating(more))]
        except InputError:  # The model or the data allow no more.
            break
        if min(one.bic for one in maxima) >= lowest:
            break
        best, lowest = [one.model for one in maxima], min(one.bic for one in maxima)
    return best
