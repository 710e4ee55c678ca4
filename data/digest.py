"""A short digest of values, by which results know that they share their data."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd


def digest(*values: Any) -> str:
    """A digest of arrays, frames, dataclasses, containers and scalars, stable across processes."""
    hasher = hashlib.sha256()
    for part in _parts(values):
        hasher.update(part)
    return hasher.hexdigest()[:32]


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, pd.DataFrame):
        yield from _parts(dict(value.items()))
    elif isinstance(value, np.ndarray | pd.Series | pd.Index):
        array = np.asarray(value)
        if array.dtype.kind in "biuf":
            yield f"{array.dtype.str}{array.shape}".encode()
            yield np.ascontiguousarray(array).ravel().view(np.uint8)
        else:
            yield "\0".join(map(str, array.ravel().tolist())).encode()
    elif dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        yield from _parts((type(value).__name__, fields))
    elif isinstance(value, Mapping):
        yield from _parts(list(value.items()))
    elif isinstance(value, list | tuple):
        yield f"[{len(value)}".encode()
        for item in value:
            yield from _parts(item)
    elif callable(value):
        yield from _parts(getattr(value, "__qualname__", type(value).__qualname__))
    else:
        yield f"{value.item() if isinstance(value, np.generic) else value!r};".encode()
