"""Known groups: reading them, and keeping the other columns that could serve as groups."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import cells, declared
from ..columns import as_labels
from ..table import Table

MOST_GROUPS = 500
MOST_OTHERS = 50
NO_GROUP = "missing group"


class Groups(NamedTuple):
    """Each row's group, as a position among the `names`, or -1 where it is missing."""

    positions: np.ndarray
    names: list[str]

    @staticmethod
    def of(table: Table, column: str | None) -> "Groups":
        """A column's groups, in their declared order or else sorted. None gives one, unnamed."""
        if column is None:
            return Groups(np.zeros(len(table), dtype=np.intp), [""])
        positions, names = table.levels(column)
        if declared.has_order(table.column(column)):
            return Groups(positions, names)
        places = np.argsort(np.argsort(np.array(names, dtype=object)))
        return Groups(np.append(places, -1)[positions], sorted(names))

    @property
    def missing(self) -> np.ndarray:
        return self.positions < 0

    def name(self, row: int | np.integer) -> str | None:
        return None if self.positions[row] < 0 else self.names[self.positions[row]]

    def within(self, codes: np.ndarray, outer: tuple[str, ...]) -> "Groups":
        """These groups inside others, of which `codes` give each row's."""
        if not outer:
            return self
        width = len(self.names)
        crossed = np.where(self.missing, np.nan, codes.astype(np.intp) * width + self.positions)
        positions, found = pd.factorize(crossed, sort=True)
        parts = (divmod(int(code), width) for code in found)
        return Groups(positions, [f"{outer[a]}, {self.names[b]}" for a, b in parts])

    def coded(self, *rows: np.ndarray) -> tuple[tuple[str, ...], tuple[Any, ...]]:
        """The groups that some selections of rows hold, and each one's positions among them."""
        parts = [self.positions[selected] for selected in rows]
        codes, present = pd.factorize(np.concatenate(parts), sort=True)
        ends = np.cumsum([len(part) for part in parts])[:-1]
        return tuple(filter(None, (self.names[at] for at in present))), tuple(np.split(codes, ends))


def other_columns(
    table: Table, used: Iterable[str | None], rows: np.ndarray
) -> pd.DataFrame | None:
    """The first of the unused columns that could group rows, at these positions; None if none."""
    taken, found = {table.find(name) for name in used if name is not None}, {}
    for name in table.frame.columns:
        if name not in taken and not table.is_repeated(name) and _could_group(table, name):
            labels = as_labels(table.column(name))
            if len(labels.categories) > 1:
                found[name] = labels[rows]
        if len(found) == MOST_OTHERS:
            break
    return pd.DataFrame(found, index=table.frame.index[rows]) if found else None


def _could_group(table: Table, name: str) -> bool:
    """Whether a column holds labels or whole numbers, with two rows to each on average."""
    column, most = table.column(name), min(MOST_GROUPS, len(table) // 2)
    for part in (column.head(4 * most), column):  # A few rows are enough to rule out most.
        distinct = part.dropna().unique()
        if len(distinct) > most + 1:  # One more may be the spelling of an empty cell.
            return False
    values = [text for text in map(cells.spelling, column.dropna().unique().tolist()) if text]
    if len(values) > most or declared.is_category(column):
        return len(values) <= most
    readings = cells.read_numbers(pd.Index(values, dtype=str))
    numbers = np.fmin(readings.point, readings.comma)[~readings.missing]
    return bool(readings.unreadable.any() or (numbers == np.round(numbers)).all())
