"""Files as frames of raw cells, indexed by the row numbers that a spreadsheet shows."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.parquet
import pyreadstat
from pandas.io.common import get_handle

from . import declared
from .errors import InputError
from .frames import empty_rows, from_arrow
from .header import ROWS_SEARCHED, find_header, name_key
from .workbooks import WORKBOOKS, read_workbook

SEPARATORS = ("\t", ";", ",", "|", " ")


class Cells(NamedTuple):
    """A table's cells. For a file, `rows` are those that pandas would read: all but blank lines."""

    frame: pd.DataFrame
    rows: np.ndarray | None = None
    separator: str | None = None


def read_file(path: Path, columns: Sequence[str], encoding: str | None) -> Cells:
    """Read a file by its suffix; any unknown suffix means delimited text."""
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            frame = read_workbook(path, columns)
        elif suffix == ".parquet":
            frame = _read_parquet(path)
        elif suffix in (".sav", ".zsav"):
            frame = _read_coded(pyreadstat.read_sav, path)
        elif suffix == ".dta":
            frame = _read_coded(pyreadstat.read_dta, path)
        else:
            with get_handle(path, "rb", compression="infer", is_text=False) as opened:
                text = io.TextIOWrapper(io.BytesIO(opened.handle.read()), encoding or "utf-8-sig")
            return _read_text(text.read(), columns)
        return Cells(frame, frame.index.to_numpy())
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Give its encoding, such as "
            'encoding="cp1252" (Excel on Windows) or "utf-16", or save it as UTF-8.'
        ) from None
    except Exception as error:  # Each format's library has its own error types.
        raise InputError(f"{path.name} cannot be read: {error}") from error


def check_encoding(encoding: str | None) -> None:
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError:
        raise InputError(
            f'encoding cannot be {encoding!r}. Give one such as "cp1252" or "utf-16".'
        ) from None


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_parquet(path: Path) -> pd.DataFrame:
    table = pyarrow.parquet.read_table(path)
    frame = from_arrow(table)
    # Parquet stores a category of numbers as numbers, and pandas notes beside it what it was.
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return _numbered(frame.reset_index(drop=frame.index.names == [None]))


def _read_coded(read: Callable[..., Any], path: Path) -> pd.DataFrame:
    frame, about = read(str(path))
    columns = dict(frame.items())
    for name, labels in about.variable_value_labels.items():
        columns[name] = declared.labelled(columns[name], labels)
    return _numbered(pd.DataFrame(columns))


def _read_text(text: str, columns: Sequence[str]) -> Cells:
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
    body = _numbered(grid).iloc[position + 1 :].fillna("")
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
