"""The one table reader: any file or frame, with its columns read as what they should hold."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, is_string_dtype

from . import cells
from .errors import InputError, check_choice, listed, suggest
from .files import Cells, read_file
from .frames import as_frame, refuse_summary_rows, tidy
from .header import name_key, stem

# A path, a pandas or Polars frame, or a dict of columns.
Source = Any


@dataclass(frozen=True, eq=False)
class Table:
    """Raw cells, indexed by the row numbers that the user sees.

    Attributes:
        frame: The cells.
        decimal: The decimal mark, if the user stated it.
        labelled: For SPSS and Stata files, the cells with codes replaced by their labels.
        separator: The separator, if the table came from a text file.
    """

    frame: pd.DataFrame
    decimal: str | None = None
    labelled: pd.DataFrame | None = None
    separator: str | None = None
    is_file: bool = False
    _last_read: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def rows(self) -> np.ndarray:
        """The number of each row, as the user sees it."""
        return self.frame.index.to_numpy()

    @property
    def file_rows(self) -> np.ndarray | None:
        """The `rows` of a table that was read from a file, for `as_positions`. A frame has none."""
        return self.rows if self.is_file else None

    def where(self, position: int | np.integer) -> str:
        """Name a row for a message."""
        return f"row {self.frame.index[int(position)]}"

    def find(self, name: str) -> str:
        """The column that `name` means, whatever its letter case and spacing."""
        names = list(self.frame.columns)
        found = [column for column in names if column.strip() == name] or [
            column for column in names if name_key(column) == name_key(name)
        ]
        if not found:
            raise InputError(f"There is no column {name!r}. {suggest(name, names)}")
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name!r}. Rename all but one.")
        return found[0]

    def only(self, names: Iterable[str]) -> pd.DataFrame:
        """The columns that these names mean, in the table's order."""
        return self.frame.loc[:, self.frame.columns.isin(list(map(self.find, names)))]

    def matching(self, pattern: str) -> dict[str, str]:
        """The columns that match a pattern such as `ideal_*`, and what the star stands for."""
        stems = {column: stem(column, pattern) for column in self.frame.columns}
        found = {column: text for column, text in stems.items() if text is not None}
        for column in found:
            self.find(name_key(column))  # Refuses two columns of one name.
        return found

    def numbers(self, name: str) -> np.ndarray:
        """A column as finite floats, with NaN where a cell is empty."""
        name = self.find(name)
        values = self._parse(name)
        self.refuse(np.isinf(values), name, "which is infinite. Correct it, or leave it empty")
        return values

    def labels(self, name: str) -> np.ndarray:
        """A column as text, with None where a cell is empty. "Oak " and "oak" are one label."""
        source = self.frame if self.labelled is None else self.labelled
        codes, spellings = _spellings(source.loc[:, self.find(name)])
        counts = np.bincount(codes, minlength=len(spellings))
        return np.array(cells.merge_case(spellings, counts), dtype=object)[codes]

    def ids(self, name: str) -> np.ndarray:
        """A column of ids, with None where a cell is empty.

        Letter case and leading zeros count. Whole numbers are ints, unless a frame holds them
        as text, so compare ids from two tables as `str`.
        """
        column = self.frame.loc[:, self.find(name)]
        codes, spellings = _spellings(column)
        whole = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0+)?")
        matches = [whole.fullmatch(text) for text in spellings if text is not None]
        given_as_text = self.separator is None and is_string_dtype(column.dropna())
        if given_as_text or not all(matches):
            return np.array(spellings, dtype=object)[codes]
        numbers = iter(int(match[1]) for match in matches if match)
        return np.array([text and next(numbers) for text in spellings], dtype=object)[codes]

    def females(self, name: str, female_code: object = None) -> np.ndarray:
        """A column of sexes: 1 for female, 0 for male, NaN where a cell is empty."""
        name = self.find(name)
        words = pd.Series(self.labels(name)).map(_word, na_action="ignore")
        females, males = cells.FEMALE, cells.MALE
        if female_code is not None:
            code = _word(cells.spelling(female_code) or "")
            if self.labelled is not None and not (words == code).any():
                return Table(self.frame).females(name, female_code)
            if not (words == code).any():
                raise InputError(
                    f"No row of column {name!r} holds female_code={female_code!r}. "
                    f"{suggest(female_code, words.dropna().unique())}"
                )
            others = words.loc[words != code].value_counts()
            females, males = {code}, set(others.index[:1])
            remedy = f"but the codes in use are {listed(map(repr, [code, *males]))}. Correct it"
        else:
            remedy = (
                "which does not say female or male. Correct it or, if the column holds codes, "
                "say which is female with female_code="
            )
        is_female = words.isin(females).to_numpy()
        known = words.notna().to_numpy()
        self.refuse(known & ~is_female & ~words.isin(males).to_numpy(), name, remedy)
        return np.where(known, is_female, np.nan)

    def binary(self, name: str) -> np.ndarray:
        """A column of 0/1, true/false or yes/no: 1, 0, or NaN where a cell is empty."""
        name = self.find(name)
        codes, spellings = _spellings(self.frame.loc[:, name])
        meanings = {None: np.nan, "1": 1.0, "0": 0.0}
        meanings |= dict.fromkeys(cells.YES, 1.0) | dict.fromkeys(cells.NO, 0.0)
        values = np.array([meanings.get(text and _word(text), -1.0) for text in spellings])[codes]
        if (values < 0).any() and self.labelled is not None:
            return Table(self.labelled).binary(name)
        seen = listed(sorted({text for text in spellings if text is not None}))
        remedy = f"but an outcome must be 0/1, true/false or yes/no. Its values are {seen}"
        self.refuse(values < 0, name, f"{remedy}: recode them")
        return values

    def typed(self, ids: Iterable[str] = ()) -> pd.DataFrame:
        """Every column as numbers if it holds nothing else, and otherwise as labels."""
        id_columns = set(map(self.find, ids))
        columns = {}
        for name in self.frame.columns:
            if name in id_columns:
                columns[name] = self.ids(name)
            elif name != name.strip() or f"{name} " in self.frame.columns:
                columns[name] = self.frame[name].astype(str)  # A repeated name, never to be found.
            else:
                columns[name] = self._typed(name)
        return pd.DataFrame(columns, index=self.frame.index)

    def refuse(self, bad: np.ndarray, name: str, why: str) -> None:
        """Raise an error that names the first `bad` cell of a column, if there is one."""
        if not bad.any():
            return
        position, others = int(bad.argmax()), int(bad.sum()) - 1
        cell = str(self.frame[name].iloc[position]).strip()
        more = f" ({others:,} more {'row' if others == 1 else 'rows'} too)" if others else ""
        raise InputError(f"Column {name!r}, {self.where(position)}{more}, holds {cell!r}, {why}.")

    def share_numeric(self, name: str) -> float:
        """The share of a column's filled cells that read as numbers."""
        name = self.find(name)
        if is_numeric_dtype(self.frame[name]):
            return 1.0
        codes, _, readings = self._readings(name)
        codes = codes[codes >= 0]
        filled = int((~readings.missing[codes]).sum())
        return 1 - int(readings.unreadable[codes].sum()) / max(filled, 1)

    def _typed(self, name: str) -> np.ndarray:
        is_category = self.labelled is not None and is_string_dtype(
            self.labelled[name].dropna().astype(object)
        )
        return (
            self.labels(name) if is_category or self.share_numeric(name) < 1 else self._parse(name)
        )

    def _readings(self, name: str) -> tuple[np.ndarray, pd.Index, cells.Readings]:
        """Each row's code, the distinct cells, and their readings. The last column's are kept."""
        if name not in self._last_read:
            column = self.frame.loc[:, name]
            codes, distinct = pd.factorize(column)
            distinct = pd.Index(distinct).astype(_plain_dtype(column))
            self._last_read.clear()
            self._last_read[name] = codes, distinct, cells.read_numbers(distinct)
        return self._last_read[name]

    def _parse(self, name: str) -> np.ndarray:
        column = self.frame.loc[:, name]
        if is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
        codes, distinct, readings = self._readings(name)

        def by_row(values: np.ndarray, empty: float) -> np.ndarray:
            return np.append(values, [empty])[codes]  # An empty cell has code -1.

        remedy = "which is not a number. Correct it, or leave it empty"
        self.refuse(by_row(readings.unreadable, False), name, remedy)
        mark = self.decimal
        if mark is None and readings.ambiguous.any():
            mark = self._decimal_mark(readings, distinct[readings.ambiguous])
            if mark is None:
                remedy = 'in which the mark may be decimal or thousands. Give decimal="." or ","'
                self.refuse(by_row(readings.ambiguous, False), name, remedy)
        first, second = (readings.comma, readings.point)[:: 1 if mark == "," else -1]
        return by_row(np.where(np.isnan(first), second, first), np.nan)

    def _decimal_mark(self, readings: cells.Readings, doubtful: pd.Index) -> str | None:
        """The mark that the column shows, or else the table; None if neither settles it."""
        marks = readings.marks or self._marks
        if marks:
            return next(iter(marks)) if len(marks) == 1 else None
        # Semicolons come from the locales that write a thousand as 1.000.
        return None if self.separator == ";" or any("," in str(cell) for cell in doubtful) else "."

    @cached_property
    def _marks(self) -> set[str]:
        marks = set[str]()
        for _, column in self.frame.head(10_000).items():
            if not is_numeric_dtype(column):
                readings = cells.read_numbers(pd.Index(column.dropna().unique(), dtype=object))
                marks |= set() if readings.unreadable.any() else readings.marks
        return marks


def read_table(
    source: Source,
    columns: Sequence[str | None] = (),
    *,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a file or a frame.

    Args:
        source: A path, a pandas or Polars frame, or a dict of columns.
        columns: Names, or patterns with a `*`, by which the header is found. None is skipped.
        encoding: The encoding of a text file; UTF-8 by default.
        decimal: "." or ",", for a table in which numbers such as 1,234 leave it open.
    """
    check_choice("decimal", decimal, [None, ".", ","])
    wanted = [str(column) for column in columns if column is not None]
    if is_file := isinstance(source, str | os.PathLike):
        raw = read_file(Path(source).expanduser(), wanted, encoding)
    else:
        raw = Cells(as_frame(source))
    frame = tidy(raw.frame)
    if frame.empty:
        raise InputError("The table has no rows of data.")
    refuse_summary_rows(frame)
    labelled = None if raw.labelled is None else tidy(raw.labelled)
    table = Table(frame, decimal, labelled, raw.separator, is_file)
    for column in wanted:
        if "*" not in column:
            table.find(column)
    return table


def as_positions(rows: Any, file_rows: np.ndarray | None) -> pd.Index:
    """An index for predictions that lines up with the user's frame, or their file's in pandas."""
    return pd.Index(rows if file_rows is None else np.searchsorted(file_rows, rows))


def dropped_rows(rows: Any = (), reason: str | Sequence[str] = ()) -> pd.DataFrame:
    """The record of rows left out: their numbers, and one reason or a reason each."""
    rows = np.asarray(rows, dtype=np.int64)
    reasons = [reason] * len(rows) if isinstance(reason, str) else list(reason)
    return pd.DataFrame({"row": rows, "reason": pd.Series(reasons, dtype=str)})


def _plain_dtype(column: pd.Series) -> Any:
    return object if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype


def _spellings(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return codes, [cells.spelling(value) for value in distinct]


def _word(text: str) -> str:
    """Text folded for comparison with a code, so that "1.0" is "1" and "F" is "f"."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text.casefold())
