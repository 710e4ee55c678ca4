"""Advice as a value: a change that code can make, worded as Python or as flags."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from ..data.errors import InputError, listed
from ..inference.families import family_of, family_with
from ..inference.settings import Sampling
from .families import LAYER, Admitting, Commanded, Reread


@dataclass(frozen=True, repr=False)
class Advice:
    """A change to the model, to the reading of the data, or to the sampling.

    Attributes:
        purpose: The opening of its sentence, such as "To allow for habitat".
        model: The model to fit instead.
        reading: Keywords for the reader, such as `group`.
        sampling: Keywords for `sample`, such as `draws`.
        logarithms: Columns to replace by their logarithms.
        flags: The same change on the command line. If there are any, it is worded by them.
    """

    purpose: str
    model: Any = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    sampling: Mapping[str, Any] = field(default_factory=dict)
    logarithms: tuple[str, ...] = ()
    flags: str = ""

    def apply(self, model: Any, data: Any) -> tuple[Any, Any]:
        """The model and the data after the change, for `sample(..., **advice.sampling)`."""
        if self.reading:
            data = family_of(model, Reread, "This advice", LAYER).reread(data, **self.reading)
        if self.logarithms:
            family = family_of(model, Reread, "This advice", LAYER)
            data = family.with_logarithms(data, self.logarithms)
        return model if self.model is None else self.model, data

    def __str__(self) -> str:
        steps = [f"replace {name} by its logarithm in the table" for name in self.logarithms]
        if self.flags:
            steps.append(f"run again with {self.flags}")
        else:
            steps += [f"read the table with {_keywords(self.reading)}"] * bool(self.reading)
            steps += [f"fit {self.model!r}"] * (self.model is not None)
            steps += [f"run again with {_keywords(self.sampling)}"] * bool(self.sampling)
        return f"{self.purpose}, {listed(steps)}."

    __repr__ = __str__


def is_accepted(advice: Advice, result: Any) -> bool:
    """Whether advice changes anything, and the result's data would accept the change."""
    if not hasattr(result, "model"):
        return True
    is_changed = getattr(result, "is_changed", False)
    if advice.model is not None and (is_changed or not _changes(advice, result.model)):
        return False
    try:
        Sampling(0, **{k: v for k, v in advice.sampling.items() if hasattr(Sampling, k)})
        family = family_with(result, Admitting, LAYER)
        if family and (advice.model is not None or advice.reading or advice.logarithms):
            family.admit(*advice.apply(result.model, result.data))
    except InputError:
        return False
    return True


def conflicts(advice: Advice, earlier: Iterable[Advice], model: Any) -> bool:
    """Whether earlier advice gives one of the same options another value."""
    ours = _changes(advice, model)
    return any(
        ours.get(name, value) != value
        for other in earlier
        if type(other.model) is type(advice.model)
        for name, value in _changes(other, model).items()
    )


def flags_of(advice: Advice, result: Any) -> str:
    """Advice on a result as its command's options; nothing if the command has none for it."""
    options = {**advice.reading, **advice.sampling}
    if advice.model is not None:
        family = family_with(result, Commanded, LAYER)
        if not family or (theirs := family.command_options(advice.model, result.model)) is None:
            return ""
        options = theirs | options
    return " ".join(_flag(name.replace("_", "-"), value) for name, value in options.items())


def differences(model: Any, base: Any) -> dict[str, Any]:
    """The options of a model that are not as in another."""
    own = {one.name: getattr(model, one.name) for one in fields(model)}
    return {name: value for name, value in own.items() if getattr(base, name, None) != value}


def _changes(advice: Advice, model: Any) -> dict[str, Any]:
    changes = dict(advice.reading)
    if advice.model is not None:
        changes |= differences(advice.model, model)
        if type(advice.model) is not type(model):
            changes[type(advice.model).__name__] = True
    return changes


def _keywords(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name}"
    values = value if isinstance(value, list | tuple) else [value]
    return " ".join(f"--{name} {shlex.quote(str(one))}" for one in values)
