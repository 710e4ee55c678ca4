"""A table's columns, each with its type settled once, for the data classes that keep them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from . import cells, dates, declared, labels
from .table import Table


def typed(table: Table, ids: Iterable[str] = ()) -> pd.DataFrame:
    """Every column as numbers, as plain text, or with a type that `declared` describes."""
    id_columns, columns = set(map(table.find, ids)), {}
    for name, column in table.frame.items():
        name = str(name)
        if name in id_columns:
            columns[name] = table.ids(name)
        elif table.is_repeated(name):
            columns[name] = column.astype(str)
        else:
            columns[name] = _typed(table, name, column)
    return pd.DataFrame(columns, index=table.frame.index)


def as_labels(column: pd.Series) -> pd.Categorical:
    """A column as tidy labels, in their order."""
    positions, names = labels.levels(column)
    has_order = declared.has_order(column)
    if any(map(cells.is_error, names)) or (not has_order and labels.doubtful(names)):
        return declared.categorical(positions, names, declared.UNCHECKED)
    return declared.categorical(positions, names, ordered=has_order)


def _typed(table: Table, name: str, column: pd.Series) -> Any:
    if column.dtype.kind in "iu":
        if not column.hasnans:
            return column.to_numpy(np.uint64 if column.max() >= 2**63 else np.int64)
        if (column.abs() >= cells.LARGEST_EXACT).any():
            return _numbers(table.numbers(name), column)
    if is_numeric_dtype(column) or column.dtype.kind == "m":
        return table.parsed(name)
    if codes := declared.code_of(column):
        are_plain = len(set(codes.values())) == len(codes) and not declared.non_answers(column)
        if declared.is_category(column) or not are_plain:
            return column.array
        column = declared.decoded(column)
        return _typed(Table(column.to_frame(name)), name, column)
    if declared.is_category(column):
        return column.array if is_numeric_dtype(column.cat.categories) else as_labels(column)
    if table.readings(name)[2].unreadable.any():
        return _text(table, name, column)
    if table.decimal_mark(name) is None:
        return declared.categorical(*labels.levels(column), declared.AMBIGUOUS)
    return _numbers(table.parsed(name), column, table.readings(name)[:2])


def _numbers(values: np.ndarray, column: pd.Series, cells_of: Any = None) -> Any:
    """Cells that are all numbers. They keep their text if that tells apart 1.1 and 1.10."""
    positions, distinct = cells_of or pd.factorize(column)
    filled = ~np.isnan(values)
    is_exact = not (np.abs(values) >= cells.LARGEST_EXACT).any()
    if not is_exact or len(np.unique(values[filled])) < len(np.unique(positions[filled])):
        texts = [cells.without_zeros(cells.spelling(cell) or "") for cell in distinct.tolist()]
        present, firsts = np.unique(positions[filled], return_index=True)
        code_of = dict(zip((texts[at] for at in present), values[filled][firsts], strict=True))
        if not is_exact or len(set(code_of.values())) < len(code_of):
            names = sorted(code_of, key=lambda text: (code_of[text], text))
            places = np.append(pd.Index(names).get_indexer(pd.Index(texts)), -1)[positions]
            return declared.with_codes(places, names, [float(code_of[text]) for text in names])
    is_whole = filled.all() and (values == np.round(values)).all()
    return values.astype(np.int64) if is_whole else values


def _text(table: Table, name: str, column: pd.Series) -> Any:
    found = as_labels(column)
    positions, names = found.codes, found.categories.tolist()
    if {text.casefold() for text in names} <= cells.TRUTHS.keys():
        codes = [cells.TRUTHS[text.casefold()] for text in names]
        return declared.with_codes(positions, names, codes)
    if found.categories.name == declared.UNCHECKED:
        return found
    if _share_of_quantities(positions[positions >= 0], names) + table.share_numeric(name) >= 0.5:
        meant = found.remove_categories([t for t in names if t.casefold() in cells.MISSING_NUMBER])
        positions, names = meant.codes, meant.categories.tolist()
        # A selection of rows may not show whether the day or the month comes first.
        if not all(map(dates.ISO.fullmatch, names)) and (settled := dates.read_dates(names)):
            places, distinct = pd.factorize(np.array(settled[0], dtype=object), sort=True)
            positions, names = np.append(places, -1)[positions], distinct.tolist()
        return declared.categorical(positions, names, declared.QUANTITY)
    if labels.lookalikes(names):
        return found.as_ordered()  # So that no selection of rows makes them doubtful.
    return np.array([*names, None], dtype=object)[positions]


def _share_of_quantities(positions: np.ndarray, names: list[str]) -> float:
    """The share of these cells that are such as $5 or 5 mm. Decades, such as 20s, are labels."""
    found = [at for at, text in enumerate(names) if cells.QUANTITY.fullmatch(text)]
    are_decades = all(names[at].endswith("0s") for at in found)
    return 0.0 if are_decades else float(np.isin(positions, found).mean())
