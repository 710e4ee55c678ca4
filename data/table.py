"""A table's columns, read as what they should hold: numbers, labels, ids, sexes or outcomes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, is_string_dtype

from . import cells, dates, declared, labels
from .errors import InputError, listed, suggest
from .header import name_key, stem


@dataclass(frozen=True, eq=False)
class Table:
    """Raw cells, indexed by the row numbers that the user sees.

    Attributes:
        frame: The cells.
        decimal: The decimal mark, if the user stated it.
        separator: The separator, if the table came from a text file.
        file_rows: If it came from a file, the rows that pandas would read, for `as_positions`.
        is_raw: Whether it is as the user gave it, and not the columns that a data class kept.
    """

    frame: pd.DataFrame
    decimal: str | None = None
    separator: str | None = None
    file_rows: np.ndarray | None = None
    is_raw: bool = False
    _last_read: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def rows(self) -> np.ndarray:
        """The number of each row, as the user sees it."""
        return self.frame.index.to_numpy()

    def where(self, position: int | np.integer) -> str:
        """Name a row for a message."""
        return f"row {self.frame.index[int(position)]}"

    def find(self, name: str) -> str:
        """The column that `name` means, whatever its letter case and spacing."""
        found = self._names.get(name) or [
            column for column in self.frame.columns if name_key(column) == name_key(name)
        ]
        if not found:
            raise InputError(f"There is no column {name!r}. {suggest(name, self.frame.columns)}")
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name!r}. Rename all but one.")
        return found[0]

    def is_repeated(self, name: str) -> bool:
        """Whether another column has this one's name, so that `find` gives neither."""
        return len(self._names[name.strip()]) > 1

    def column(self, name: str) -> pd.Series:
        """The cells of the column that `name` means."""
        return cast(pd.Series, self.frame[self.find(name)])

    def only(self, names: Iterable[str]) -> pd.DataFrame:
        """The columns that these names mean, in the table's order."""
        return self.frame.loc[:, self.frame.columns.isin(list(map(self.find, names)))]

    def matching(self, pattern: str) -> dict[str, str]:
        """The columns that match a pattern such as `ideal_*`, and what the star stands for."""
        stems = {column: stem(column, pattern) for column in self.frame.columns}
        found = {column: text for column, text in stems.items() if text is not None}
        for key, count in Counter(map(name_key, found)).items():
            if count > 1:
                self.find(key)  # Refuses two columns of one name.
        return found

    def numbers(self, name: str) -> np.ndarray:
        """A column as finite floats, with NaN where a cell is empty. Dates are in days."""
        name = self.find(name)
        values = self.parsed(name)
        self.refuse(np.isinf(values), name, "which is infinite. Correct it, or leave it empty")
        return values

    def levels(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each row's position among a column's labels (-1 where it is empty), and those labels.

        They are in their declared order, or else alphabetical. "Oak " and "oak" are one label.
        """
        name = self.find(name)
        column = self.column(name)
        positions, names = labels.levels(column)
        if self.is_raw or declared.note_of(column) == declared.UNCHECKED:
            self._refuse_errors(name, positions, names)
            if not declared.has_order(column) and (alike := labels.doubtful(names)):
                why = (
                    f"and other rows hold {listed(map(repr, alike[1:]))}. If they are one label, "
                    "spell them alike. If not, rename one, or pass the column as a Categorical"
                )
                self.refuse(positions == names.index(alike[0]), name, why)
        return positions, names

    def labels(self, name: str) -> np.ndarray:
        """Each row's label among the `levels`, or None."""
        positions, names = self.levels(name)
        return np.array([*names, None], dtype=object)[positions]

    def holds(self, name: str, label: str) -> np.ndarray:
        """Which rows have a label that the user names."""
        positions, names = self.levels(name)
        column = self.column(name)
        # Rows that were not selected may show that letter case counts.
        known = list(map(str, column.cat.categories)) if declared.is_category(column) else []
        known = [*names, *(set(known) - set(names))]
        return (positions >= 0) & (positions == labels.position(label, known))

    def ids(self, name: str) -> np.ndarray:
        """A column of ids, with None where a cell is empty.

        Letter case and leading zeros count. Whole numbers are ints, unless a frame holds them
        as text, so compare ids from two tables as `str`.
        """
        name = self.find(name)
        column = self._codes(name)
        positions, texts = labels.spellings(column)
        self._refuse_errors(name, positions, texts)
        why = "an id that has lost its last digits. Restore the ids, and store them as text"
        self.refuse(labels.rounded(column, positions, texts), name, why)
        whole = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,]0+)?")
        matches = [whole.fullmatch(text) for text in texts if text is not None]
        given_as_text = self.separator is None and is_string_dtype(column.dropna())
        if given_as_text or not all(matches):
            return np.array(texts, dtype=object)[positions]
        numbers = iter(int(match[1]) for match in matches if match)
        return np.array([text and next(numbers) for text in texts], dtype=object)[positions]

    def females(self, name: str, female_code: object = None) -> np.ndarray:
        """A column of sexes: 1 for female, 0 for male, NaN where a cell is empty."""
        name = self.find(name)
        words = labels.words(self.column(name))
        females, males = cells.FEMALE, cells.MALE
        if female_code is not None:
            code = labels.word(cells.spelling(female_code) or "")
            if not (words == code).any() and declared.code_of(self.column(name)):
                words = labels.words(self._codes(name))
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
        values, texts = labels.outcomes(self.column(name))
        if (values < 0).any() and declared.code_of(self.column(name)):
            values, texts = labels.outcomes(self._codes(name))
        seen = listed(sorted({text for text in texts if text is not None}))
        remedy = f"but an outcome must be 0/1, true/false or yes/no. Its values are {seen}"
        self.refuse(values < 0, name, f"{remedy}: recode them")
        return values

    def refuse(self, bad: np.ndarray, name: str, why: str) -> None:
        """Raise an error that names the first `bad` cell of a column, if there is one."""
        if not bad.any():
            return
        position, others = int(bad.argmax()), int(bad.sum()) - 1
        cell = str(self.frame[name].iloc[position]).strip()
        more = f" ({others:,} more {'row' if others == 1 else 'rows'} too)" if others else ""
        raise InputError(f"Column {name!r}, {self.where(position)}{more}, holds {cell!r}, {why}.")

    def share_numeric(self, name: str) -> float:
        """The share of a column's filled cells that are numbers: 0 or 1 if its type says which."""
        name = self.find(name)
        column = self.column(name)
        if declared.is_category(column):
            return 0.0
        is_meant = declared.note_of(column) in (declared.QUANTITY, declared.CODED)
        if is_meant or is_numeric_dtype(column) or column.dtype.kind in "mM":
            return 1.0
        if column.dtype == "category":  # Usually its few labels settle it, without its many rows.
            readings = cells.read_numbers(column.cat.categories.astype(object))
            if len(readings.missing) and readings.unreadable.all():
                return 0.0
        codes, _, readings = self.readings(name)
        codes = codes[codes >= 0]
        filled = int((~readings.missing[codes]).sum())
        return 1 - int(readings.unreadable[codes].sum()) / max(filled, 1)

    def readings(self, name: str) -> tuple[np.ndarray, pd.Index, cells.Readings]:
        """Each row's code, the distinct cells, and their readings. The last column's are kept."""
        if name not in self._last_read:
            codes, distinct = pd.factorize(declared.decoded(self.column(name)))
            distinct = pd.Index(
                distinct, object if distinct.dtype == "category" else distinct.dtype
            )
            self._last_read.clear()
            self._last_read[name] = codes, distinct, cells.read_numbers(distinct)
        return self._last_read[name]

    def parsed(self, name: str) -> np.ndarray:
        """As `numbers`, for a name as the table spells it, and with any infinite values."""
        column = self._codes(name)
        if is_numeric_dtype(column):
            return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
        if column.dtype.kind in "mM":
            return dates.days(column)
        codes, distinct, readings = self.readings(name)

        def by_row(values: np.ndarray, empty: float) -> np.ndarray:
            return np.append(values, [empty])[codes]  # An empty cell has code -1.

        if (bad := readings.unreadable).any():
            texts = [cells.spelling(cell) or "" for cell in distinct[~readings.missing].tolist()]
            if found := dates.read_dates(texts):
                days = np.full(len(distinct), np.nan)
                days[~readings.missing] = found[1]
                self.refuse(by_row(bad & np.isnan(days), False), name, "which is no real date")
                return by_row(days, np.nan)
            # Among dates, the fault lies with the cells that are none.
            odd = bad & ~np.array([bool(dates.DATE.fullmatch(str(cell))) for cell in distinct])
            bad = odd if odd.any() and 2 * bad.sum() > len(bad) else bad
            self.refuse(by_row(bad, False), name, cells.fault(str(distinct[bad][0]).strip()))
        if (mark := self.decimal_mark(name)) is None:
            remedy = 'in which the mark may be decimal or thousands. Give decimal="." or ","'
            self.refuse(by_row(readings.ambiguous, False), name, remedy)
        first, second = (readings.comma, readings.point)[:: 1 if mark == "," else -1]
        return by_row(np.where(np.isnan(first), second, first), np.nan)

    def decimal_mark(self, name: str) -> str | None:
        """The mark that the user gave, or the column shows, or the table; None if it is open."""
        _, distinct, readings = self.readings(name)
        if self.decimal or not readings.ambiguous.any():
            return self.decimal or "."
        if declared.note_of(self.column(name)) == declared.AMBIGUOUS:
            return None  # What is left of the table may no longer show the doubt.
        if marks := readings.marks or self._marks:
            return next(iter(marks)) if len(marks) == 1 else None
        # Semicolons come from the locales that write a thousand as 1.000.
        has_comma = any("," in str(cell) for cell in distinct[readings.ambiguous])
        return None if self.separator == ";" or has_comma else "."

    def _codes(self, name: str) -> pd.Series:
        """A column with any value labels replaced by their codes."""
        column = self.column(name)
        for label in declared.non_answers(column):
            why = (
                f"whose code of {declared.code_of(column)[label]:g} seems to mean no answer. "
                "Declare it missing in the file or, if it is a real value, remove its label"
            )
            self.refuse((column == label).to_numpy(), name, why)
        return declared.decoded(column)

    def _refuse_errors(self, name: str, positions: np.ndarray, texts: Sequence[str | None]) -> None:
        for position, text in enumerate(texts):
            if text and cells.is_error(text):
                self.refuse(positions == position, name, cells.fault(text))

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for column in self.frame.columns.tolist():
            names.setdefault(column.strip(), []).append(column)
        return names

    @cached_property
    def _marks(self) -> set[str]:
        marks = set[str]()
        for _, column in self.frame.head(10_000).items():
            if not is_numeric_dtype(column):
                readings = cells.read_numbers(pd.Index(column.dropna().unique(), dtype=object))
                marks |= set() if readings.unreadable.any() else readings.marks
        return marks


def as_positions(rows: Any, file_rows: np.ndarray | None) -> pd.Index:
    """An index for predictions that lines up with the user's frame, or their file's in pandas."""
    return pd.Index(rows if file_rows is None else np.searchsorted(file_rows, rows))


def as_text(ids: np.ndarray) -> pd.Index:
    """Ids as text. A numpy array of text would make each as long as the longest."""
    return pd.Index(list(map(str, ids.tolist())), dtype=object)


def dropped_rows(rows: Any = (), reason: str | Sequence[str] = ()) -> pd.DataFrame:
    """The record of rows left out: their numbers, and one reason or a reason each."""
    rows = np.asarray(rows, dtype=np.int64)
    reasons = [reason] * len(rows) if isinstance(reason, str) else list(reason)
    return pd.DataFrame({"row": rows, "reason": pd.Series(reasons, dtype=str)})
