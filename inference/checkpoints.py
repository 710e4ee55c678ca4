"""Finished tasks on disk, so that an interrupted run resumes and a longer one extends it."""

import dataclasses
import inspect
import os
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..data.digest import digest
from ..data.errors import InputError
from .output import check_writable, expanded, replacing


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A folder with one array per finished task. Reading it runs no code: there is no pickle.

    A file's name is a digest of `key` and of its task's argument, so a task finds only its own.
    """

    folder: Path
    key: str

    @staticmethod
    def open(folder: str | os.PathLike[str], *shared: Any) -> "Checkpoint":
        """Make the folder if need be. `shared` is all that results depend on, besides arguments."""
        return Checkpoint(make_folder(folder), fingerprint(version("matechoice"), *shared))

    def seed(self, fresh: int) -> int:
        """The seed of the first unseeded run here, which becomes `fresh` if there was none."""
        if (kept := self.read("seed")) is not None:
            return int(kept)
        self.write("seed", np.array(fresh))
        return fresh

    def read(self, argument: Any) -> np.ndarray | None:
        """A task's result, or None if it is absent or fails its checksum."""
        try:
            with self._path(argument).open("rb") as file:
                return np.load(file, allow_pickle=False)["result"]
        except (OSError, ValueError, EOFError, LookupError, BadZipFile):
            return None

    def write(self, argument: Any, result: np.ndarray) -> None:
        with replacing(self._path(argument)) as draft:
            np.savez(draft, result=result)

    def _path(self, argument: Any) -> Path:
        return self.folder / f"{digest(self.key, argument)}.npz"


def make_folder(folder: str | os.PathLike[str]) -> Path:
    """Make a checkpoint's folder if need be, or refuse one that cannot be written."""
    path = expanded(folder)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot use {str(path)!r} as a checkpoint: {error.strerror}. Name a folder that "
            "you may write to."
        ) from None
    check_writable(path / "task.npz")
    return path


def fingerprint(*values: Any) -> str:
    """As `digest`, but a function counts by its code and by the values that it refers to."""
    return digest(_spelled_out(values, set()))


def _spelled_out(value: Any, seen: set[int]) -> Any:
    value = getattr(value, "py_func", value)  # What a numba kernel was compiled from.
    if isinstance(value, ModuleType | type):
        return value.__name__
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, _spelled_out(value.co_consts, seen)]
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, Mapping):
        return _spelled_out(list(value.items()), seen)
    if isinstance(value, list | tuple):
        return [_spelled_out(item, seen) for item in value]
    if dataclasses.is_dataclass(value):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return [type(value).__name__, _spelled_out(fields, seen)]
    if not callable(value) or id(value) in seen:
        return value
    return _spelled_out(_ingredients(value), seen | {id(value)})


def _ingredients(function: Any) -> list[Any]:
    if isinstance(function, partial):
        return [function.func, function.args, function.keywords]
    if inspect.ismethod(function):
        return [function.__func__, getattr(function.__self__, "__dict__", None)]
    if not inspect.isfunction(function):
        call = type(function).__call__
        state = [call, getattr(function, "__dict__", None)] if inspect.isfunction(call) else []
        return [function, *state]
    # Other modules' functions count by their own code alone, or this would walk whole libraries.
    names = sorted(_names(function.__code__) & function.__globals__.keys())
    used = [function.__globals__[name] for name in names]
    used = [
        item.__code__
        if inspect.isfunction(item) and item.__module__ != function.__module__
        else item
        for item in used
    ]
    enclosed = inspect.getclosurevars(function).nonlocals
    return [function.__code__, function.__defaults__, function.__kwdefaults__, enclosed, used]


def _names(code: CodeType) -> set[str]:
    inner = [_names(const) for const in code.co_consts if isinstance(const, CodeType)]
    return set(code.co_names).union(*inner)
