"""What each miss of a model means, and the changes that may mend it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from typing import Any

import numpy as np

from ...data.errors import InputError
from ...data.matching import MatedPairs
from ...inference.matching.rivals import applies, maximum, other_rules, shared
from ...models.matching import Directional, FixedOptimum, Matching, Preference
from ...models.matching.prepare import prepare
from ..advice import Advice, differences

# A logarithm is advised if it leaves at most this share of the skew.
MOST_SKEW_LEFT = 0.5
ARRAYS = (("female", "single_females"), ("male", "single_males"))
RULES = {"matching": Matching, "directional": Directional, "fixed_optimum": FixedOptimum}


class Fault(Enum):
    """A way in which the data can depart from a model, and what it means."""

    HIDDEN = "The sample may mix subpopulations that mate among themselves."
    SINGLES = (
        "Paired and single individuals differ in a way that this rule does not explain. The "
        "singles may be of another age, place or season."
    )
    PARTNERS = "Partners are more alike, or less, than this model allows."
    OFFSET = "The model misses how partners differ."
    SKEW = "The trait is skewed, and the model takes it to be normal."
    VARYING = "The groups differ in preference."
    SIZE = "Mating depends on the traits in a way that this rule misses."


def remedies(fault: Fault, result: Any, trait: int = 0) -> tuple[Advice, ...]:
    """What to try. Whether the data accept it is found later."""
    model, data = result.model, result.data
    if getattr(result, "is_changed", False) or getattr(result, "kind", None) == "prior":
        return ()
    with suppress(InputError):  # Where the model cannot take the change.
        if fault is Fault.HIDDEN:
            more = replace(model, classes=model.classes + 1)
            return (Advice("To look for subpopulations", more),)
        if fault is Fault.VARYING:
            varying = replace(model, pooling="partial" if type(model) is Matching else "separate")
            return (Advice("To let the groups differ", varying),)
        if fault is Fault.SKEW:
            columns = tuple(dict.fromkeys(names[trait] for names in data.columns))
            before, after = (_skew(x, trait) for x in (data, with_logarithms(data, columns)))
            is_cure = after <= MOST_SKEW_LEFT * before
            return (Advice("To lessen the skew", logarithms=columns),) * is_cure
        return _better_rule(result)
    return ()


def admit(model: Preference, data: Any) -> None:
    prepare(model, data)


def reread(data: Any, group: str) -> Any:
    return data.regrouped(group)


def with_logarithms(data: Any, columns: Sequence[str]) -> Any:
    """The same data, with some columns replaced by their logarithms."""
    changed = {}
    for names, arrays in zip(data.columns, ARRAYS, strict=True):
        chosen = np.isin(names, columns)
        for name in arrays[: 1 + isinstance(data, MatedPairs)]:
            changed[name] = values = getattr(data, name).copy()
            if (values[:, chosen] <= 0).any():
                raise InputError("Only values above 0 have a logarithm.")
            values[:, chosen] = np.log(values[:, chosen])
    return replace(data, **changed)


def command_options(model: Preference, base: Preference) -> dict[str, Any] | None:
    """The options of `matechoice pairs` that turn one model into another."""
    changes = differences(model, base)
    if base.values("alpha") == [0]:  # The command always fits random mating beside its rule.
        changes.pop("alpha", None)
    if type(model) is not type(base) and getattr(base, "delta", None) is not None:
        return None  # No option takes --delta back.
    if type(model) is not type(base) or "disassortative" in changes or not changes:
        changes.pop("disassortative", None)
        [rule] = (name for name, rule in RULES.items() if rule is type(model))
        changes["rule"] = "disassortative" if getattr(model, "disassortative", False) else rule
    return changes if changes.keys() <= {"rule", "chooser", "pooling", "classes"} else None


def _better_rule(result: Any) -> tuple[Advice, ...]:
    """The rule with the best maximum, if that is better than the result's own."""
    model, data = shared(result.model), result.data
    rules = [model, *other_rules(model, data)]
    if applies(free := type(model)(**_structure(model)), data):
        rules.append(free)
    best = min(rules, key=lambda rule: maximum(rule, data, result.seed).aic)
    return (Advice("For a rule that fits better", best),) * (best is not model)


def _structure(model: Preference) -> dict[str, Any]:
    kept = ("chooser", "pooling", "classes", "disassortative")
    return {name: getattr(model, name) for name in kept if hasattr(model, name)}


def _skew(data: MatedPairs, trait: int) -> float:
    """The larger of the two sexes' skews, whatever its sign."""
    sexes = [np.concatenate([getattr(data, name)[:, trait] for name in sex]) for sex in ARRAYS]
    return max(abs(float((((x - x.mean()) / x.std()) ** 3).mean())) for x in sexes)
