"""What every result can do."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError, check_share
from ..text import as_text, number

LIBRARIES = ("matechoice", "pymc", "pytensor", "nutpie", "arviz-stats", "numba", "numpy", "scipy")


@cache
def installed() -> dict[str, str]:
    """The versions of Python and of the libraries."""
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What every result can do. A subclass also has `family`, `rows` and `seed`.

    Attributes:
        versions: The versions of Python and the libraries that made it.
        surveyed: What was found in the table's unused columns, which a saved result lacks.
    """

    versions: dict[str, str] = field(default_factory=lambda: dict(installed()), kw_only=True)
    surveyed: Any = field(default=None, kw_only=True)

    def summary(self) -> pd.DataFrame:
        """The result as one table."""
        raise NotImplementedError

    @checked
    def save(self, path: str | os.PathLike[str], keep: str | Sequence[str] = ()) -> Path:
        """Write one netCDF file, which `load` reads. It holds the data that the result uses.

        Args:
            path: The file.
            keep: Other columns of the table to keep, as for `class_profiles`.
        """
        from ..storage import save

        return save(self, path, keep)

    @property
    def title(self) -> str:
        """The line that is printed above the summary."""
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self.title}\n{as_text(self.summary())}"

    def _repr_html_(self) -> str:
        from html import escape

        table = self.summary().to_html(float_format=number, max_rows=60)
        return f"<p>{escape(self.title)}</p>{table}"


def check_level(level: float) -> None:
    """Refuse a confidence level that is surely a test's size."""
    check_share("level", level)
    if level < 0.5:
        raise InputError(f"level is a confidence level, such as {1 - level:g}, not {level:g}.")
