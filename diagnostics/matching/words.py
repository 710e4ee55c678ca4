"""A fitted rule, in plain words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...data.errors import listed
from ...inference.matching import tolerance
from ...inference.matching.derived import scalar_draws
from ...inference.matching.reported import BLIND
from ...models.matching import Directional, FixedOptimum, Matching, Preference
from ...models.matching.prepare import is_negative

MOST_DESCRIBED = 3


def chosen_sex(model: Preference) -> str:
    return "male" if getattr(model, "chooser", "") == "female" else "female"


def finding(result: Any, traits: str, has_rivals: bool, is_weak: bool) -> str:
    model, opening = result.model, "The data suggest" if is_weak else "The data show"
    if isinstance(model, Matching):
        claim = f"mates {'avoid their like' if is_negative(model) else 'are matched'} by {traits}"
    else:
        aim = "one best value" if isinstance(model, FixedOptimum) else "one end of the range"
        claim = f"{chosen_sex(model)}s are chosen by {traits}, with {aim} preferred"
    if has_rivals:
        return f"{opening} a preference by {traits}, but cannot settle its rule."
    return f"{opening} that {claim}."


def description(result: Any, chosen: list[str]) -> Iterator[str]:
    model, data = result.model, result.data
    draws = scalar_draws(result)
    if len(data.traits) > 1:
        others = [trait for trait in data.traits if trait not in chosen]
        if others:
            yield f"With the rest allowed for, there is no clear preference by {listed(others)}."
    if model.pooling != "shared":
        yield "Each group has its own preference: see the estimates below."
        return
    for trait in (chosen if len(data.traits) > 1 else data.traits)[:MOST_DESCRIBED]:
        end = f"[{trait}]" if len(data.traits) > 1 else ""
        offset, sex = float(np.median(draws[model.offset + end])), chosen_sex(model)
        if isinstance(model, Directional):
            yield (
                f"Under the best rule, {sex}s with {'more' if offset > 0 else 'less'} {trait} mate "
                f"more often: the rate doubles with every {np.log(2) / abs(offset):.3g} units."
            )
            continue
        rule = "matching" if isinstance(model, Matching) else "a fixed optimum"
        best = "least" if is_negative(model) else "most"
        if np.isfinite(offset) and "prior" not in result.notes.get(model.offset + end, ""):
            side = "above" if offset > 0 else "below"
            where = (
                f"the female's {trait} is {abs(offset):.3g} {side} the male's"
                if rule == "matching"
                else f"the {sex}'s {trait} is {offset:.4g}"
            )
            yield f"Under {rule}, mating is {best} likely when {where}."
        if not is_negative(model) and np.median(draws["alpha" + end]) > 0:
            half = tolerance(result, within=0.5).loc[trait]
            upper = f"{half['upper']:.3g}" if np.isfinite(half["upper"]) else "no limit"
            yield (
                f"The chance of mating halves when {trait} is {half['half_width']:.3g} away from "
                f"the best (95% interval {half['lower']:.3g} to {upper})."
            )
    if BLIND in result.unidentified.values():
        yield "Without singles, the best difference between partners cannot be found."
