"""Checking the arguments of public functions against their annotations."""

import functools
import inspect
import os
import reprlib
import typing
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MappingView, Sequence
from numbers import Integral, Real
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np
import pandas as pd

from .errors import InputError, suggest

Target = TypeVar("Target", bound=Callable[..., Any])

NAMES: dict[Any, str] = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "a string",
    os.PathLike: "a path",
    Callable: "a function",
    np.ndarray: "an array",
}
LISTS = (list, tuple, Sequence, Collection, Iterable)
MAPPINGS = (dict, Mapping)


def checked(target: Target) -> Target:
    """Make a function, a method or a class refuse arguments that its annotations do not allow."""
    if isinstance(target, type):
        target.__init__ = checked(target.__init__)  # pyright: ignore[reportAttributeAccessIssue]
        return typing.cast(Target, target)
    signature = inspect.signature(target)

    @functools.cache  # On the first call, since an annotation may name a class defined later.
    def annotations() -> dict[str, Any]:
        written = {k: v for k, v in target.__annotations__.items() if k != "return"}
        holder = SimpleNamespace(__annotations__=written)
        return typing.get_type_hints(holder, target.__globals__, include_extras=True)

    @functools.wraps(target)
    def checking(*arguments: Any, **options: Any) -> Any:
        try:
            given = signature.bind(*arguments, **options).arguments
        except TypeError as error:
            called = target.__qualname__.removesuffix(".__init__")
            raise TypeError(f"{called}(): {error}") from None
        for name, value in given.items():
            parameter, wanted = signature.parameters[name], annotations().get(name, Any)
            if parameter.kind is parameter.VAR_KEYWORD:
                for key, item in value.items():
                    check_type(key, item, wanted)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                for item in value:
                    check_type(f"Each of the {name}", item, wanted)
            else:
                check_type(name, value, wanted)
        return target(*arguments, **options)

    return typing.cast(Target, checking)


def check_type(name: str, value: object, wanted: Any) -> None:
    """Refuse a value that is not of the type `wanted`, which is written as an annotation."""
    if not fits(value, wanted):
        message = f"{name} must be {_described(wanted)}, not {_Brief().repr(value)}."
        raise InputError(f"{message} {_remedy(value, wanted)}".rstrip())


def check_call(name: str, function: Any, /, *arguments: str, **options: Any) -> None:
    """Refuse a user's function that cannot be called with arguments of these names, in order."""
    try:
        plain = getattr(function, "py_func", function)  # What a numba kernel was compiled from.
        signature = inspect.signature(plain, follow_wrapped=False)
    except ValueError:
        return  # A function written in C need not say what it takes.
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        call = ", ".join([*arguments, *(f"{key}=..." for key in options)])
        raise InputError(f"{name} must take ({call}), but calling it so fails: {error}.") from None


def by_name(name: str, items: Mapping[Any, Any]) -> dict[str, Any]:
    """A dict with its keys as text. Refuses keys such as 1 and "1", of which one would be lost."""
    named = {str(key): item for key, item in items.items()}
    if len(named) < len(items):
        raise InputError(f"Two of the names in {name} read the same. Rename one.")
    return named


def fits(value: Any, wanted: Any) -> bool:
    """Whether a value is of a type, as a user means it: a bool is no number, a string no list."""
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    if kind is Any:
        return True
    if kind is Annotated:
        return fits(value, parts[0])
    if kind in (Union, UnionType):
        return any(fits(value, part) for part in parts)
    if kind is Literal:
        return any(fits(value, type(part)) and value == part for part in parts)
    if kind is bool:
        return isinstance(value, bool | np.bool_)
    if kind in (int, float):
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if kind in MAPPINGS:
        keys, items = parts or (Any, Any)
        return isinstance(value, Mapping) and all(
            fits(key, keys) and fits(item, items) for key, item in value.items()
        )
    if kind in LISTS:
        return _fits_list(value, kind, parts or (Any, ...))
    if kind is Callable:
        return callable(value) and not isinstance(value, type)
    return isinstance(value, kind)


def _fits_list(value: Any, kind: Any, parts: tuple[Any, ...]) -> bool:
    if kind is Iterable and isinstance(value, Iterator):
        return True  # Looking at its items would use them up.
    unordered = kind in (Collection, Iterable) and isinstance(value, set | frozenset)
    ordered = isinstance(value, Sequence | MappingView | pd.Series | pd.Index) or (
        isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray) and value.ndim > 0
    )
    if isinstance(value, str | bytes) or not (ordered or unordered):
        return False
    items: Any = value
    if kind is tuple and parts[-1] is not ...:
        return len(items) == len(parts) and all(map(fits, items, parts))
    return parts[0] is Any or all(fits(item, parts[0]) for item in items)


def _described(wanted: Any) -> str:
    kind, parts = get_origin(wanted) or wanted, get_args(wanted)
    if kind is Annotated:
        return parts[1]
    if kind in (Union, UnionType, Literal):
        *others, last = dict.fromkeys(map(repr if kind is Literal else _described, parts))
        return f"{', '.join(others)} or {last}" if others else last
    if kind is tuple and parts and parts[-1] is not ...:
        return f"({', '.join(map(_described, parts))})"
    if kind in LISTS or kind in MAPPINGS:
        name, item = ("a list", parts[:1]) if kind in LISTS else ("a dict", parts[1:])
        if kind in MAPPINGS and parts[:1] == (str,):
            name += " by name"
        return f"{name} (each item {_described(item[0])})" if item and item[0] is not Any else name
    return NAMES.get(kind) or _with_article(kind.__name__)


class _Brief(reprlib.Repr):
    """Shows plain values, and only the type of anything larger."""

    def repr_instance(self, x: object, level: int) -> str:
        if isinstance(x, type):
            return f"the class {x.__name__}"
        is_plain = isinstance(x, bytes | Real | np.generic | NoneType)
        return repr(x)[:60] if is_plain else _with_article(type(x).__name__)


def _with_article(name: str) -> str:
    if name.endswith("s"):
        return name
    return f"{'an' if name[0].lower() in 'aeiou' else 'a'} {name}"


def _remedy(value: object, wanted: Any) -> str:
    """The way out of the commonest slips: a misspelling, a class not called, a table not read."""
    kinds = _alternatives(wanted)
    words = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
    if words and isinstance(value, str):
        nearest = suggest(value, words)
        return nearest if nearest.endswith("?") else ""
    classes = [kind for kind in kinds if isinstance(kind, type)]
    ours = tuple(kind for kind in classes if kind.__module__.startswith("matechoice."))
    items = value.values() if isinstance(value, dict) else value if type(value) is list else [value]
    for item in items:
        if isinstance(item, type) and issubclass(item, ours):
            return f"Write {item.__name__}(...), with its parentheses."
    readers = [
        f"{kind.__name__}.{reader}"
        for kind in ours
        for reader in [name for name in vars(kind) if name.startswith("from_")][:1]
    ]
    if readers and isinstance(value, pd.DataFrame | str | os.PathLike | dict):
        return f"Read the table first, with {' or '.join(readers)}, and pass what that returns."
    return ""


def _alternatives(wanted: Any) -> list[Any]:
    kind, parts = get_origin(wanted), get_args(wanted)
    if kind is Annotated:
        return _alternatives(parts[0])
    if kind in (Union, UnionType):
        return [each for part in parts for each in _alternatives(part)]
    return [wanted]
