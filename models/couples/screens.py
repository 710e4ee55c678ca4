"""Screens, which decide who may meet before a rule chooses."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...data.errors import InputError, check_choice
from ...data.screening import ChoiceLog
from ..formula import Formula
from ..spec import Spec
from .ranges import Range, checked_by_trait

SEXES = ("female", "male")


@dataclass(frozen=True, repr=False)
class DealBreakers(Spec):
    """Cutoffs on traits, in points of the rating scale. A missing rating breaks no deal.

    Attributes:
        at_least: The lowest acceptable rating, by trait.
        at_most: The highest.
        within: The furthest that a trait may lie from the judge's own ideal.

    Examples:
        `GaleShapley(screen=DealBreakers(at_least={"kindness": 5}, within={"age": 2}))`
    """

    at_least: Mapping[str, float] = field(default_factory=dict)
    at_most: Mapping[str, float] = field(default_factory=dict)
    within: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, low in (("at_least", -math.inf), ("at_most", -math.inf), ("within", 0)):
            object.__setattr__(self, name, checked_by_trait(name, getattr(self, name), Range(low)))
        if not (self.at_least or self.at_most or self.within):
            raise InputError('Give DealBreakers a cutoff, such as at_least={"kindness": 5}.')


@dataclass(frozen=True, repr=False)
class Encounters(Spec):
    """Each person meets only some of the other sex, at random.

    Attributes:
        count: How many each meets. Where one sex is more numerous, its members meet fewer.
    """

    count: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", Range(1, whole=True).checked("count", self.count))


def screens_of(screen: Any, sexes: tuple[str, ...] = SEXES) -> list[tuple[Any, tuple[str, ...]]]:
    """Each screen in a rule's `screen=`, with the sexes that judge by it."""
    if screen is None:
        return []
    # A log's `passes` counts outcomes, and is no screen.
    is_fitted = hasattr(screen, "passes") and not isinstance(screen, ChoiceLog)
    if isinstance(screen, DealBreakers | Encounters) or is_fitted:
        return [(screen, sexes)]
    if isinstance(screen, list | tuple):
        return [part for item in screen for part in screens_of(item, sexes)]
    if isinstance(screen, Mapping):
        for sex in screen:
            check_choice("A key of screen", sex, sexes)
        return [part for sex, item in screen.items() for part in screens_of(item, (sex,))]
    raise InputError(
        "screen must be DealBreakers(...), Encounters(...), a fitted Screening model's "
        f"fit.screen(...), or a list of them, not a {type(screen).__name__}."
    )


def names_read(screen: Any) -> set[str]:
    """The names by which the fitted screens in a rule's `screen=` may refer to people's columns."""
    fitted = [getattr(part, "columns", {}) for part, _ in screens_of(screen)]
    sources = [source for columns in fitted for source in columns.values()]
    names = [name for source in sources for name in (source, *names_in(f"I({source})")[1:])]
    return {name.partition(".")[2] for name in names}


def names_in(text: str) -> list[str]:
    """The names in a text that is either one column's whole name, or terms of a formula."""
    try:
        return [text, *Formula(f"~ {text}").columns]
    except InputError:
        return [text]
