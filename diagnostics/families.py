"""What a family supplies to checks, the verdict and the report: facts, and no decisions.

The protocols for its unused columns and extreme values are in `inference/survey.py`, since `save`
keeps what they find.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import pandas as pd

from ..inference.families import family_of
from ..inference.survey import Grouped, Refitted

if TYPE_CHECKING:
    from .checks import Check
    from .parts import Facts, Plot, Section, Study

LAYER = "diagnostics"


@runtime_checkable
class Reported(Protocol):
    """Every family. It also defines `analysis`, whose keywords are its own options of `analyze`."""

    def checks(self, result: Any, seed: int, /) -> "list[Check]": ...

    def facts(self, study: "Study", /) -> "Facts": ...

    def plots(self, result: Any, /) -> "dict[str, Plot]": ...

    def sections(self, result: Any, /) -> "list[Section]": ...

    def record(self, result: Any, /) -> dict[str, str]: ...


@runtime_checkable
class Admitting(Protocol):
    def admit(self, model: Any, data: Any, /) -> object:
        """Raise `InputError` if the data refuse the model, so that nobody is advised to fit it."""


@runtime_checkable
class Commanded(Protocol):
    def command_options(self, model: Any, base: Any, /) -> dict[str, Any] | None:
        """The command's options that turn `base` into `model`; None if there are none."""


@runtime_checkable
class Reread(Protocol):
    def reread(self, data: Any, /, group: str) -> Any: ...

    def with_logarithms(self, data: Any, columns: Sequence[str], /) -> Any: ...


@runtime_checkable
class Marginal(Protocol):
    def effects(self, result: Any, level: float, /) -> pd.DataFrame: ...


if TYPE_CHECKING:  # The type checker holds each family to what it offers.
    from . import couples, matching, quality, screening

    _reported: list[Reported] = [matching, screening, quality, couples]
    _grouped: list[Grouped] = [matching, screening, quality, couples]
    _refitted: list[Refitted] = [matching, screening, quality]
    _admitting: list[Admitting] = [matching, screening, quality]
    _commanded: list[Commanded] = [matching, screening]
    _marginal: list[Marginal] = [screening, quality]
    _reread: Reread = matching


def reporter(result: Any) -> Reported:
    """The family of a result."""
    return family_of(result, Reported, "report", LAYER)
