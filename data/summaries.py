"""Rows of totals or means below the data, which would pass for more pairs or people."""

import re

import numpy as np
import pandas as pd

from .cells import spelling
from .errors import InputError
from .header import is_word

# How far from the end such a row is looked for.
SUMMARY_ROWS = 6
# With fewer rows above it, a value may be their sum or their mean by chance.
LEAST_SUMMARISED = 10

_TOTAL = r"((grand|overall|column|sample) )?((sub)?totals?|sums?|means?|medians?)"
_OTHER = (
    r"averages?|avg|s\.?d|s\.?e(\.?m)?|st(andar)?d?\.? ?(dev(iation)?|err(or)?)|std|var(iance)?|cv"
    r"|n|count|sample size|min(imum)?|max(imum)?|range"
)
# A unit or a second statistic may follow: "Mean (mm)", "mean ± SD", "n =".
_TAIL = r"\.? ?([(\[].*[)\]]|(±|\+/-|of |, ).*)? ?[.:=]?"
TOTAL = re.compile(_TOTAL + _TAIL, re.IGNORECASE)
SUMMARY = re.compile(f"({_TOTAL}|{_OTHER}){_TAIL}", re.IGNORECASE)


def refuse_summary_rows(frame: pd.DataFrame) -> None:
    """Refuse a row near the end that is labelled as a summary."""
    above, last = frame.iloc[:-SUMMARY_ROWS], frame.iloc[-SUMMARY_ROWS:]
    for row, values in zip(last.index, last.to_numpy(dtype=object), strict=True):
        cells = zip(last.columns.tolist(), map(spelling, values), strict=True)
        filled = [(name, text) for name, text in cells if text]
        if not filled or not SUMMARY.fullmatch(filled[0][1]):
            continue
        name, word = filled[0]
        # A word that other rows hold too is a category, such as an "average" build.
        if _count(word, above[name].unique()):
            continue
        stands_alone = not any(is_word(text) for _, text in filled[1:])
        is_plain = TOTAL.fullmatch(word) and len(above) >= LEAST_SUMMARISED
        if is_plain or (stands_alone and _count(word, last[name]) == 1):
            raise InputError(
                f"Row {row} is labelled {word!r}, so it seems to summarise the rows above. "
                "Remove it or, if it is data, give it another label."
            )


def is_summary(values: np.ndarray) -> np.ndarray:
    """Marks a last measurement that is exactly the sum or the mean of those above it."""
    found = np.zeros(len(values), dtype=bool)
    above = values[:-1][~np.isnan(values[:-1])]
    if len(above) >= LEAST_SUMMARISED and values[-1] not in above:
        # Whole numbers can meet their mean by chance, and numbers of both signs their sum.
        candidates = [above.mean()] * bool(values[-1] % 1) + [above.sum()] * bool(above.min() > 0)
        found[-1] = np.isclose(values[-1], candidates, rtol=0, atol=1e-9 * np.ptp(above)).any()
    return found


def _count(word: str, cells: object) -> int:
    return sum((spelling(cell) or "").casefold() == word.casefold() for cell in pd.Series(cells))
