"""What the text in a cell means: a number, a label, or nothing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "-", "–", "—"])
# These may be a category ("religion: none"), but among numbers they can only mean "no value".
MISSING_NUMBER = MISSING | {"none", "missing", "?"}

FEMALE = frozenset(["f", "female", "females", "w", "woman", "women", "♀"])
MALE = frozenset(["m", "male", "males", "man", "men", "♂"])
YES = frozenset(["yes", "y", "true", "t"])
NO = frozenset(["no", "n", "false", "f"])

SUMMARY = re.compile(r"((grand )?totals?|sums?|means?|averages?|avg|medians?)[.:]?", re.IGNORECASE)


def spelling(value: Any) -> str | None:
    """A cell as tidy text, or None where it is empty. The number 3.0 is "3"."""
    if value is None or pd.isna(value):
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    return None if text.casefold() in MISSING else text


def merge_case(spellings: Iterable[str | None], counts: Iterable[int]) -> list[str | None]:
    """Replace labels that differ only in letter case by their commonest spelling."""
    spellings = list(spellings)
    totals = Counter[str]()
    for text, count in zip(spellings, counts, strict=True):
        if text is not None:
            totals[text] += count
    commonest = {case_key(text): text for text in sorted(totals, key=lambda t: (totals[t], t))}
    return [None if text is None else commonest[case_key(text)] for text in spellings]


def case_key(text: str) -> str:
    """What two spellings of one label have in common."""
    # In a genotype (AA, Aa, aaBb) the case is the meaning.
    return text if re.fullmatch(r"(([a-z])/?\2)+", text.casefold()) else text.casefold()


class Readings(NamedTuple):
    """Cells read with each decimal mark. NaN where a cell is no number under that mark."""

    point: np.ndarray
    comma: np.ndarray
    missing: np.ndarray

    @property
    def unreadable(self) -> np.ndarray:
        return np.isnan(self.point) & np.isnan(self.comma) & ~self.missing

    @property
    def ambiguous(self) -> np.ndarray:
        """Cells such as 1,234, which are different numbers under the two marks."""
        return ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)

    @property
    def marks(self) -> set[str]:
        """The decimal marks that some cell shows beyond doubt."""
        point, comma = ~np.isnan(self.point), ~np.isnan(self.comma)
        shown = {".": (point & ~comma).any(), ",": (comma & ~point).any()}
        return {mark for mark, seen in shown.items() if seen}


def read_numbers(values: pd.Index) -> Readings:
    """Read distinct cells as numbers, both ways."""
    if values.dtype == object:  # A workbook's column may mix true numbers with text.
        is_number = np.array([isinstance(v, int | float | np.number) for v in values], dtype=bool)
    else:
        is_number = np.zeros(len(values), dtype=bool)
    text = pd.Series(values[~is_number].astype(str), dtype="string[pyarrow]").str.strip()
    text = text.str.lower().str.replace("−", "-", regex=False)
    point, comma = np.empty((2, len(values)))
    point[is_number] = comma[is_number] = np.array(values[is_number].tolist(), dtype=float)
    point[~is_number], comma[~is_number] = _read(text, ".", ","), _read(text, ",", ".")
    missing = np.isnan(point) & is_number
    missing[~is_number] = text.isin(MISSING_NUMBER).to_numpy(dtype=bool)
    return Readings(point, comma, missing)


def _read(text: pd.Series, mark: str, thousands: str) -> np.ndarray:
    group = f"[{thousands} '’\u00a0\u202f]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    number = rf"[-+]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)"
    valid = text.str.fullmatch(number).to_numpy(dtype=bool, na_value=False)
    digits = text.loc[valid].str.replace(group, "", regex=True).str.replace(mark, ".", regex=False)
    values = np.full(len(text), np.nan)
    values[valid] = digits.astype("float64[pyarrow]").to_numpy(dtype=float)
    return values
