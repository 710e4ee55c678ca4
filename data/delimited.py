"""Delimited text: finding its separator and its header, and splitting it into cells."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
import pandas as pd

from .errors import InputError
from .frames import Cells, empty_rows, numbered
from .header import ROWS_SEARCHED, find_header, name_key

SEPARATORS = ("\t", ";", ",", "|", " ")


def read_text(text: str, columns: Sequence[str]) -> Cells:
    """The cells beneath the header that names these columns."""
    if not text.strip():
        raise InputError("the file is empty.")
    if "\0" in text[:1000]:
        raise InputError('this is not UTF-8 text. If it is UTF-16, give encoding="utf-16".')
    # The separator is the one under which a row names the requested columns.
    sample = text[:1_000_000].splitlines(keepends=True)
    heads = {separator: _split(sample, separator) for separator in SEPARATORS}
    headers = {separator: find_header(rows, columns) for separator, rows in heads.items()}
    separator = max(
        SEPARATORS,
        key=lambda s: (headers[s].named, headers[s].is_words, s != " ", _regularity(heads[s])),
    )
    position = headers[separator].position
    names = heads[separator][position]
    try:
        grid = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            names=range(max(map(len, heads[separator]))),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(line[1], separator) from None
        raise InputError(f"a quotation mark is never closed ({error}).") from None
    body = numbered(grid).iloc[position + 1 :].fillna("")
    empty = empty_rows(body)
    if _has_row_names(body.drop(index=body.index[empty]), names, columns, text, separator):
        names = ["", *names]
    _check_widths(body, names, separator)
    rows = body.index.to_numpy()
    if len(empty) and empty[0] < len(body) - len(empty):  # Those at the end shift no row.
        records = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        blank = [row for row, cells in enumerate(records, 1) if len(cells) < 2]
        rows = np.setdiff1d(rows, np.intersect1d(rows[empty], blank))
    return Cells(body.iloc[:, : len(names)].set_axis(names, axis="columns"), rows, separator)


def _has_row_names(
    body: pd.DataFrame, names: list[str], columns: Sequence[str], text: str, separator: str
) -> bool:
    """Whether each row begins with a name that the header lacks, as R's write.table leaves it."""
    if len(body) < 2 or body.shape[1] != len(names) + 1:
        return False
    first, second, last = (body.iloc[:, at] for at in (0, 1, -1))
    if (last == "").all() or (first == "").any() or not first.is_unique:
        return False
    if all(f'\n"{name}"' in text for name in first.head(3)) and f'"{names[0]}"' in text:
        return bool(first.str.fullmatch(r"[\d.]+").all() or (last != "").all())
    # Unquoted, the extra cell may also be a last column with no name, or follow a decimal comma.
    is_numbered = (
        first.str.fullmatch(r"\d{1,9}").all() and first.astype(int).is_monotonic_increasing
    )
    is_wanted = name_key(names[0]) in map(name_key, columns)
    could_be_ids = not is_wanted and second.str.fullmatch(r"-?\d+[.,]\d+").any()
    head = body.head(ROWS_SEARCHED).iloc[:, 1:]
    digits = np.array([cells.str.fullmatch(r"-?\d+").all() for _, cells in head.items()])
    could_be_split = separator == "," and (digits[:-1] & digits[1:]).any()
    has_points = any(cells.str.fullmatch(r"-?\d+\.\d+").any() for _, cells in head.items())
    is_clear = not could_be_ids and (has_points or not could_be_split)
    return bool(is_numbered and (last != "").all() and is_clear)


def _split(lines: list[str], separator: str) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(reader, ROWS_SEARCHED))
    except csv.Error:  # Under the wrong separator, a quotation mark can swallow the file.
        return [[]]


def _regularity(rows: list[list[str]]) -> int:
    """How many rows share the commonest number of cells, if that is more than one."""
    return int(np.bincount([len(row) for row in rows], minlength=3)[2:].max())


def _check_widths(body: pd.DataFrame, names: list[str], separator: str) -> None:
    overflows = (body.iloc[:, len(names) :] != "").any(axis="columns")
    if overflows.any():
        raise _too_many_cells(overflows.idxmax(), separator)
    if separator == " ":
        counts = (body != "").sum(axis="columns")
        short = (counts > 0) & (counts < sum(map(bool, names)))
        if short.any():
            raise InputError(
                f"row {short.idxmax()} has too few cells, and spaces do not show which is "
                "empty. Write NA in empty cells, or separate the columns with commas."
            )


def _too_many_cells(row: object, separator: str) -> InputError:
    return InputError(
        f"row {row} has more cells than the header has names. If a value holds {separator!r}, "
        "put it in quotation marks; if a column has no name, as R's row names, give it one."
    )
