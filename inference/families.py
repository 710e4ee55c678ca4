"""The table of model families, through which shared verbs reach a family's own code."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from ..data.errors import InputError

FAMILIES = ("matching", "screening", "couples", "quality")


def family_module(layer: str, family: object) -> ModuleType:
    """The module of a family in a layer, imported when it is first needed."""
    if family not in FAMILIES:
        raise InputError(f"There is no family of models named {family!r}.")
    return import_module(f"..{layer}.{family}", __package__)


def optional_hook(owner: Any, name: str, layer: str = "inference") -> Callable[..., Any] | None:
    """The function `name` of the family of a model or result, if that family defines it."""
    if isinstance(owner, type):
        raise InputError(f"Write {owner.__name__}(...), with its parentheses.")
    if not isinstance(getattr(owner, "family", None), str):
        raise InputError(f"A model or a result is needed here, not {type(owner).__name__}.")
    if layer == "inference" and getattr(owner, "is_changed", False):
        from .graphs import CHANGED

        if name in CHANGED:
            return CHANGED[name]
    return getattr(family_module(layer, owner.family), name, None)


def hook(owner: Any, name: str, layer: str = "inference", verb: str = "") -> Callable[..., Any]:
    """As `optional_hook`, but refuses the user's `verb` where the family lacks it."""
    function = optional_hook(owner, name, layer)
    if function is None:
        subject = type(getattr(owner, "model", owner)).__name__
        raise InputError(f"{verb or name} does not apply to {subject}.")
    return function
