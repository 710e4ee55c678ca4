"""The attribute of a term: its values in the fitted rows, and where its knots may lie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...data.errors import InputError
from ..design import Term

# Curves are drawn, and knots kept, between these quantiles of an attribute.
TRIMMED = 0.01
GRID_POINTS = 512


@dataclass(frozen=True, eq=False)
class Attribute:
    """A term that is no interaction, as it was seen in the fitted rows.

    Attributes:
        stage: The position of its stage.
        term: The term.
        slopes: The positions of its coefficients among a class's parameters.
        knots: Those of its knots.
        grid: Its distinct values or, if there are many, values spread over its range.
        mass: The share of rows at or just below each of those.
        is_discrete: Whether the grid holds every value.
    """

    stage: int
    term: Term
    slopes: np.ndarray
    knots: np.ndarray
    grid: np.ndarray
    mass: np.ndarray
    is_discrete: bool

    @property
    def name(self) -> str:
        return self.term.attribute

    @property
    def has_free_knots(self) -> bool:
        return self.term.kind == "spline" and self.term.at is None

    @property
    def is_category(self) -> bool:
        return bool(self.term.levels) or len(self.grid) == 2

    def level(self, position: int | np.integer) -> str:
        """The name of one value of a category, such as `smokes[yes]`."""
        value = self.term.levels[position] if self.term.levels else f"{self.grid[position]:g}"
        return f"{self.name}[{value}]"

    def quantile(self, share: float | np.ndarray) -> np.ndarray:
        at = np.searchsorted(np.cumsum(self.mass), np.asarray(share) - 1e-9)
        return self.grid[np.minimum(at, len(self.grid) - 1)]

    @cached_property
    def span(self) -> tuple[float, float]:
        """The central 98% of the rows, or all of them where that is a single value."""
        low, high = self.quantile(np.array([TRIMMED, 1 - TRIMMED]))
        return (float(low), float(high)) if low < high else (self.grid[0], self.grid[-1])

    @cached_property
    def knot_span(self) -> tuple[float, float]:
        """Where a free knot may lie: past the second value from an end, its place is moot."""
        return max(self.span[0], self.grid[1]), min(self.span[1], self.grid[-2])

    @cached_property
    def reference(self) -> float:
        """Where a curve is zero: at 0 if that is a common value, as for a gap, or at the median."""
        low, median, high = self.quantile(np.array([0.1, 0.5, 0.9]))
        if self.is_category:
            return float(self.grid[0])
        return 0.0 if low <= 0 <= high else float(median)


def ramps(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The [..., value, segment] distance travelled in each segment, on the way from zero."""
    end = np.full((*knots.shape[:-1], 1), np.inf)
    low = np.concatenate([-end, knots], axis=-1)[..., None, :]
    high = np.concatenate([knots, end], axis=-1)[..., None, :]
    return np.clip(values[:, None], low, high) - np.clip(0, low, high)


def describe(
    stage: int, term: Term, places: tuple[list[int], list[int]], x: np.ndarray, weights: np.ndarray
) -> Attribute:
    """Summarise a term's attribute. Refuses a spline that its values cannot support."""
    codes, values = pd.factorize(x)
    order = np.argsort(values)
    grid, mass = values[order].astype(float), np.bincount(codes, weights)[order] / weights.sum()
    is_discrete = len(grid) <= GRID_POINTS
    if not is_discrete:
        shares = np.cumsum(mass)
        by_rows = np.searchsorted(shares, np.linspace(0, 1, GRID_POINTS // 2, endpoint=False))
        ends = np.searchsorted(shares, [TRIMMED - 1e-9, 1 - TRIMMED - 1e-9])
        by_range = np.searchsorted(
            grid, np.linspace(grid[ends[0]], grid[ends[1]], GRID_POINTS // 2 - 4)
        )
        kept = np.unique([*by_rows, *by_range, 1, len(grid) - 2, len(grid) - 1])
        grid, mass = grid[kept], np.diff(shares[kept], prepend=0)
    slopes, knots = (np.array(positions, dtype=np.int64) for positions in places)
    attribute = Attribute(stage, term, slopes, knots, grid, mass, is_discrete)
    if term.at is not None:
        columns = np.column_stack([np.ones(len(grid)), ramps(grid, np.array(term.at))])
        if np.linalg.matrix_rank(columns / (np.abs(columns).max(axis=0) + 1e-300)) < term.knots + 2:
            raise InputError(
                f"{term.label} has a segment with too few values to give it a slope: "
                f"{term.attribute} runs from {grid[0]:g} to {grid[-1]:g}. Move or remove a knot."
            )
    elif term.kind == "spline":
        low, high = attribute.knot_span
        if ((low <= grid) & (grid <= high)).sum() < max(term.knots, 2):
            raise InputError(
                f"{term.label} cannot locate its knots: {term.attribute} has too few distinct "
                f"values ({len(grid)}) with enough rows. Use C({term.attribute}), or fewer knots."
            )
    return attribute
