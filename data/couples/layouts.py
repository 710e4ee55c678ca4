"""The two layouts of a survey: a row per person, and a row per couple."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..columns import typed
from ..declared import stacked
from ..errors import InputError, check_choice, check_limit, listed
from ..header import name_key, stem
from ..table import Table
from .people import MOST_PEOPLE, Questionnaire
from .ratings import RatingColumns
from .roster import Roster

Finder = Callable[[Sequence[str]], RatingColumns]


def read_long(
    table: Table, find: Finder, couple: str, sex: str, person: str | None, female_code: object
) -> tuple[Roster, Questionnaire]:
    """A row per person."""
    check_limit("people in the table", len(table), 2 * MOST_PEOPLE)
    ids = [table.find(name) for name in (couple, person) if name is not None]
    columns = find([name for name in table.frame.columns if name not in [*ids, table.find(sex)]])
    female = table.females(sex, female_code)
    table.refuse(np.isnan(female), table.find(sex), "but everyone needs a sex. Fill it in")
    people = table.rows.astype(object)
    if person is not None:
        people = _required_ids(table, person, np.ones(len(table), dtype=bool))
    others = _other_columns(table, columns.all, ids)
    others[table.find(sex)] = np.where(female == 1, "female", "male")
    roster = Roster(others, people, table.ids(couple), female == 1, columns.read(table))
    return roster, columns.questionnaire


def read_wide(
    table: Table,
    find: Finder,
    patterns: tuple[str, str],
    couple: str | None,
    person: str | None,
    one_sided: str | None,
) -> tuple[Roster, Questionnaire]:
    """A row per couple. A column that belongs to neither partner belongs to both."""
    check_choice("one_sided", one_sided, [None, "single"])
    check_limit("rows of couples", len(table), 2 * MOST_PEOPLE)
    sides = _side_columns(table, patterns)
    columns = find(list(sides[0] | sides[1]))
    for side, pattern in zip(sides, patterns, strict=True):
        needed = [*columns.all, *([] if person is None else [name_key(person)])]
        if absent := [pattern.replace("*", name) for name in needed if name not in side]:
            raise InputError(
                f"There is no column {listed(map(repr, absent))}. Each rating is needed for both "
                "partners: add or rename it, or remove the other partner's."
            )
    ratings = np.array([columns.read(table, side) for side in sides])
    present = np.asarray(~np.isnan(ratings).all(axis=(2, 3)))
    _check_sides(table, present, one_sided)
    is_couple = present[0] & present[1]
    couples = table.rows.astype(object)
    if couple is not None:
        couples = _required_ids(table, couple, is_couple)
        repeated = pd.Series(np.where(is_couple, couples, np.array(None))).duplicated().to_numpy()
        table.refuse(repeated & is_couple, table.find(couple), "as an earlier row does. Keep one")
    people = []
    for side, sex, here in zip(sides, "fm", present, strict=True):
        numbered = np.array([f"{row}{sex}" for row in table.rows], dtype=object)
        people.append(_required_ids(table, side[name_key(person)], here) if person else numbered)
    ids = [] if person is None else [name_key(person)]
    others = _both_sides(table, sides, columns.all, couple, ids)
    keep = present.ravel()
    roster = Roster(
        others.loc[keep],
        np.concatenate(people)[keep],
        np.tile(np.where(is_couple, couples, np.array(None)), 2)[keep],
        np.repeat([True, False], len(table))[keep],
        np.concatenate(ratings)[keep],
    )
    return roster, columns.questionnaire


def _side_columns(table: Table, patterns: tuple[str, str]) -> list[dict[str, str]]:
    """For each sex, the column behind each name. `*male` does not take those of `*female`."""
    sides = []
    for option, pattern, other in zip(("female", "male"), patterns, patterns[::-1], strict=True):
        if str(pattern).count("*") != 1 or name_key(pattern) == name_key(other):
            raise InputError(f'{option}= needs a pattern of its own with one *, such as "*_f".')
        found = table.matching(pattern).items()
        side = {
            name: column
            for column, name in found
            if not (len(other) > len(pattern) and stem(column, other))
        }
        if not side:
            raise InputError(
                f"No column matches {option}={pattern!r}. Give the pattern of that partner's "
                "columns or, if the table has a row per person, use Couples.from_long."
            )
        sides.append(side)
    return sides


def _check_sides(table: Table, present: np.ndarray, one_sided: str | None) -> None:
    if (empty := ~present.any(axis=0)).any():
        raise InputError(f"Nobody has any ratings in row {listed(table.rows[empty])}. Remove it.")
    if (alone := ~present.all(axis=0)).any() and one_sided is None:
        raise InputError(
            f"One partner has no ratings in row {listed(table.rows[alone])}. If such a row is a "
            'single person, say one_sided="single". If the partner did not answer, remove the row.'
        )


def _required_ids(table: Table, column: str, needed: np.ndarray) -> np.ndarray:
    ids = table.ids(column)
    table.refuse(pd.isna(ids) & needed, table.find(column), "but an id is needed. Fill it in")
    return ids


def _other_columns(table: Table, taken: Sequence[str], ids: list[str]) -> pd.DataFrame:
    kept = table.frame.loc[:, ~table.frame.columns.isin(list(taken))]
    return typed(replace(table, frame=kept), ids)


def _both_sides(
    table: Table,
    sides: list[dict[str, str]],
    ratings: Sequence[str],
    couple: str | None,
    ids: list[str],
) -> pd.DataFrame:
    """The columns that are not ratings, for the woman of each row and then the man."""
    taken = [column for side in sides for column in side.values()]
    shared = _other_columns(table, taken, [] if couple is None else [couple])
    shared = pd.concat([shared, shared]).assign(sex=np.repeat(["female", "male"], len(table)))
    # Hers and his are typed as one column, so that they share their labels and their order.
    own = {}
    for name in (name for name in sides[0] | sides[1] if name not in ratings):
        parts = [table.column(side[name]) if name in side else None for side in sides]
        empty = next(part for part in parts if part is not None).head(0).reindex(table.rows)
        other = table.column(name) if name in table.frame and name not in taken else empty
        own[name] = stacked([other if part is None else part for part in parts]).array
    frame = pd.DataFrame(own, index=shared.index)
    both = typed(replace(table, frame=frame), ids)
    columns = {name: column.array for name, column in [*shared.items(), *both.items()]}
    return pd.DataFrame(columns, index=shared.index)
