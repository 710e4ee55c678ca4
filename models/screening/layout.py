"""Where each term's parameters lie, and what they are in the user's units.

A class's parameters are the logit of its share with any predictors' effects, and then for each
stage an intercept, flags (dummies), slopes and knots. Inside, attributes are standardised and the
intercept is the logit of the average option.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...data.errors import InputError
from ..design import Design, Term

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


@dataclass(frozen=True, eq=False)
class Layout:
    """The parameters of one class.

    Attributes:
        designs: The design of the class shares, then that of each stage.
        blocks: For each design, its intercept and the ends of its flags, slopes and knots.
        table: A row per parameter: its `name`, `kind`, the `source` column of the design, that
            column's `mean` and `scale`, its neighbours `below` and `above` (see `Tiles.bounds`),
            and the value of a `fixed` knot.
        attributes: The stages' terms that have a curve.
    """

    designs: tuple[Design, ...]
    blocks: np.ndarray
    table: pd.DataFrame
    attributes: tuple[Attribute, ...]

    @cached_property
    def width(self) -> int:
        return len(self.table)

    @cached_property
    def names(self) -> list[str]:
        return list(self.table["name"])

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each of intercept, flag, line, slope (of a spline) and knot."""
        return self.table["kind"].to_numpy(dtype=str)

    @cached_property
    def splines(self) -> list[Attribute]:
        """The attributes with free knots."""
        return [attribute for attribute in self.attributes if attribute.has_free_knots]

    @cached_property
    def shown(self) -> list[int]:
        """The parameters in the order of the formulas, without fixed knots."""
        block = np.searchsorted(self.blocks[:, 0], np.arange(self.width), side="right")
        order = np.lexsort((self.table["source"], block))
        return order[self.table["fixed"].isna().to_numpy()[order]].tolist()

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.ascontiguousarray(self.table[["below", "above"]], dtype=np.int64)

    @cached_property
    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """The shift and factor that take each parameter to the user's units."""
        mean, scale = self.table[["mean", "scale"]].to_numpy(dtype=float).T
        is_knot = self.kinds == "knot"
        return np.where(is_knot, mean, 0), np.where(is_knot, scale, 1 / scale)

    @cached_property
    def origins(self) -> tuple[np.ndarray, np.ndarray]:
        """Each parameter's column, as it is stored: at its mean, and at the user's zero."""
        mean, scale = self.table[["mean", "scale"]].to_numpy(dtype=float).T
        is_flag = self.kinds == "flag"
        return np.where(is_flag, mean, 0), np.where(is_flag, 0, -mean / scale)

    def to_user(self, rules: np.ndarray) -> np.ndarray:
        """[..., parameter] values in the user's units, with intercepts where columns are zero."""
        return (rules + self._to_zero(rules)) * self.units[1] + self.units[0]

    def from_user(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `to_user`."""
        rules = (values - self.units[0]) / self.units[1]
        return rules - self._to_zero(rules)

    def basis(self, attribute: Attribute, values: np.ndarray, user: np.ndarray) -> np.ndarray:
        """The [..., value, coefficient] columns of a term, given [..., parameter] user's values."""
        if attribute.term.kind != "spline":
            return self.designs[attribute.stage + 1].basis(attribute.term, values)
        return ramps(values, user[..., attribute.knots])

    def effect(self, attribute: Attribute, values: np.ndarray, user: np.ndarray) -> np.ndarray:
        """A term's [..., value] logits, relative to those at its reference value."""
        basis = self.basis(attribute, np.append(values, attribute.reference), user)
        curve = (basis @ user[..., attribute.slopes, None])[..., 0]
        return curve[..., :-1] - curve[..., -1:]

    def _to_zero(self, rules: np.ndarray) -> np.ndarray:
        """What each intercept gains when the columns move from their means to the user's zero."""
        below, above = self.bounds.T
        low = np.where(below < 0, -np.inf, rules[..., below])
        high = np.where(above < 0, np.inf, rules[..., above])
        mean, zero = (np.clip(origin, low, high) for origin in self.origins)
        parts, gains = rules * (zero - mean), np.zeros_like(rules)
        for start, _, slopes, _ in self.blocks:
            gains[..., start] = parts[..., start + 1 : slopes].sum(axis=-1)
        return gains


def ramps(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The [..., value, segment] distance travelled in each segment, on the way from zero."""
    end = np.full((*knots.shape[:-1], 1), np.inf)
    low = np.concatenate([-end, knots], axis=-1)[..., None, :]
    high = np.concatenate([knots, end], axis=-1)[..., None, :]
    return np.clip(values[:, None], low, high) - np.clip(0, low, high)


def names_of(prefix: str, term: Term) -> tuple[list[str], list[str]]:
    """The names of a term's coefficients and of its knots, given its stage's name or "class"."""
    if not term.knots:
        return [f"{prefix}.{name}" for name in term.names], []
    stem, count = f"{prefix}.{term.attribute}", range(1, term.knots + 2)
    return [f"{stem}.slope{n}" for n in count], [f"{stem}.knot{n}" for n in count[:-1]]


def lay_out(
    prefix: str, design: Design, matrix: np.ndarray, weights: np.ndarray, start: int
) -> tuple[list[dict], dict[Term, tuple[list[int], list[int]]]]:
    """The rows of `Layout.table` for one design, and each term's slopes and knots among them."""
    groups: dict[str, list[dict]] = {"flag": [], "slope": [], "knot": []}
    weights = weights / weights.sum()
    for term in design.terms:
        slopes, knots = names_of(prefix, term)
        for source in range(term.columns.start, term.columns.stop):
            values = matrix[:, source]
            mean = float(values @ weights)
            scale = float(np.sqrt((values - mean) ** 2 @ weights))
            row = {"term": term, "source": source, "mean": mean, "scale": scale}
            row["name"] = slopes[source - term.columns.start]
            if knots:
                groups["slope"] += [row | {"name": name, "kind": "slope"} for name in slopes]
                for name, fixed in zip(knots, term.at or [np.nan] * len(knots), strict=True):
                    groups["knot"].append(row | {"name": name, "kind": "knot", "fixed": fixed})
            elif ((values == 0) | (values == 1)).all():
                groups["flag"].append(row | {"kind": "flag", "scale": 1})
            else:
                groups["slope"].append(row | {"kind": "line"})
    intercept = {"name": f"{prefix}.intercept", "kind": "intercept", "mean": 0, "scale": 1}
    blank = {"term": None, "source": -1, "below": -1, "above": -1, "fixed": np.nan}
    rows = [blank | row for group in ([intercept], *groups.values()) for row in group]
    places = {term: ([], []) for term in design.terms}
    for position, row in sorted(enumerate(rows[1:], start + 1), key=lambda pair: pair[1]["source"]):
        places[row["term"]][row["kind"] == "knot"].append(position)
    for slopes, knots in places.values():
        for below, knot, above in zip(slopes, knots, slopes[1:], strict=False):
            rows[below - start]["above"] = rows[above - start]["below"] = knot
            rows[knot - start] |= {"below": below, "above": above}
    return rows, places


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
        by_range = np.searchsorted(grid, np.linspace(*grid[ends], GRID_POINTS // 2 - 4))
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
