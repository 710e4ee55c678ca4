"""Model formulas, such as `write ~ spline(age_gap) + C(smokes)`."""

import ast
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..data.cells import spelling
from ..data.table import Table
from .design import Design, learn, restore
from .expressions import columns_of, source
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

    @property
    def has_spline(self) -> bool:
        return any(term[0].kind == "spline" for term in self._parsed[1])

    def missing(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows lack a value that the right side needs."""
        table = Table(frame)
        missing = np.zeros(len(frame), dtype=bool)
        for name in self.columns:
            missing |= self.is_missing(table, name)
        return missing

    @staticmethod
    def is_missing(table: Table, name: str) -> np.ndarray:
        """Which cells of one column are empty."""
        column = table.frame[table.find(name)]
        if is_numeric_dtype(column):
            return np.asarray(column.isna())
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        return np.array([spelling(cell) is None for cell in distinct], dtype=bool)[codes]

    def learn(self, frame: pd.DataFrame) -> Design:
        """Learn levels and scalings from complete rows. Refuses constant and collinear terms."""
        return self.learn_matrix(frame)[0]

    def learn_matrix(self, frame: pd.DataFrame) -> tuple[Design, np.ndarray]:
        """As `learn`, and also the matrix of those rows."""
        return learn(self._parsed[1], frame)

    def restore(self, state: Any) -> Design:
        """The design whose `state` this is. With None, that of plain numbers."""
        return restore(self._parsed[1], state)

    def with_degree(self, degree: int, frame: pd.DataFrame | None = None) -> "Formula":
        """The same formula with each spline replaced by a polynomial: degree 1 is a line.

        The line is `x` if `frame` shows that column to be numbers. Otherwise it is `I(x)`, since
        labelled codes would become a category.
        """

        def rewritten(factor: Factor) -> str:
            if factor.kind != "spline":
                return factor.code
            node, argument = factor.argument, source(factor.argument)
            if degree > 1:
                return f"poly({argument}, {degree})"
            if frame is None or not isinstance(node, ast.Name):
                return f"I({argument})"
            return argument if Table(frame).share_numeric(node.id) == 1 else f"I({argument})"

        terms = [":".join(map(rewritten, term)) for term in self._parsed[1]]
        outcome = self.outcome or ""
        outcome = outcome if outcome.isidentifier() or not outcome else f"`{outcome}`"
        return Formula(f"{outcome} ~ {' + '.join(terms) or 1}".strip())
