"""Model formulas, such as `write ~ spline(age_gap) + C(smokes)`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..data.table import Table
from .design import Design, learn
from .expressions import columns_of, quoted
from .factors import Factor, parse


@dataclass(frozen=True)
class Formula:
    """A formula that has passed the allow-list. It always has an intercept."""

    text: str

    def __post_init__(self) -> None:
        self._parsed  # noqa: B018  A fault shows when the model is written, not when it is fitted.

    @cached_property
    def _parsed(self) -> tuple[str | None, list[tuple[Factor, ...]]]:
        return parse(self.text)

    @property
    def outcome(self) -> str | None:
        """The column on the left of `~`, if there is one."""
        return self._parsed[0]

    @property
    def labels(self) -> list[str]:
        """Each term as written."""
        return [":".join(factor.label for factor in term) for term in self._parsed[1]]

    @property
    def columns(self) -> list[str]:
        """The columns on the right of `~`."""
        factors = [factor for term in self._parsed[1] for factor in term]
        return list(dict.fromkeys(name for f in factors for name in columns_of(f.argument)))

    def missing(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows lack a value that the right side needs."""
        table = Table(frame)
        missing = np.zeros(len(frame), dtype=bool)
        for name in map(table.find, self.columns):
            column = frame[name] if is_numeric_dtype(frame[name]) else table.labels(name)
            missing |= np.asarray(pd.isna(column))
        return missing

    def learn(self, frame: pd.DataFrame) -> Design:
        """Learn levels and scalings from complete rows. Refuses constant and collinear terms."""
        return learn(self._parsed[1], frame)

    def with_degree(self, degree: int) -> "Formula":
        """The same formula with each spline replaced by a polynomial: degree 1 is a line."""

        def rewritten(factor: Factor) -> str:
            argument = quoted(factor.argument)
            if factor.kind == "spline" and degree > 1:
                return f"poly({argument}, {degree})"
            if factor.kind == "spline" and argument.strip("`") not in self.columns:
                return f"I({argument})"
            is_column = factor.kind == "plain" and factor.label in self.columns
            return argument if factor.kind == "spline" or is_column else factor.label

        terms = [":".join(map(rewritten, term)) for term in self._parsed[1]]
        outcome = self.outcome or ""
        outcome = outcome if outcome.isidentifier() or not outcome else f"`{outcome}`"
        return Formula(f"{outcome} ~ {' + '.join(terms) or 1}".strip())
