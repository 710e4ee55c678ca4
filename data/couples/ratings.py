"""The columns of ideals and traits: finding them, and reading them on their scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from typing import Any

import numpy as np

from ..errors import InputError, check_limit, listed
from ..header import name_key, stem
from ..table import Table
from .people import MOST_TRAITS, Questionnaire

# One slip in "ideal_" leaves it more alike than this, and "real_" is less so.
SLIP_SIMILARITY = 0.75


@dataclass(frozen=True)
class RatingColumns:
    """A questionnaire, and for each trait the column in which people rate their partner, if any."""

    questionnaire: Questionnaire
    of_partner: tuple[str | None, ...]

    @property
    def all(self) -> list[str]:
        return [*self.questionnaire.columns, *filter(None, self.of_partner)]

    def read(self, table: Table, names: dict[str, str] | None = None) -> np.ndarray:
        """The [row, kind, trait] ideals, self-ratings and ratings of the partner.

        `names` gives the table's name for each column, where that differs.
        """
        low, high = self.questionnaire.scale
        columns = [*self.questionnaire.columns, *self.of_partner]
        ratings = np.full((len(table), len(columns)), np.nan)
        for position, column in enumerate(columns):
            if column is not None:
                name = names[column] if names else column
                values = ratings[:, position] = table.numbers(name)
                remedy = (
                    f"which is off the scale of {low:g} to {high:g}. If it is a code for a "
                    "missing answer, leave the cell empty; otherwise correct it or scale="
                )
                table.refuse((values < low) | (values > high), name, remedy)
        return ratings.reshape(len(table), 3, -1)


def find_ratings(
    columns: Sequence[str], scale: Any, ideals: str, traits: str, partner_ratings: str | None
) -> RatingColumns:
    """Match each ideal to its trait. A trait with no ideal is just another column."""
    patterns = {"ideals": ideals, "traits": traits}
    if partner_ratings is not None:
        patterns["partner_ratings"] = partner_ratings
    found = {option: _matching(columns, option, patterns) for option in patterns}
    wanted, own, of_partner = found["ideals"], found["traits"], found.get("partner_ratings", {})
    if alone := [trait for trait in wanted if trait not in own]:
        raise InputError(
            f"The ideal in {listed(repr(wanted[trait]) for trait in alone)} has no matching "
            f"trait: there is no column {listed(repr(traits.replace('*', t)) for t in alone)}. "
            "Add or rename the trait, or remove the ideal."
        )
    unused = sorted(set(columns) - {column for kind in found.values() for column in kind.values()})
    _refuse_misspelt(unused, ideals, [trait for trait in own if trait not in wanted])
    if partner_ratings is not None:
        _refuse_misspelt(unused, partner_ratings, [t for t in wanted if t not in of_partner])
    spare = [trait for trait in of_partner if trait not in wanted]
    for trait in (trait for trait in wanted if trait not in of_partner):
        # A trait that partners did not rate is fine. One that is spelt in two ways is not.
        for near in get_close_matches(trait, spare, n=1, cutoff=0.8):
            raise InputError(
                f"The column {of_partner[near]!r} matches no trait. If it rates {trait}, spell it "
                "so; if not, rename it."
            )
    if of_partner and len(spare) == len(of_partner):
        raise InputError(f"No column of partner_ratings={partner_ratings!r} names a trait.")
    check_limit("traits", len(wanted), MOST_TRAITS)
    questionnaire = Questionnaire(
        tuple(wanted), _scale(scale), tuple(wanted.values()), tuple(own[name] for name in wanted)
    )
    return RatingColumns(questionnaire, tuple(map(of_partner.get, wanted)))


def _refuse_misspelt(columns: Sequence[str], pattern: str, traits: Sequence[str]) -> None:
    """Refuse a column such as `idael_humor`, which would leave a trait without that rating."""
    fixed, keys = name_key(pattern).replace("*", ""), list(map(name_key, columns))
    for trait in traits:
        for column, key in zip(columns, keys, strict=True):
            rest = key.replace(trait, "", 1)
            if trait in key and SequenceMatcher(None, rest, fixed).ratio() >= SLIP_SIMILARITY:
                raise InputError(
                    f"The column {column!r} is nearly {pattern.replace('*', trait)!r}, which is "
                    "missing. If it is that rating, spell it so; if not, rename it."
                )


def _matching(columns: Sequence[str], option: str, patterns: dict[str, str]) -> dict[str, str]:
    """The column of each trait. Of two patterns that match a column, the longer has it."""
    pattern = patterns[option]
    if not isinstance(pattern, str) or pattern.count("*") != 1:
        raise InputError(
            f'{option}= is a pattern with one * for the name of the trait, such as "ideal_*", '
            f"not {pattern!r}."
        )
    if list(map(name_key, patterns.values())).count(name_key(pattern)) > 1:
        raise InputError(f"The pattern {pattern!r} is given twice. Each kind of rating needs one.")
    longer = [other for other in patterns.values() if len(str(other)) > len(pattern)]
    found: dict[str, str] = {}
    for column in columns:
        trait = stem(column, pattern)
        if trait and not any(stem(column, other) for other in longer):
            if trait in found:
                raise InputError(f"2 columns are named {found[trait]!r}. Rename all but one.")
            found[trait] = column
    if not found:
        raise InputError(
            f"No column matches {option}={pattern!r}. The columns are "
            f"{listed(map(repr, columns), most=12)}. Give a pattern in which * is the trait."
        )
    return found


def _scale(scale: Any) -> tuple[float, float]:
    try:
        low, high = map(float, scale)
    except (TypeError, ValueError):
        low = high = math.nan
    if isinstance(scale, str) or not -math.inf < low < high < math.inf:
        raise InputError(
            f"scale must be the lowest and the highest possible rating, such as (1, 7), "
            f"not {scale!r}."
        )
    return low, high
