"""Files as frames of raw cells, indexed by the row numbers that a spreadsheet shows."""

import codecs
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet
import pyreadstat
from pandas.io.common import get_handle

from . import declared
from .delimited import read_text
from .errors import InputError
from .frames import Cells, from_arrow, numbered
from .workbooks import WORKBOOKS, read_workbook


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
                text = io.TextIOWrapper(opened.handle, encoding or "utf-8-sig").read()
            return read_text(text, columns)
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


def _read_parquet(path: Path) -> pd.DataFrame:
    table = pyarrow.parquet.read_table(path)
    frame = from_arrow(table)
    # Parquet stores a category of numbers as numbers, and pandas notes beside it what it was.
    for column in (table.schema.pandas_metadata or {}).get("columns", []):
        if column["pandas_type"] == "categorical" and column["name"] in frame:
            frame[column["name"]] = frame[column["name"]].astype("category")
    return numbered(frame.reset_index(drop=frame.index.names == [None]))


def _read_coded(read: Callable[..., Any], path: Path) -> pd.DataFrame:
    frame, about = read(str(path))
    columns = dict(frame.items())
    for name, labels in about.variable_value_labels.items():
        columns[name] = declared.labelled(columns[name], labels)
    return numbered(pd.DataFrame(columns))
