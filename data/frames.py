"""Clearing a frame of what is not data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from . import cells
from .errors import InputError
from .header import is_word

# How far from the end a row of totals or means is looked for.
SUMMARY_ROWS = 6


def as_frame(source: Any) -> pd.DataFrame:
    """A pandas or Polars frame, or a dict of columns, with a number for each row."""
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if not isinstance(source, pd.DataFrame | Mapping):
        raise InputError(f"A table is a path or a DataFrame, not {type(source).__name__}.")
    frame = pd.DataFrame(source)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        return frame.reset_index()
    keeps_its_numbers = frame.index.dtype.kind == "i" and frame.index.is_unique
    return frame if keeps_its_numbers else frame.reset_index(drop=True)


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Without unnamed columns and empty rows, and with distinct text for names."""
    names = [" ".join(str(name).replace("\ufeff", "").split()) for name in frame.columns]
    # A repeated name gains trailing spaces: `find` then refuses it, if anyone asks for it.
    names = [name and name + " " * names[:index].count(name) for index, name in enumerate(names)]
    frame = frame.set_axis(names, axis="columns").loc[:, [bool(name) for name in names]]
    empty = np.arange(len(frame))
    for _, column in frame.items():
        rest = column.iloc[empty]
        blank = rest.isna()
        if not is_numeric_dtype(rest):
            blank |= rest.astype(str).str.strip() == ""
        empty = empty[blank.to_numpy(dtype=bool)]
    return frame.drop(index=frame.index[empty]) if len(empty) else frame


def refuse_summary_rows(frame: pd.DataFrame) -> None:
    """A row of totals below the data would pass for one more pair or person."""
    above, last = frame.iloc[:-SUMMARY_ROWS], frame.iloc[-SUMMARY_ROWS:]
    for row, values in last.iterrows():
        filled = [(name, text) for name, cell in values.items() if (text := cells.spelling(cell))]
        words = [(name, text) for name, text in filled if is_word(text)]
        if len(words) == 1 and words[0] == filled[0] and cells.SUMMARY.fullmatch(words[0][1]):
            name, word = words[0]
            # A word that other rows hold too is a category, such as an "average" build.
            column = pd.concat([above[name].drop_duplicates(), last[name]])
            if [(cells.spelling(cell) or "").casefold() for cell in column].count(
                word.casefold()
            ) == 1:
                raise InputError(
                    f"Row {row} is labelled {word!r}, so it seems to summarise the rows above. "
                    "Remove it or, if it is data, give it another label."
                )
