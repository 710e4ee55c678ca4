"""A DataFrame as the headings and cells that a report shows."""

from dataclasses import dataclass
from math import ceil
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from ..inference.text import number
from .headings import HEADINGS, INTERVAL

MOST_ROWS = 400
# Beside the rows' labels. More would not fit across a laptop's screen.
MOST_COLUMNS = 9
MISSING = "–"


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    is_number: bool


@dataclass(frozen=True)
class Grid:
    """A table that fits across a page.

    Attributes:
        labels: The columns that name the rows.
        columns: The rest.
        over: What those are, if each is a level of one thing.
    """

    labels: list[Column]
    columns: list[Column]
    over: str


def grids(table: pd.DataFrame) -> list[Grid]:
    """A table's first rows, in as many parts as its columns need."""
    table, labels = table.head(MOST_ROWS), []
    # An index that only counts rows is left out.
    if not isinstance(table.index, pd.RangeIndex) or table.index.name:
        for level, name in enumerate(table.index.names):
            labels.append(_column(_heading(name or ""), table.index.get_level_values(level)))
    columns = [column for column in _columns(table) if any(column.cells)]
    over = _heading(table.columns.name or "")
    # Rows with no labels could not be followed from one part to the next.
    parts = ceil(len(columns) / (MOST_COLUMNS if labels else max(len(columns), 1)))
    width = ceil(len(columns) / max(parts, 1))
    return [Grid(labels, columns[k * width : (k + 1) * width], over) for k in range(parts)]


def _columns(table: pd.DataFrame) -> list[Column]:
    if table.columns.name:
        return [_column(str(name), values) for name, values in table.items()]
    columns, has_interval = [], {"lower", "upper"} <= set(table.columns)
    for name, values in table.items():
        if has_interval and name == "lower":
            limits = zip(map(_cell, values), map(_cell, table["upper"]), strict=True)
            cells = [MISSING if a == b == MISSING else f"{a} to {b}" for a, b in limits]
            columns.append(Column(INTERVAL, cells, True))
        elif name == "note":
            notes = list(map(_cell, values))
            pairs = zip(notes, ["", *notes], strict=False)
            cells = ["as above" if note and note == last else note for note, last in pairs]
            columns.append(Column("note", cells, False))
        elif not (has_interval and name == "upper"):
            columns.append(_column(_heading(name), values))
    return columns


def _column(heading: str, values: pd.Series | pd.Index) -> Column:
    return Column(heading, list(map(_cell, values)), values.dtype.kind in "iuf")


def _heading(name: Any) -> str:
    return HEADINGS.get(name, str(name))


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value) is True:
        return MISSING
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, Real):
        return number(float(value)).replace("inf", "∞").replace("-", "−")
    return str(value)
