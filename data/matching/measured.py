"""What pairs and trials share: named traits, measured in both sexes, in known groups."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..arguments import checked
from ..digest import digest
from ..errors import InputError, check_limit, listed, suggest
from ..header import as_names, name_key
from ..summaries import is_summary
from ..table import Table, dropped_rows
from .groups import MOST_GROUPS, Groups
from .moments import Sample

SEXES = ("female", "male")
MOST_TRAITS = 20

# One column's name, or several.
Columns = str | Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class Measured:
    """Females beside males.

    Attributes:
        female: The [pair, trait] measurements of the females.
        male: Those of their partners.
        columns: The names of the female traits, and of the male traits.
        groups: The names of the groups; empty if there are none.
        dropped: The rows that were left out, and why.
        others: The table's other columns that could group its rows, as labels; None if there are
            none. It has a row for each trial or, for pairs, for the females of the pairs, their
            males, the single females and the single males, indexed by the user's row numbers.
    """

    female: np.ndarray
    male: np.ndarray
    columns: tuple[tuple[str, ...], ...]
    groups: tuple[str, ...]
    dropped: pd.DataFrame
    others: pd.DataFrame | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        check_limit("traits", self.female.shape[1], MOST_TRAITS)
        check_limit("groups", len(self.groups), MOST_GROUPS)
        for array in self._arrays():
            array.flags.writeable = False

    @cached_property
    def traits(self) -> tuple[str, ...]:
        """A name for each trait. One that differs between the sexes is "female's / male's"."""
        return tuple(f if f == m else f"{f} / {m}" for f, m in zip(*self.columns, strict=True))

    @property
    def n_groups(self) -> int:
        return max(len(self.groups), 1)

    @cached_property
    def sample(self) -> Sample:
        raise NotImplementedError

    @cached_property
    def rows(self) -> str:
        """A digest. The moments see every value, and a few hundred rows see the order."""
        spaced = [array[:: len(array) // 256 + 1] for array in self._arrays()]
        sexes = self.sample.sexes
        return digest(
            np.concatenate([*spaced, *self.sample.pairs, *sexes[0], *sexes[1]], axis=None)
        )

    def _arrays(self) -> list[np.ndarray]:
        return [self.female, self.male]

    @checked
    def keeping(self, columns: str | Iterable[str]) -> Self:
        """The same data with only these of its `others`."""
        traits = {name_key(name) for names in self.columns for name in names}
        names = [self._other(name) for name in as_names(columns) if name_key(name) not in traits]
        if self.others is None:
            return self
        return replace(self, others=Table(self.others).only(names) if names else None)

    def _other(self, name: str) -> str:
        """The column of `others` that a name means."""
        known = [] if self.others is None else self.others.columns.tolist()
        if self.others is None or name_key(name) not in map(name_key, known):
            raise InputError(
                f"These data keep no column {name!r} that could group rows. Read the table with "
                f"group={name!r}. {suggest(name, known)}".rstrip()
            )
        return Table(self.others).find(name)

    def _split_by(self, column: str, codes: np.ndarray) -> tuple[Table, Groups, Self]:
        """The `others`, their groups within those that `codes` give, and the rest of the data."""
        name = self._other(column)
        assert self.others is not None
        table, rest = Table(self.others), self.keeping(self.others.columns.drop(name))
        return table, Groups.of(table, name).within(codes, self.groups), rest

    def _also_dropped(self, rows: np.ndarray, why: np.ndarray) -> pd.DataFrame:
        """The record of rows left out, with those of these rows that have a reason."""
        more = dropped_rows(rows[why != ""], why[why != ""].tolist()).drop_duplicates("row")
        if "table" in self.dropped:
            return pd.concat([self.dropped, more.assign(table="individuals")], ignore_index=True)
        return pd.concat([self.dropped, more]).sort_values("row", ignore_index=True)

    def within(self, group: int | np.integer) -> str:
        """A phrase that names a group, if there are groups."""
        return f" in group {self.groups[group]!r}" if self.groups else ""

    def check_variation(self) -> None:
        """Refuse traits that do not vary, or that repeat one another."""
        for sex, names, moments in zip(SEXES, self.columns, self.sample.sexes, strict=True):
            constant = moments.squares <= 1e-24 * moments.count[:, None] * moments.mean**2
            for group, trait in np.argwhere(constant):
                raise InputError(
                    f"Column {names[trait]!r} is {moments.mean[group, trait]:g} for every {sex}"
                    f"{self.within(group)}. A trait must vary: check the column."
                )
            if len(names) > 1:
                size = np.sqrt(moments.squares)
                values, vectors = np.linalg.eigh(moments.scatter / size[:, None] / size[..., None])
                for group in np.flatnonzero(values[:, 0] < 1e-9):
                    tied = np.compress(np.abs(vectors[group, :, 0]) > 1e-3, names).tolist()
                    raise InputError(
                        f"Columns {listed(map(repr, tied))} are exact functions of one another in "
                        f"{sex}s{self.within(group)}. Leave one out."
                    )


def trait_columns(female: Columns, male: Columns) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The female and the male columns, which correspond one to one."""
    first, second = as_names(female), as_names(male)
    if not first or len(first) != len(second):
        raise InputError(
            f"Give as many female traits as male ones, and at least one: {len(first)} and "
            f"{len(second)} were given."
        )
    check_limit("traits", len(first), MOST_TRAITS)
    if len(set(zip(first, second, strict=True))) < len(first):
        raise InputError(f"A trait is named twice in {listed(map(repr, first))}. Name it once.")
    return first, second


def unnamed(traits: int) -> tuple[str, ...]:
    """Names for traits that were given none."""
    return tuple(f"trait {n + 1}" for n in range(traits)) if traits > 1 else ("trait",)


def measurements(table: Table, names: Sequence[str]) -> np.ndarray:
    """The [row, trait] values of some columns."""
    columns = [table.numbers(name) for name in names]
    for name, values in zip(names, columns, strict=True):
        why = "the sum or the mean of the rows above. Remove that row or, if it is data, move it up"
        table.refuse(is_summary(values), table.find(name), why)
    return np.column_stack(columns)


def reasons(*faults: tuple[Any, str]) -> np.ndarray:
    """For each row, the first of the reasons that applies to it, or ""."""
    found = np.full(len(faults[0][0]), "", dtype=object)
    for applies, reason in reversed(faults):
        found[applies] = reason
    return found


def left_out(table: Table, why: np.ndarray) -> pd.DataFrame:
    """The record of the rows that have a reason."""
    return dropped_rows(table.rows[why != ""], why[why != ""].tolist())


def nothing_dropped() -> pd.DataFrame:
    """An empty record. Copying one is ten times quicker than making one."""
    return _empty_record().copy(deep=False)


@cache
def _empty_record() -> pd.DataFrame:
    return dropped_rows()
