"""Where each term's parameters lie, and what they are in the user's units.

A class's parameters are the logit of its share with any predictors' effects, and then for each
stage an intercept, flags (dummies), slopes and knots. Inside, columns are centred and scaled, and
the intercept is the logit of the average option.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..centring import scaled_inverse
from ..design import Design, Term
from .attributes import Attribute, ramps
from .contrasts import Contrasts


@dataclass(frozen=True, eq=False)
class Layout:
    """The parameters of one class.

    Attributes:
        designs: The design of the class shares, then that of each stage.
        blocks: For each design, its intercept and the ends of its flags, slopes and knots.
        table: A row per parameter: its `name` and `kind`; the names of its own `prior` and of its
            spline's `group`; the `source` column of the design; that column's `mean` and `scale`
            once it is centred, and whether it `is_step` between two values; its neighbours `below`
            and `above` (see `Tiles.bounds`); and the value of a `fixed` knot.
        attributes: The stages' terms that have a curve.
        centrings: For each design, what its matrix is multiplied by to centre products and powers.
        places: The positions of each term's coefficients, and of its knots.
        level_groups: The coefficients whose default priors are on contrasts between levels.
    """

    designs: tuple[Design, ...]
    blocks: np.ndarray
    table: pd.DataFrame
    attributes: tuple[Attribute, ...]
    centrings: tuple[np.ndarray, ...]
    places: dict[Term, tuple[list[int], list[int]]]
    level_groups: tuple[Contrasts, ...]

    @cached_property
    def width(self) -> int:
        return len(self.table)

    @cached_property
    def share_width(self) -> int:
        """How many of the parameters, which come first, are for the class's share."""
        return int(self.blocks[0, -1])

    @cached_property
    def names(self) -> list[str]:
        return list(self.table["name"])

    @cached_property
    def prior_names(self) -> list[str]:
        """As `names`, but an intercept's prior is for the logit with every column at its mean."""
        return list(self.table["prior"])

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each of intercept, flag, line, slope (of a spline) and knot."""
        return self.table["kind"].to_numpy(dtype=str)

    @cached_property
    def is_knot(self) -> np.ndarray:
        return self.kinds == "knot"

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
        return np.where(self.is_knot, mean, 0), np.where(self.is_knot, scale, 1 / scale)

    @cached_property
    def origins(self) -> tuple[np.ndarray, np.ndarray]:
        """Each parameter's column, as it is stored: at its mean, and at the user's zero."""
        mean, scale = self.table[["mean", "scale"]].to_numpy(dtype=float).T
        is_flag = self.kinds == "flag"
        return np.where(is_flag, mean, 0), np.where(is_flag, 0, -mean / scale)

    @cached_property
    def mixing(self) -> np.ndarray:
        """The matrix that takes a class's coefficients of centred columns to those as written."""
        mixing, source = np.eye(self.width), self.table["source"].to_numpy()
        for (start, _, end, _), centring in zip(self.blocks, self.centrings, strict=True):
            own, extra = source[start + 1 : end], centring - np.eye(len(centring))
            mixing[start + 1 : end, start + 1 : end] += extra[np.ix_(own, own)]
        return mixing

    @cached_property
    def is_centred(self) -> np.ndarray:
        """The coefficients that are not as written inside: those within a product or a power."""
        return np.count_nonzero(self.mixing, axis=1) > 1

    @cached_property
    def contrasts(self) -> np.ndarray:
        """The triangular matrix that takes a class's parameters to what has independent priors."""
        contrasts = np.eye(self.width)
        for group in self.level_groups:
            contrasts[np.ix_(group.at, group.at)] = group.matrix
        return contrasts

    def uncentred(self) -> "Layout":
        """The layout in which no column is centred on another."""
        table = self.table.assign(mean=self.table["mean"].to_numpy() @ self._unmixing)
        return replace(self, table=table, centrings=tuple(np.eye(len(c)) for c in self.centrings))

    def standardised(self, j: int, matrix: np.ndarray) -> np.ndarray:
        """A parameter's column as the kernel reads it, from the matrix of its design."""
        source, mean, scale = (self.table[name].iloc[j] for name in ("source", "mean", "scale"))
        weights = self.centrings[np.searchsorted(self.blocks[:, 0], j) - 1][:, source]
        return (combined(matrix, weights) - mean) / scale

    def standard_grid(self, spline: Attribute) -> np.ndarray:
        """A spline's grid, in the units of its knots."""
        shift, factor = (part[spline.knots[0]] for part in self.units)
        return (spline.grid - shift) / factor

    def to_user(self, rules: Any, xp: Any = np) -> Any:
        """[..., parameter] values in the user's units, with intercepts where columns are zero.

        `xp` is NumPy, or `pytensor.tensor` for a graph.
        """
        values = (rules + self._to_zero(rules, xp)) * self.units[1] + self.units[0]
        return values @ self.mixing.T if self.is_centred.any() else values

    def from_user(self, values: Any, xp: Any = np) -> Any:
        """The inverse of `to_user`."""
        values = values @ self._unmixing.T if self.is_centred.any() else values
        rules = (values - self.units[0]) / self.units[1]
        return rules - self._to_zero(rules, xp)

    def effect(self, spline: Attribute, values: np.ndarray, user: np.ndarray) -> np.ndarray:
        """A spline's [..., value] logits less that at its reference, from the user's parameters."""
        basis = ramps(np.append(values, spline.reference), user[..., spline.knots])
        curve = (basis @ user[..., spline.slopes, None])[..., 0]
        return curve[..., :-1] - curve[..., -1:]

    @cached_property
    def _unmixing(self) -> np.ndarray:
        return scaled_inverse(self.mixing, 1 / self.units[1])

    @cached_property
    def _intercepts(self) -> np.ndarray:
        """Whether each [parameter, parameter] is a coefficient and its intercept."""
        belongs = np.zeros((self.width, self.width))
        for start, _, slopes, _ in self.blocks:
            belongs[start + 1 : slopes, start] = 1
        return belongs

    def _to_zero(self, rules: Any, xp: Any) -> Any:
        """What each intercept gains when the columns move from their means to the user's zero."""
        below, above = self.bounds.T
        low = xp.where(below < 0, -np.inf, rules[..., below])
        high = xp.where(above < 0, np.inf, rules[..., above])
        mean, zero = (xp.minimum(xp.maximum(origin, low), high) for origin in self.origins)
        return (rules * (zero - mean)) @ self._intercepts


def combined(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`matrix @ weights`, where few of the weights are not zero."""
    first, *rest = np.flatnonzero(weights)
    column = matrix[:, first] * weights[first]
    for k in rest:
        column += matrix[:, k] * weights[k]
    return column
