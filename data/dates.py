"""Dates as numbers of days. Text is a date only if its column leaves one way to read it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MIDNIGHT = " 00:00:00"
TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?"

_CLOCK = rf"([ T,]+{TIME} ?([AaPp][Mm]|Z|UTC|[-+]\d\d(:?\d\d)?)?)?"
_MONTH = "(?i:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_YEAR_FIRST = r"\d{4}[-/]\d\d?[-/]\d\d?"
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)\2(\d{4})"
_NAMED = rf"\d\d?[- ]?{_MONTH}[- ]?\d{{4}}|{_MONTH}\.? \d\d?, \d{{4}}"
_SHORT_YEAR = rf"\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[- ]{_MONTH}[- ]\d\d"

ISO = re.compile(_YEAR_FIRST + _CLOCK)
DATE = re.compile(rf"({_YEAR_FIRST}|\d\d?[-/.]\d\d?[-/.]\d{{4}}|{_NAMED}|{_SHORT_YEAR}){_CLOCK}")


def days(values: Any, form: str = "ISO8601") -> np.ndarray:
    """Durations in days, and dates in days since the start of 1970. NaN for what is no date."""
    values = pd.Series(values)
    if values.dtype.kind != "m":
        dates = pd.to_datetime(values, utc=True, format=form, errors="coerce")
        values = dates - pd.Timestamp(0, unit="s", tz="UTC")
    return (values / pd.Timedelta(days=1)).to_numpy(dtype=float, na_value=np.nan, copy=True)


def read_dates(texts: Sequence[str]) -> tuple[list[str], np.ndarray] | None:
    """The texts in a form that has one reading, and their days; None if there is no such form."""
    if all(map(ISO.fullmatch, texts)):
        return list(texts), _days_of(texts)
    if all(re.fullmatch(f"({_NAMED}){_CLOCK}", text) for text in texts):
        return list(texts), days(texts, "mixed")
    if not all(re.fullmatch(_YEAR_LAST + _CLOCK, text) for text in texts):
        return None
    parts = [re.split(_YEAR_LAST, text, maxsplit=1)[1:] for text in texts]
    forms = [[f"{year}-{b:0>2}-{a:0>2}{time}" for a, _, b, year, time in parts]]
    if any(mark != "." for _, mark, *_ in parts):  # Nobody puts the month first between points.
        forms.append([f"{year}-{a:0>2}-{b:0>2}{time}" for a, _, b, year, time in parts])
    valid = {tuple(form) for form in forms if all(int(text[5:7]) <= 12 for text in form)}
    return read_dates(valid.pop()) if len(valid) == 1 else None


def _days_of(texts: Sequence[str]) -> np.ndarray:
    found = days(texts)
    if len(again := np.flatnonzero(np.isnan(found))):
        # The quick parser knows no "PM" or "UTC". The lenient one would take month 13 for a day.
        whole = days([re.split("[ T,]", texts[at])[0] for at in again.tolist()])
        again = again[~np.isnan(whole)]
        found[again] = days([texts[at] for at in again.tolist()], "mixed")
    return found
