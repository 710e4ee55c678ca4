"""What a family of models supplies, and how the shared verbs reach it.

A family is a module of its name. It meets a protocol by defining that protocol's functions.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, runtime_checkable

import numpy as np
import pandas as pd
import xarray as xr

from ..data.errors import InputError
from ..models.priors import Support
from .pointwise import Pointwise
from .profiles import Profiler
from .settings import Run, Sampling

if TYPE_CHECKING:
    import pymc

    from .results import Estimate, Fit

FAMILIES = ("matching", "screening", "couples", "quality")
Ability = TypeVar("Ability")


@runtime_checkable
class Described(Protocol):
    def quantities(self, fit: "Fit", /) -> xr.Dataset:
        """The draws that a summary shows."""
        ...


@runtime_checkable
class Sampled(Protocol):
    """A family whose model is a PyMC graph."""

    def build(self, model: Any, data: Any, /) -> "pymc.Model": ...

    def sample(self, model: Any, data: Any, sampling: Sampling, /) -> "Fit": ...

    def sample_prior(self, model: Any, data: Any, sampling: Sampling, /) -> "Fit": ...

    def adopt(self, model: Any, data: Any, tree: xr.DataTree, /) -> "Fit":
        """The fit of draws that PyMC made of a built model."""
        ...


@runtime_checkable
class Predicting(Protocol):
    def log_likelihood(self, result: Any, data: Any, /) -> Pointwise: ...

    def predict(self, result: Any, data: Any, /) -> pd.DataFrame: ...


@runtime_checkable
class Maximised(Protocol):
    def maximize(self, model: Any, data: Any, run: Run, /) -> "Estimate": ...

    def profiler(self, estimate: "Estimate", name: str, /) -> Profiler | None: ...

    def support(self, estimate: "Estimate", name: str, /) -> Support: ...

    def null_distribution(self, null: "Estimate", full: "Estimate", /) -> Mapping[int, float]:
        """The weight of χ² at each number of degrees of freedom."""
        ...


@runtime_checkable
class Batched(Protocol):
    def maximize_all(
        self, model: Any, studies: Sequence[Any], seeds: Sequence[int], /
    ) -> list["Estimate"]:
        """As `maximize` on each data set, but sooner."""
        ...


@runtime_checkable
class Corrected(Protocol):
    def small_sample_correction(self, null: "Estimate", full: "Estimate", /) -> float:
        """What a likelihood ratio is multiplied by before it is referred to χ²."""
        ...


@runtime_checkable
class Classified(Protocol):
    def membership(self, result: Any, /) -> pd.DataFrame: ...


@runtime_checkable
class CrossValidated(Protocol):
    def cross_validate(self, fit: "Fit", units: np.ndarray, run: Run, /) -> np.ndarray | None:
        """The scores of units that importance sampling cannot leave out."""
        ...


@runtime_checkable
class Rebuilt(Protocol):
    def rebuild(self, fit: "Fit", /) -> "pymc.Model":
        """A fit's own graph, where `build` would derive its columns afresh."""
        ...


@runtime_checkable
class Screens(Protocol):
    def screen(self, fit: "Fit", columns: Mapping[str, str] | None, /) -> Any: ...


if TYPE_CHECKING:  # The type checker holds each family to what it offers.
    from . import couples, matching, quality, screening

    _described: list[Described] = [matching, screening, quality, couples]
    _sampled: list[Sampled] = [matching, screening, quality]
    _predicting: list[Predicting] = [matching, screening, quality]
    _maximised: list[Maximised] = [matching, screening]
    _classified: list[Classified] = [matching, screening]
    _others: tuple[Batched, Corrected, CrossValidated, Screens, Rebuilt]
    _others = matching, matching, screening, screening, quality


def family_module(layer: str, family: object) -> ModuleType:
    """The module of a family in a layer, imported when it is first needed."""
    if family not in FAMILIES:
        raise InputError(f"There is no family of models named {family!r}.")
    return import_module(f"..{layer}.{family}", __package__)


def family_with(owner: Any, ability: type[Ability], layer: str = "inference") -> Ability | None:
    """The family of a model or a result, if it meets a protocol."""
    is_changed = layer == "inference" and getattr(owner, "is_changed", False)
    return _meeting(layer, owner.family, ability, is_changed)


def family_of(owner: Any, ability: type[Ability], verb: str, layer: str = "inference") -> Ability:
    """As `family_with`, but refuses the user's `verb` where the family lacks it."""
    family = family_with(owner, ability, layer)
    if family is None:
        subject = type(getattr(owner, "model", owner)).__name__
        raise InputError(f"{verb} does not apply to {subject}.")
    return family


@cache
def _meeting(layer: str, name: str, ability: type, is_changed: bool) -> Any:
    family: Any = family_module(layer, name)
    if not isinstance(family, ability):
        return None
    if is_changed:
        from .graphs import CHANGED

        return SimpleNamespace(**vars(family) | CHANGED)
    return family
