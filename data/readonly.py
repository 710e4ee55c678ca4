"""A frame that refuses edits, so that what was computed from it stays true."""

from collections.abc import Callable
from functools import partialmethod
from typing import Any, NoReturn

import pandas as pd

from .errors import InputError

COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
EDITS = ("__setitem__", "__delitem__", "_update_inplace", "insert", "isetitem", "pop", "update")
INDEXERS = ("at", "iat", "iloc", "loc")
EDITS_IF_IN_PLACE = (
    *("bfill", "clip", "drop", "drop_duplicates", "dropna", "eval", "ffill", "fillna"),
    *("interpolate", "mask", "query", "rename", "rename_axis", "replace", "reset_index"),
    *("set_index", "sort_index", "sort_values", "where"),
)


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise InputError(
        "A log's frame cannot be edited, since results depend on it. Edit log.frame.copy(), and "
        "read that with ChoiceLog.from_table."
    )


class ReadOnlyFrame(pd.DataFrame):
    """Whatever is made from it, by a selection or by `copy`, is an ordinary frame."""

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return part if COPIES_ON_WRITE else part.copy()  # An edit of it would reach the frame.

    def __setattr__(self, name: str, value: Any) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not name.startswith("_"):
            _refuse()
        super().__setattr__(name, value)


class _Indexer:
    """`loc` and its like, for reading only."""

    __setitem__ = _refuse

    def __init__(self, indexer: Any) -> None:
        self._indexer = indexer

    def __getitem__(self, key: Any) -> Any:
        return self._indexer[key]

    def __call__(self, axis: Any = None) -> "_Indexer":
        return _Indexer(self._indexer(axis))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._indexer, name)


def _unless_in_place(
    frame: pd.DataFrame, method: Callable[..., Any], /, *arguments: Any, **options: Any
) -> Any:
    return _refuse() if options.get("inplace") else method(frame, *arguments, **options)


def _reading(indexer: property) -> property:
    return property(lambda frame: _Indexer(indexer.__get__(frame)))


for _name in EDITS:
    setattr(ReadOnlyFrame, _name, _refuse)
for _name in INDEXERS:
    setattr(ReadOnlyFrame, _name, _reading(getattr(pd.DataFrame, _name)))
for _name in EDITS_IF_IN_PLACE:
    setattr(ReadOnlyFrame, _name, partialmethod(_unless_in_place, getattr(pd.DataFrame, _name)))
