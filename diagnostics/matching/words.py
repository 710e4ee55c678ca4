"""A fitted rule, in plain words."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...data.errors import listed
from ...data.matching import MatedPairs
from ...inference.matching.derived import scalar_draws
from ...models.matching import Directional, Matching, Preference
from ...models.matching.layout import Layout
from ...models.matching.prepare import is_negative
from ..wording import figure
from .evidence import correlation, parameter_size, spoken


def chosen_sex(model: Preference) -> str:
    return "male" if getattr(model, "chooser", "") == "female" else "female"


def amount(data: Any) -> str:
    """Such as "80 pairs and 90 singles in 3 groups"."""
    if isinstance(data, MatedPairs):
        counts = {"pair": data.sizes[0], "single": sum(data.sizes[1:])}
    else:
        counts = {"trial": len(data.mated), "mating": int(data.mated.sum())}
    text = listed(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in counts.items() if n)
    return text + f" in {len(data.groups):,} groups" * (len(data.groups) > 1)


def description(result: Any, at: int) -> Iterator[str]:
    """What the rule says of one trait, if the preference is real."""
    model, layout, trait = result.model, Layout(result.model, result.data), spoken(result.data, at)
    if model.pooling != "shared":
        yield "Each group has its own preference: see the estimates below."
        return
    scalar, sex = layout.variables[model.offset].scalars[at], chosen_sex(model)
    offset = float(np.median(scalar_draws(result)[scalar.label]))
    if isinstance(model, Directional):
        if offset and math.isfinite(offset):
            yield (
                f"Under the best rule, {sex}s with {'more' if offset > 0 else 'less'} {trait} mate "
                f"more often: the rate doubles with every {np.log(2) / abs(offset):.3g} units."
            )
        return
    if layout.is_blind(scalar):
        yield "Without singles, the best difference between partners cannot be found."
    elif math.isfinite(offset):
        side = "above" if offset > 0 else "below"
        rule, where = "a fixed optimum", f"the {sex}'s {trait} is {offset:.4g}"
        if isinstance(model, Matching):
            rule, where = "matching", f"the female's {trait} is {abs(offset):.3g} {side} the male's"
        best = "least" if is_negative(model) else "most"
        yield f"Under {rule}, mating is {best} likely when {where}."
    alpha = parameter_size(result, at)
    if alpha is not None and alpha.estimate > 0:
        interval = ""
        if not math.isnan(alpha.upper):
            interval = f" (95% interval {_halving(alpha.upper)} to {_halving(alpha.lower)})"
        yield (
            f"If this is preference, the chance of mating halves when {trait} is "
            f"{_halving(alpha.estimate)} away from the best{interval}."
        )


def strongest_allowed(result: Any, at: int) -> Iterator[str]:
    """How strong a preference for one trait could be, though none was found."""
    trait, size = spoken(result.data, at), parameter_size(result, at)
    opening = f"That does not prove indifference to {trait}: the data still allow"
    if size is not None and math.isfinite(size.upper):
        if isinstance(result.model, Directional) or size.upper <= 0:
            yield f"{opening} a strength from {figure(size.lower)} to {figure(size.upper)}."
        else:
            yield (
                f"{opening} a preference as strong as alpha = {figure(size.upper)}, at which the "
                f"chance of mating halves {_halving(size.upper)} away from the best {trait}."
            )
    elif isinstance(result.data, MatedPairs):
        yield f"{opening} a correlation as high as {figure(correlation(result, at).upper)}."


def _halving(alpha: float) -> str:
    """The distance from the best at which the chance of mating is halved."""
    return f"{math.sqrt(math.log(2) / alpha):.3g}" if alpha > 0 else "no limit"
