"""Taking a frame with the types that it declares, and clearing it of what is not data."""

from collections.abc import Collection, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype, is_numeric_dtype

from . import declared
from .errors import InputError
from .labels import alphabetical

# Without these, whole numbers with a gap among them would become floats, and long ids would merge.
WHOLE_NUMBERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
# What Qualtrics writes beneath two of its column names.
QUALTRICS_TITLES = {("ResponseId", "Response ID"), ("StartDate", "Start Date")}


class Cells(NamedTuple):
    """A table's cells. For a file, `rows` are those that pandas would read: all but blank lines."""

    frame: pd.DataFrame
    rows: np.ndarray | None = None
    separator: str | None = None


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With its rows counted from 1, as a spreadsheet shows them."""
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def as_frame(source: Any, argument: str) -> pd.DataFrame:
    """A pandas or Polars frame, or a dict of columns, with a number for each row."""
    if hasattr(source, "to_arrow"):
        source = source.to_arrow()
    if isinstance(source, pa.Table):
        source = from_arrow(source)
    elif hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if not isinstance(source, pd.DataFrame | Mapping):
        raise InputError(f"{argument} must be a path or a DataFrame, not {type(source).__name__}.")
    if isinstance(source, Mapping):
        source = {name: _as_column(values) for name, values in source.items()}
    try:
        frame = pd.DataFrame(source)
    except (TypeError, ValueError) as error:
        raise InputError(f"{argument} must hold columns of one length: {error}.") from None
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        return frame.reset_index(named).reset_index(drop=True)
    keeps_its_numbers = frame.index.dtype.kind == "i" and frame.index.is_unique
    return frame if keeps_its_numbers else frame.reset_index(drop=True)


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """An Arrow table, from Parquet or Polars, as a pandas frame."""
    for at, field in enumerate(table.schema):
        # Polars numbers its levels without a sign, which older Arrow cannot hand to pandas.
        if pa.types.is_dictionary(field.type):
            signed = pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered)
            table = table.set_column(at, field.with_type(signed), table.column(at).cast(signed))
    frame = table.to_pandas(types_mapper=WHOLE_NUMBERS.get)
    for field in table.schema:
        # A Polars Categorical, unlike its Enum, lists its levels as they happened to come.
        if any(key.startswith(b"_PL_CATEGORICAL") for key in field.metadata or ()):
            levels = sorted(frame[field.name].cat.categories, key=alphabetical)
            frame[field.name] = frame[field.name].cat.reorder_categories(levels)
    return frame


def without_questions(frame: pd.DataFrame) -> pd.DataFrame:
    """Without the rows of questions and of import ids that Qualtrics puts beneath the header."""
    head = frame.head(2).to_numpy(dtype=object)
    for row, cells in enumerate(head):
        if any(isinstance(cell, str) and cell.startswith('{"ImportId"') for cell in cells):
            return frame.iloc[row + 1 :]
    titles = {pair for cells in head[:1] for pair in zip(frame, map(str, cells), strict=True)}
    return frame.iloc[1:] if titles & QUALTRICS_TITLES else frame


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Without unnamed columns and empty rows, and with distinct text for names."""
    names = [" ".join(str(name).replace("\ufeff", "").split()) for name in frame.columns]
    # A repeated name gains trailing spaces: `find` then refuses it, if anyone asks for it.
    names = [name and name + " " * names[:index].count(name) for index, name in enumerate(names)]
    frame = frame.set_axis(names, axis="columns").loc[:, [bool(name) for name in names]]
    empty = empty_rows(frame)
    return frame.drop(index=frame.index[empty]) if len(empty) else frame


def empty_rows(frame: pd.DataFrame) -> np.ndarray:
    """The positions of the rows that hold nothing."""
    empty = np.arange(len(frame))
    for _, column in frame.items():
        rest = column.iloc[empty]
        blank = rest.isna()
        if not is_numeric_dtype(rest) and rest.dtype.kind not in "mM":
            blank |= rest.astype(str).str.strip() == ""
        empty = empty[blank.to_numpy(dtype=bool)]
        if not len(empty):
            break
    return empty


def with_types(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each type in the one form that the rest of the reader knows."""
    changed = {}
    for name, dtype in frame.dtypes.items():
        if dtype.kind in "OVc" and not isinstance(dtype, pd.StringDtype):
            column: Any = frame[name]
            if (plain := _with_type(column)) is not column:
                changed[name] = plain
    return pd.DataFrame(dict(frame.items()) | changed) if changed else frame


def _with_type(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.ArrowDtype):
        column = pa.array(column).to_pandas().set_axis(column.index)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column if declared.note_of(column) else column.cat.as_ordered()
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "c":  # As floats, complex numbers would lose a part unannounced.
        positions, texts = pd.factorize(column.map(str, na_action="ignore"))
        return pd.Series(
            declared.categorical(positions, list(texts), declared.QUANTITY), column.index
        )
    if column.dtype != object or infer_dtype(column) in ("string", "boolean", "floating"):
        return column
    kinds = set(map(type, column.dropna().tolist()))
    truths = kinds & {bool, np.bool_}
    # As text, TRUE among numbers is refused; as it is, it would pass for 1.
    as_text = truths if any(issubclass(kind, Number) for kind in kinds - truths) else set()
    # Parquet and Polars also hold lists, records and binary data.
    as_text |= {
        kind for kind in kinds if issubclass(kind, Collection) and not issubclass(kind, str)
    }
    if as_text:
        return column.map(lambda cell: _as_text(cell) if type(cell) in as_text else cell)
    filled = column.mask(column.map(lambda cell: isinstance(cell, str) and not cell))
    return pd.to_timedelta(filled) if infer_dtype(filled) == "timedelta" else column


def _as_text(cell: object) -> str:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _as_column(values: Any) -> Any:
    """A dict's column, without the conversions by which pandas would lose a type."""
    if isinstance(values, np.ma.MaskedArray) and values.ndim == 1:
        values = values.tolist() if values.dtype.kind in "iu" else pd.Series(values).array
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        if type(np.ma.masked) in kinds:
            return _as_column([None if cell is np.ma.masked else cell for cell in values])
        if kinds == {int, type(None)}:
            return pd.array(values)
    return values
