"""Centred columns, on which default priors are set so that no answer depends on where zero lies.

Shifting `x` adds a multiple of `z` to the column `x:z`, and a multiple of `x` to `I(x**2)`. So a
column is centred by removing all that the intercept and the lower-order columns within it explain.
What is left does not move when a column is shifted, and once it has an SD of 1 it does not move
when one is rescaled.
"""

import ast
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from operator import mul

import numpy as np

from .design import Coding, Design
from .expressions import LEARNED, function_name, quoted

# The rows are reduced in blocks of about this many cells, which spares a centred copy of them all.
BLOCK_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Centring:
    """The map between coefficients as written and those of centred columns.

    Both kinds have the intercept first, and then one for each column of the design's matrix. The
    centred intercept is the mean of the linear predictor over the fitted rows.

    Attributes:
        to_written: `written = to_written @ centred`, and the centred columns are
            `[1, matrix] @ to_written`. Its diagonal is 1, so a coefficient keeps its units.
        sds: The SD of each centred column, after a 1 for the intercept. A default prior's scale is
            a number of units of the linear predictor, divided by this.
    """

    to_written: np.ndarray
    sds: np.ndarray

    @cached_property
    def to_centred(self) -> np.ndarray:
        """`centred = to_centred @ written`."""
        return scaled_inverse(self.to_written, self.sds)

    def from_priors(self, as_written: np.ndarray) -> np.ndarray:
        """The matrix to written coefficients from the quantities that take independent priors.

        Those are the centred coefficients, except where the mask `as_written` is true: a user's
        own prior is for the coefficient that the summary shows. The determinant is 1.
        """
        rows = np.where(as_written[:, None], np.eye(len(self.sds)), self.to_centred)
        return scaled_inverse(rows, self.sds)


def centre(
    design: Design, matrix: np.ndarray, weights: np.ndarray | None = None, symmetric: bool = True
) -> Centring:
    """Centre the columns of a design's matrix of fitted rows.

    A spline's column is its attribute, which is only moved to its mean. What the map adds to that
    column's coefficient belongs to each of the spline's slopes.

    Args:
        design: The terms.
        matrix: Their [row, column] values, with no intercept.
        weights: How much each row counts.
        symmetric: Whether the columns for a category's levels are also centred on each other.
            Normal priors of one scale per SD then do not depend on which level is the reference.
    """
    weights = np.ones(len(matrix)) if weights is None else weights
    shares = weights / weights.sum()
    means = shares @ matrix
    triangle = _triangle(matrix, means, shares)
    lengths = np.linalg.norm(triangle, axis=0)
    slopes = np.eye(len(means))
    for column, lower in enumerate(_lower_columns(design, symmetric)):
        if lower:
            explained = np.linalg.lstsq(triangle[:, lower] / lengths[lower], triangle[:, column])[0]
            slopes[lower, column] = -explained / lengths[lower]
    to_written = np.eye(len(means) + 1)
    to_written[0, 1:], to_written[1:, 1:] = -means @ slopes, slopes
    return Centring(to_written, np.append(1, np.linalg.norm(triangle @ slopes, axis=0)))


@dataclass(frozen=True)
class Degree:
    """An expression as a polynomial: its highest power of each variable, and its total degree."""

    powers: Counter[str]
    total: int

    def __mul__(self, other: "Degree") -> "Degree":
        return Degree(self.powers + other.powers, self.total + other.total)

    def __pow__(self, power: int) -> "Degree":
        powers = Counter({name: own * power for name, own in self.powers.items()})
        return Degree(powers, self.total * power)

    def contains(self, other: "Degree") -> bool:
        return other.total < self.total and other.powers <= self.powers


def _variable(name: str) -> Degree:
    return Degree(Counter([name]), 1)


def _degree(node: ast.expr) -> Degree:
    """Whatever is not a sum, product or whole power counts as a variable of its own."""
    match node:
        case ast.Constant():
            return Degree(Counter(), 0)
        case ast.UnaryOp(ast.USub() | ast.UAdd(), inner):
            return _degree(inner)
        case ast.Call(args=[inner]) if function_name(node) in ("I", *LEARNED):
            return _degree(inner)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            first, second = _degree(left), _degree(right)
            return Degree(first.powers | second.powers, max(first.total, second.total))
        case ast.BinOp(left, ast.Mult(), right):
            return _degree(left) * _degree(right)
        case ast.BinOp(left, ast.Div(), right):
            is_constant = not _degree(right).total
            return _degree(left) if is_constant else _degree(left) * _variable(f"/{quoted(right)}")
        case ast.BinOp(left, ast.Pow(), ast.Constant(int() | float() as power)) if power % 1 == 0:
            return _degree(left) ** int(power)
    return _variable(quoted(node))


def _degrees(coding: Coding) -> list[Degree]:
    """The degree of each column of a factor."""
    if coding.levels:
        return [_variable(f"levels of {quoted(coding.factor.argument)}")] * len(coding.names)
    degree = _degree(coding.factor.argument)
    return [degree**power for power in range(1, len(coding.names) + 1)]


def _lower_columns(design: Design, symmetric: bool) -> list[list[int]]:
    """For each column, those that it is centred on."""
    columns = [
        (term, reduce(mul, parts))
        for term in design.terms
        for parts in product(*map(_degrees, term.codings))
    ]
    return [
        [
            k
            for k, (other_term, other) in enumerate(columns)
            if (degree.contains(other) and term.kind != "spline")
            or (symmetric and k < j and other_term is term and other == degree)
        ]
        for j, (term, degree) in enumerate(columns)
    ]


def _triangle(matrix: np.ndarray, means: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The R of a QR decomposition of the rows about their means: `R.T @ R` is their covariance."""
    triangle = np.zeros((0, len(means)))
    step = max(BLOCK_CELLS // max(len(means), 1), 1)
    for start in range(0, len(matrix) if len(means) else 0, step):
        rows = slice(start, start + step)
        block = (matrix[rows] - means) * np.sqrt(shares[rows])[:, None]
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, block]), mode="r"))
    return triangle


def scaled_inverse(matrix: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """The inverse of a map between coefficients, found per SD so that units cost no precision."""
    return np.linalg.inv(sds[:, None] * matrix / sds) * sds / sds[:, None]
