"""Measurements that the user gives as arrays, lists or series, and not as a table."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..frames import with_types
from ..table import Table


def as_measurements(values: Any, name: str, traits: int | None = None) -> np.ndarray:
    """An array that the user gave, as a [row, trait] copy."""
    try:
        array = _as_floats(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only: {error}.") from None
    if array.ndim == 1:
        array = array.reshape(len(array), 1 if len(array) else traits or 1)
    if array.ndim != 2 or array.shape[1] != (traits or array.shape[1] or 1):
        raise InputError(
            f"{name} has shape {array.shape}. Give one value for each individual, or a row for "
            "each with the same traits as in the other arrays."
        )
    return array


def _as_floats(values: Any) -> np.ndarray:
    """Floats, with NaN for what is masked or missing, and with dates in days."""
    if isinstance(values, pd.DataFrame):
        return np.column_stack([_as_floats(column) for _, column in values.items()])
    if isinstance(values, np.ma.MaskedArray):
        array = np.full(values.shape, np.nan)
        array[~np.ma.getmaskarray(values)] = _as_floats(values.compressed())
        return array
    if isinstance(values, pd.Series):
        return Table(with_types(values.to_frame("values"))).parsed("values")
    if isinstance(values, list | tuple):
        kinds = set(map(type, values))
        if any(issubclass(kind, list | tuple | np.ndarray) for kind in kinds):
            return np.array([_as_floats(row) for row in values])
        if kinds & {bool, np.bool_}:
            return _as_floats(pd.Series(values, dtype=object))
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise TypeError("these are complex")
    if array.dtype.kind in "mMO" and array.ndim:
        return _as_floats(pd.Series(array.ravel())).reshape(array.shape)
    return np.array(array, dtype=float)
