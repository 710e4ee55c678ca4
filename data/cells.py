"""What the text in a cell means: a number, a label, or nothing."""

import re
import unicodedata
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute

from .dates import DATE, MIDNIGHT, TIME

# Its functions are made on import, so type checkers do not see them.
pc: Any = pyarrow.compute

MISSING = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", ".", "-", "–", "—"])
# These may be a category ("religion: none"), but among numbers they can only mean "no value".
MISSING_NUMBER = MISSING | {"none", "missing", "?"}

FEMALE = frozenset(["f", "female", "females", "w", "woman", "women", "♀"])
MALE = frozenset(["m", "male", "males", "man", "men", "♂"])
YES = frozenset(["yes", "y", "true", "t"])
NO = frozenset(["no", "n", "false", "f"])
TRUTHS = {"false": 0.0, "true": 1.0}

# Past this, a float no longer holds every whole number.
LARGEST_EXACT = 2**53
UNCALCULATED = "#UNCALCULATED!"

_AMOUNT = r"[-−+]?\d[\d.,' ]*"
_UNITS = "%|[$€£¥₹]|°[CF]?|[mck]?m|[mk]?g|lbs?|in|ft|yrs?|years?|days?|h|min|s"
# Text that stands for a quantity, though it is no plain number.
QUANTITY = re.compile(rf"[-−(]?[$€£¥₹] ?{_AMOUNT}\)?|{_AMOUNT}({_UNITS})|{DATE.pattern}|{TIME}")


def spelling(value: Any) -> str | None:
    """A cell as tidy text, or None where it is empty. The number 3.0 is "3"."""
    if not isinstance(value, str):
        if value is None or pd.isna(value):
            return None
        if isinstance(value, float | np.floating) and float(value).is_integer():
            return str(int(value))
        if isinstance(value, datetime):
            return str(value).removesuffix(MIDNIGHT)
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    return None if text.casefold() in MISSING else text


def without_zeros(text: str) -> str:
    """Text in which "1.0" is "1"."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def case_key(text: str) -> str:
    """What two spellings of one label have in common."""
    return text if is_genotype(text) else text.casefold()


def is_genotype(text: str) -> bool:
    """Whether a label is such as AA, Aa or aaBb, in which the case is the meaning."""
    return re.fullmatch(r"(([a-z])/?\2)+", text.casefold()) is not None


def is_error(text: str) -> bool:
    """Whether a cell is a spreadsheet's error, such as #REF! or #NAME?."""
    return text[:1] in "#E" and bool(re.fullmatch(r"#[A-Z/0_]{3,}[!?]|#{3,}|Err:\d{3}", text))


def is_rounded(cell: Any) -> bool:
    """Whether a cell is a long whole number without its last digits, such as 1.23457E+17."""
    if isinstance(cell, float):
        return abs(cell) >= LARGEST_EXACT
    return re.fullmatch(r"\d[.,]\d+E\+\d\d", str(cell).strip()) is not None


def fault(text: str) -> str:
    """Why a cell cannot be read as a number, and the remedy."""
    if text == UNCALCULATED:
        return "a formula with no stored value. Open the workbook in a spreadsheet, and save it"
    if is_error(text):
        return "which is a spreadsheet's error. Correct it, or leave it empty"
    if DATE.fullmatch(text):
        return "a date that may be read in more than one way. Write every date as 2024-03-31"
    if QUANTITY.fullmatch(text):
        return "which is not a number. Remove its unit or, for a category in a formula, write C()"
    return "which is not a number. Correct it, or leave it empty"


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
    is_number = np.zeros(len(values), dtype=bool)
    point, comma = np.empty((2, len(values)))
    if values.dtype == object:  # A workbook's column may mix true numbers with text.
        is_number = np.array([isinstance(v, int | float | np.number) for v in values], dtype=bool)
        point[is_number] = comma[is_number] = np.array(values[is_number].tolist(), dtype=float)
        values = values[~is_number]
    text = pc.utf8_lower(pc.utf8_trim_whitespace(pa.array(values.astype(str), pa.large_string())))
    text = pc.replace_substring(text, "−", "-")
    point[~is_number], comma[~is_number] = _read(text, ".", ","), _read(text, ",", ".")
    missing = np.isnan(point) & is_number
    missing[~is_number] = np.asarray(pc.is_in(text, pa.array(list(MISSING_NUMBER))))
    return Readings(point, comma, missing)


def _read(text: Any, mark: str, thousands: str) -> np.ndarray:
    group = f"[{thousands} '’\u00a0\u202f]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{3}})+)"
    number = rf"[-+]?(({whole}([{mark}][0-9]*)?|[{mark}][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)"
    valid = pc.fill_null(pc.match_substring_regex(text, f"^{number}$"), False)
    values = np.full(len(text), np.nan)
    if len(digits := text.filter(valid)):
        digits = pc.replace_substring(pc.replace_substring_regex(digits, group, ""), mark, ".")
        values[np.asarray(valid)] = np.asarray(digits.cast(pa.float64()))
    return values
