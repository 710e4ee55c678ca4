"""Where each term's parameters lie, and what they are in the user's units.

A class's parameters are the logit of its share with any predictors' effects, and then for each
stage an intercept, flags (dummies), slopes and knots. Inside, attributes are standardised and the
intercept is the logit of the average option.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..design import Design, Term
from .attributes import Attribute, ramps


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
    def prior_names(self) -> list[str]:
        """As `names`, but an intercept's prior is for the logit with every column at its mean."""
        pairs = zip(self.names, self.kinds, strict=True)
        return [f"{name}_at_means" if kind == "intercept" else name for name, kind in pairs]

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
