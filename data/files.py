"""Files as frames of raw cells, indexed by the row numbers that a spreadsheet shows."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .errors import InputError, listed
from .header import ROWS_SEARCHED, find_header

SEPARATORS = ("\t", ";", ",", "|", " ")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class Cells(NamedTuple):
    """A file's cells. SPSS and Stata files also have `labelled`: codes replaced by their labels."""

    frame: pd.DataFrame
    labelled: pd.DataFrame | None = None
    separator: str | None = None


def read_file(path: Path, columns: Sequence[str], encoding: str | None) -> Cells:
    """Read a file by its suffix; any unknown suffix means delimited text."""
    if not path.is_file():
        raise InputError(f"There is no file {str(path)!r}. Check the path.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            return Cells(_read_workbook(path, columns))
        if suffix == ".parquet":
            frame = pd.read_parquet(path)
            return Cells(_numbered(frame.reset_index(drop=frame.index.names == [None])))
        if suffix in (".sav", ".zsav"):
            return _read_coded(pd.read_spss, path)
        if suffix == ".dta":
            return _read_coded(pd.read_stata, path)
        return _read_text(path.read_text(encoding=encoding or "utf-8-sig"), columns)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    except UnicodeError:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8'} text. Give its encoding, such as "
            'encoding="cp1252" (Excel on Windows) or "utf-16", or save it as UTF-8.'
        ) from None
    except Exception as error:  # Each format's library has its own error types.
        raise InputError(f"{path.name} cannot be read: {error}") from error


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _read_coded(read: Callable[..., Any], path: Path) -> Cells:
    codes, labelled = (_numbered(read(path, convert_categoricals=on)) for on in (False, True))
    return Cells(codes, labelled)


def _read_workbook(path: Path, columns: Sequence[str]) -> pd.DataFrame:
    sheets = pd.read_excel(
        path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    headers = {
        name: find_header(sheet.head(ROWS_SEARCHED).map(str).to_numpy().tolist(), columns)
        for name, sheet in sheets.items()
        if len(sheet)
    }
    if not headers:
        raise InputError("the workbook is empty.")
    best = max((header.named, header.is_words) for header in headers.values())
    names = [name for name, header in headers.items() if (header.named, header.is_words) == best]
    if len(names) > 1 and best[0] == len(columns):
        raise InputError(
            f"sheets {listed(map(repr, names))} could each be the table. Save one by itself, "
            "or pass pandas.read_excel(path, sheet_name=...)."
        )
    sheet, position = _numbered(sheets[names[0]]), headers[names[0]].position
    return sheet.iloc[position + 1 :].set_axis(sheet.iloc[position].tolist(), axis="columns")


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
    _check_widths(body, names, separator)
    return Cells(body.iloc[:, : len(names)].set_axis(names, axis="columns"), separator=separator)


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
        "put it in quotation marks; if a column has no name, give it one."
    )
