"""From the tables that field studies keep to the fields of `MatedPairs`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_choice, listed
from ..table import Table, as_text
from .groups import NO_GROUP, Groups, other_columns
from .measured import SEXES, left_out, measurements, reasons

Names = tuple[tuple[str, ...], tuple[str, ...]]
MISSING = "missing measurement"
PARTNER = "partner left out"


@dataclass(frozen=True)
class Individuals:
    """A table with a row for each individual. `why` is the reason a row cannot be used, or ""."""

    table: Table
    columns: Names
    is_female: np.ndarray
    values: np.ndarray
    groups: Groups
    why: np.ndarray
    used: tuple[str | None, ...]

    @staticmethod
    def of(
        table: Table, columns: Names, sex: str, group: str | None, code: object
    ) -> "Individuals":
        is_female, groups = table.females(sex, code), Groups.of(table, group)
        values = measurements(table, columns[0])
        if columns[0] != columns[1]:
            values = np.where(is_female[:, None] == 1, values, measurements(table, columns[1]))
        why = reasons(
            (np.isnan(is_female), "missing sex"),
            (np.isnan(values).any(axis=1), MISSING),
            (groups.missing, NO_GROUP),
        )
        used = (*columns[0], *columns[1], sex, group)
        return Individuals(table, columns, is_female, values, groups, why, used)

    def fields(
        self, pairs: np.ndarray, pair_ids: np.ndarray, single: np.ndarray, ids: np.ndarray, key: str
    ) -> dict[str, Any]:
        """The fields for the [pair, sex] rows of the pairs, and a mask of the singles.

        `key` is the column of ids by which the pairs were found.
        """
        check_partners(self.table, self.groups, pairs, pair_ids, "leave out group=")
        singles = [single & (self.why == "") & (self.is_female == sex) for sex in (1, 0)]
        groups, codes = self.groups.coded(pairs[:, 0], *singles)
        rows = np.concatenate([*pairs.T, *map(np.flatnonzero, singles)])
        return {
            "female": self.values[pairs[:, 0]],
            "male": self.values[pairs[:, 1]],
            "single_females": self.values[singles[0]],
            "single_males": self.values[singles[1]],
            "columns": self.columns,
            "groups": groups,
            "codes": codes,
            "ids": (pair_ids, ids[singles[0]], ids[singles[1]]),
            "others": other_columns(self.table, [*self.used, key], rows),
        }


def check_partners(
    table: Table, groups: Groups, pairs: np.ndarray, ids: np.ndarray, remedy: str
) -> None:
    """Refuse partners, given as [pair, sex] rows, who are in different groups."""
    hers, his = groups.positions[pairs.T]
    for index in np.flatnonzero((hers != his) & (hers >= 0) & (his >= 0)):
        rows = pairs[index]
        raise InputError(
            f"Pair {ids[index]} joins the groups {listed(repr(groups.name(row)) for row in rows)} "
            f"({listed(map(table.where, rows))}). Give partners one group, or {remedy}."
        )


def long(
    table: Table, columns: Names, sex: str, pair: str, group: str | None, code: object
) -> dict[str, Any]:
    """A row for each individual, and an id that partners share."""
    everyone = Individuals.of(table, columns, sex, group, code)
    ids = table.ids(pair)
    paired = np.flatnonzero(pd.notna(ids))
    keys, names = pd.factorize(ids[paired])
    if group is not None and np.bincount(keys, minlength=1).max() > 2:
        # Nests are often numbered afresh at each site.
        sited = [f"{ids[row]} ({everyone.groups.name(row)})" for row in paired]
        keys, names = pd.factorize(np.array(sited, dtype=object))
    size = np.bincount(keys)
    females, males = (np.bincount(keys, everyone.is_female[paired] == s) for s in (1, 0))
    malformed = np.flatnonzero((size != 2) | (females > 1) | (males > 1))
    for key in malformed:
        fault = "one member" if size[key] == 1 else f"{size[key]:,} members"
        fault = fault if size[key] != 2 else f"two {'females' if females[key] else 'males'}"
        others = f" Check also {listed(names[malformed[1:]])}." if len(malformed) > 1 else ""
        raise InputError(
            f"In column {pair!r}, pair {names[key]} has {fault} "
            f"({listed(map(table.where, paired[keys == key]), most=4)}). A pair is one female and "
            "one male. Leave the cell empty for a single, and give an unmeasured partner a row "
            f"with no measurement.{others}"
        )
    pairs = paired[np.lexsort((-everyone.is_female[paired], keys))].reshape(-1, 2)
    whole = (everyone.why[pairs] == "").all(axis=1)
    why, bereft = everyone.why.copy(), pairs[~whole].ravel()
    why[bereft[why[bereft] == ""]] = PARTNER
    fields = everyone.fields(pairs[whole], np.asarray(names)[whole], pd.isna(ids), table.rows, pair)
    return fields | {"dropped": left_out(table, why)}


def wide(table: Table, columns: Names, group: str | None, one_sided: str | None) -> dict[str, Any]:
    """A row for each pair."""
    check_choice("one_sided", one_sided, [None, "single", "missing"])
    for name in set(map(table.find, columns[0])) & set(map(table.find, columns[1])):
        raise InputError(f"Column {name!r} is given for both sexes. Name one column for each.")
    female, male = (measurements(table, names) for names in columns)
    labels = Groups.of(table, group)
    absent = np.column_stack([np.isnan(side).all(axis=1) for side in (female, male)])
    alone = absent.sum(axis=1) == 1
    if one_sided is None and alone.any():
        first = int(alone.argmax())
        raise InputError(
            f"Column {columns[int(absent[first, 1])][0]!r}, {table.where(first)}, is empty, and "
            f'{alone.sum():,} of the rows have only one sex. Say one_sided="single" if these are '
            'unpaired, or one_sided="missing" if the partner was not measured.'
        )
    gaps = np.column_stack([np.isnan(side).any(axis=1) for side in (female, male)])
    excused = absent & alone[:, None] & (one_sided == "single")
    why = reasons(((gaps & ~excused).any(axis=1), MISSING), (labels.missing, NO_GROUP))
    kinds = [(why == "") & kind for kind in (~alone, absent[:, 1], absent[:, 0])]
    groups, codes = labels.coded(*kinds)
    rows = np.concatenate([np.flatnonzero(kind) for kind in (kinds[0], *kinds)])
    return {
        "female": female[kinds[0]],
        "male": male[kinds[0]],
        "single_females": female[kinds[1]],
        "single_males": male[kinds[2]],
        "columns": columns,
        "groups": groups,
        "codes": codes,
        "ids": tuple(table.rows[kind] for kind in kinds),
        "dropped": left_out(table, why),
        "others": other_columns(table, [*columns[0], *columns[1], group], rows),
    }


def register(
    everyone: Individuals, id: str, listing: Table, partners: Sequence[str], repeats: str | None
) -> dict[str, Any]:
    """A row for each individual, and a list of pairs. Pairs are numbered from 1, as listed."""
    check_choice("repeats", repeats, [None, "keep", "first"])
    table, ids = everyone.table, everyone.table.ids(id)
    table.refuse(pd.isna(ids), table.find(id), "but every individual needs an id. Fill it in")
    index = as_text(ids)
    remedy = "as an earlier row does. Keep one row for each individual"
    table.refuse(np.asarray(index.duplicated()), table.find(id), remedy)
    named = np.column_stack([_find(index, listing, name) for name in partners])
    _check_sexes(everyone, named, listing, partners)
    usable = ((named >= 0) & (everyone.why[named] == "")).all(axis=1)
    kept = _without_repeats(named, usable, repeats, ids)
    single = ~np.isin(np.arange(len(ids)), named)
    why = everyone.why.copy()
    why[(why == "") & ~single & ~np.isin(np.arange(len(ids)), named[kept])] = "pair left out"
    lost = reasons((~usable, "a partner is not measured"), (~kept, "a partner was paired before"))
    records = (
        left_out(table, why).assign(table="individuals"),
        left_out(listing, lost).assign(table="pairs"),
    )
    fields = everyone.fields(named[kept], np.flatnonzero(kept) + 1, single, ids, id)
    return fields | {"dropped": pd.concat(records, ignore_index=True)}


def _find(index: pd.Index, listing: Table, column: str) -> np.ndarray:
    """Each listed id's row in the register, or -1."""
    ids = as_text(listing.ids(column))
    rows = index.get_indexer(ids)
    # Such an individual would lose its pair and be counted as a single.
    loose = [names.str.casefold().str.lstrip("0") for names in (ids, index)]
    remedy = "which the register has with other letter case or leading zeros. Make them agree"
    listing.refuse((rows < 0) & loose[0].isin(loose[1]), listing.find(column), remedy)
    if (rows < 0).all():
        listing.refuse(rows < 0, listing.find(column), "which is no id in the register. Check it")
    return rows


def _check_sexes(
    everyone: Individuals, named: np.ndarray, listing: Table, partners: Sequence[str]
) -> None:
    wrong = (named >= 0) & (everyone.is_female[named] == [0, 1])
    pairs = np.flatnonzero(wrong.any(axis=1))
    if len(pairs):
        side = int(wrong[pairs[0]].argmax())
        raise InputError(
            f"The two tables disagree on someone's sex in pairs {listed(pairs + 1, most=20)}, "
            f"counting from the first listed. For example, column {partners[side]!r}, "
            f"{listing.where(pairs[0])}, names an individual whom the register "
            f"({everyone.table.where(named[pairs[0], side])}) has as {SEXES[1 - side]}. Correct "
            "one table, or remove those pairs."
        )


def _without_repeats(
    named: np.ndarray, usable: np.ndarray, repeats: str | None, ids: np.ndarray
) -> np.ndarray:
    repeated = np.flatnonzero(np.bincount(named[usable].ravel()) > 1)
    if repeats is None and len(repeated):
        raise InputError(
            f"Some individuals are in several pairs ({listed(ids[repeated], 3)}). "
            'Say repeats="keep" to count every pair as independent, or repeats="first" to keep '
            "each individual's first."
        )
    kept, seen = usable.copy(), set[int]()
    for index in np.flatnonzero(usable & (repeats == "first")):
        kept[index] = seen.isdisjoint(named[index].tolist())
        if kept[index]:
            seen.update(named[index].tolist())
    return kept
