"""The one table reader: from any file or frame to a `Table`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .errors import InputError, check_choice
from .files import check_encoding, read_file
from .frames import Cells, as_frame, tidy, with_types, without_questions
from .summaries import refuse_summary_rows
from .table import Table

# A path, a pandas or Polars frame, or a dict of columns.
Source = Any


def read_table(
    source: Source,
    columns: Sequence[str | None] = (),
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    argument: str = "table",
) -> Table:
    """Read a file or a frame.

    Args:
        source: A path, a pandas or Polars frame, or a dict of columns.
        columns: Names, or patterns with a `*`, by which the header is found. None is skipped.
        encoding: The encoding of a text file; UTF-8 by default.
        decimal: "." or ",", for a table in which numbers such as 1,234 leave it open.
        argument: What the caller names `source`, for messages.
    """
    check_choice("decimal", decimal, [None, ".", ","])
    check_encoding(encoding)
    wanted = [str(column) for column in columns if column is not None]
    if isinstance(source, str | os.PathLike):
        raw = read_file(Path(source).expanduser(), wanted, encoding)
    else:
        raw = Cells(as_frame(source, argument))
    body = without_questions(raw.frame)
    frame = with_types(tidy(body))
    if frame.empty:
        raise InputError("The table has no rows of data.")
    refuse_summary_rows(frame)
    file_rows = None if raw.rows is None else raw.rows[raw.rows >= body.index[0]]
    table = Table(frame, decimal, raw.separator, file_rows, is_raw=True)
    for column in wanted:
        if "*" not in column:
            table.find(column)
    return table
