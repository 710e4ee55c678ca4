"""Rows of totals or means below the data, which would pass for more pairs or people."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .cells import read_numbers, spelling
from .errors import InputError
from .header import is_word
from .labels import spellings

# How far from the end such a row is looked for.
SUMMARY_ROWS = 6
# With fewer rows above it, a value may be their sum or their mean by chance.
LEAST_SUMMARISED = 10
# A footer may be rounded, or older than the last few rows: it is within this many SDs.
SLACK = 0.25
# With this many rows to each of its values, a column of numbers may be codes, such as for sex.
ROWS_TO_A_CODE = 4

Statistic = Callable[[np.ndarray], Any]
# Each label, and the values that it may stand for.
STATISTICS: dict[str, Statistic] = {
    "(sub)?totals?|sums?": lambda x: np.array([x.sum(), x.mean()]),
    "means?|averages?|avg": np.mean,
    "medians?": np.median,
    r"s\.?d|st(andar)?d?\.? ?dev(iation)?|std": lambda x: x.std(ddof=1),
    r"s\.?e(\.?m)?|st(andar)?d?\.? ?err(or)?": lambda x: x.std(ddof=1) / np.sqrt(len(x)),
    "var(iance)?": lambda x: x.var(ddof=1),
    "cv": lambda x: x.std(ddof=1) / (x.mean() or np.nan) * np.array([1, 100]),
    "n|count|sample size": len,
    "min(imum)?": np.min,
    "max(imum)?": np.max,
    "range": np.ptp,
}
# Words may come before a label, and a unit or a second statistic after: "Mean (mm)", "mean ± SD".
LABEL = r"(?i)((grand|overall|column|sample) )?({})\.? ?([(\[].*[)\]]|(±|\+/-|of |, ).*)? ?[.:=]?"
# Unlike Max or N, these name nobody: beside numbers alone, they are a footer whatever the numbers.
NO_NAME = re.compile(LABEL.format("(sub)?totals?|sums?|means?|averages?|avg|medians?"))


def refuse_summary_rows(frame: pd.DataFrame) -> None:
    """Refuse a row near the end that is labelled as a summary, unless its cells show it is data."""
    start = max(len(frame) - SUMMARY_ROWS, 0)
    for at, values in enumerate(frame.iloc[start:].to_numpy(dtype=object), start):
        filled = [(place, text) for place, text in enumerate(map(spelling, values)) if text]
        if not filled:
            continue
        (place, word), *rest = filled
        found = [own for name, own in STATISTICS.items() if re.fullmatch(LABEL.format(name), word)]
        # A word that rows further up hold too is a category, such as an "average" build.
        if not found or (rows := np.flatnonzero(_holds(frame.iloc[:, place], word)))[0] != at:
            continue
        is_alone = len(rows) == 1 and not any(is_word(text) for _, text in rest)
        if at < LEAST_SUMMARISED:
            is_footer = is_alone
        else:
            are_data = [_is_data(frame.iloc[np.r_[:at, row]], place, found[0]) for row in rows]
            is_footer = (is_alone and NO_NAME.fullmatch(word)) or 2 * sum(are_data) <= len(rows)
        if is_footer:
            raise InputError(
                f"Row {frame.index[at]} is labelled {word!r}, so it seems to summarise the rows "
                "above. Remove it or, if it is data, give it another label."
            )


def _is_data(frame: pd.DataFrame, label: int, statistic: Statistic) -> bool:
    """Whether the last row, whose label is in that column, is like the rows above it.

    It is, as for a person called Max, if it has no unusual gap, its numbers are of the usual size,
    and most are not the `statistic`, either of all the rows or of those in its sex, site and so on.
    """
    measures, codes = [], []
    peers = np.ones(len(frame) - 1, dtype=bool)
    for place in sorted(set(range(frame.shape[1])) - {label}):
        column = frame.iloc[:, place]
        text, values = spelling(column.iloc[-1]) or "", _numbers(column)
        same, known = _holds(column, text)[:-1], values[:-1][np.isfinite(values[:-1])]
        if not text and not same.any():
            return False
        is_number = 2 * len(known) > len(peers)
        is_code = same.any() and (not is_number or ROWS_TO_A_CODE * len(set(known)) <= len(known))
        if text and is_code:
            peers &= same
        if text and is_number and (span := np.ptp(known)):
            if not known.min() - span <= values[-1] <= known.max() + span:
                return False
            (codes if is_code else measures).append(values)
    agree = [_is_statistic(values, peers, statistic) for values in measures or codes]
    return not agree or 2 * sum(agree) < len(agree)


def _is_statistic(values: np.ndarray, peers: np.ndarray, statistic: Statistic) -> bool:
    """Whether the last value is nearly that statistic of those above, or of the `peers` there."""
    above, known = values[:-1], np.isfinite(values[:-1])
    parts = [above[rows] for rows in (known, known & peers) if rows.sum() > 1]
    slack = SLACK * above[known].std()
    return any(np.any(abs(statistic(part) - values[-1]) <= slack) for part in parts)


def is_summary(values: np.ndarray) -> np.ndarray:
    """Marks a last measurement that is exactly the sum or the mean of those above it."""
    found = np.zeros(len(values), dtype=bool)
    above = values[:-1][~np.isnan(values[:-1])]
    if len(above) >= LEAST_SUMMARISED and values[-1] not in above:
        # Whole numbers can meet their mean by chance, and numbers of both signs their sum.
        candidates = [above.mean()] * bool(values[-1] % 1) + [above.sum()] * bool(above.min() > 0)
        found[-1] = np.isclose(values[-1], candidates, rtol=0, atol=1e-9 * np.ptp(above)).any()
    return found


def _holds(column: pd.Series, text: str) -> np.ndarray:
    """Which cells are this text, in any letter case; "" finds the empty ones."""
    positions, texts = spellings(column)
    return np.array([(own or "").casefold() == text.casefold() for own in texts])[positions]


def _numbers(column: pd.Series) -> np.ndarray:
    """The cells as numbers with either decimal mark, and NaN for the others."""
    positions, texts = spellings(column)
    readings = read_numbers(pd.Index([text or "" for text in texts], dtype=object))
    return np.fmin(readings.point, readings.comma)[positions]
