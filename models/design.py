"""A formula's design matrix, with what was learned from the fitted rows kept for new ones."""

import ast
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..data import declared
from ..data.cells import spelling
from ..data.errors import InputError, check_limit, listed, suggest
from ..data.table import Table
from .categories import categories, has_labels, position
from .expressions import Evaluator, quoted
from .factors import Factor

MOST_COLUMNS = 500
MOST_CELLS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Coding:
    """How one factor becomes columns.

    Attributes:
        factor: The factor.
        levels: A category's levels, with the reference first.
        skip: How many leading levels get no column: 1, or 0 where nothing else covers it.
        shift: The mean and SD by which a polynomial's attribute is standardised.
        mix: Turns its powers into orthogonal polynomials of unit variance.
    """

    factor: Factor
    levels: tuple[str, ...] = ()
    skip: int = 1
    shift: tuple[float, float] = (0.0, 1.0)
    mix: np.ndarray | None = None

    @property
    def names(self) -> list[str]:
        parts = self.levels[self.skip :] if self.mix is None else range(1, self.factor.size + 1)
        return [f"{self.factor.label}[{part}]" for part in parts] or [self.factor.label]

    def values(self, evaluator: Evaluator) -> np.ndarray:
        """The attribute in each row: a number, or a position in `levels`."""
        if not self.levels:
            return evaluator.numbers(self.factor.argument)
        # Only learning needs to know whether text is all numbers, to put it in their order.
        node, positions = self.factor.argument, []
        is_label = isinstance(node, ast.Name) and evaluator.table.column(node.id).dtype.kind == "O"
        codes, seen = categories(self.factor, evaluator, is_label)
        for code, label in enumerate(seen):
            positions.append(position(label, self.levels, is_label))
            if positions[-1] < 0:
                where = evaluator.table.where((codes == code).argmax())
                raise InputError(
                    f"{self.factor.label} is {label!r} in {where}, a category unseen in the fit. "
                    f"{suggest(label, self.levels)}"
                )
        return np.array(positions, dtype=int)[codes]

    def basis(self, values: np.ndarray) -> np.ndarray:
        """The [row, column] coding of such values."""
        if self.levels:
            return values[:, None] == np.arange(self.skip, len(self.levels))
        if self.mix is None:
            return values[:, None]
        standard = (values - self.shift[0]) / self.shift[1]
        return np.vander(standard, self.factor.size + 1, increasing=True) @ self.mix


@dataclass(frozen=True, eq=False)
class Term:
    """One term of a formula, and the `columns` of the matrix that it fills."""

    codings: tuple[Coding, ...]
    columns: slice

    @property
    def label(self) -> str:
        """The term as written."""
        return ":".join(coding.factor.label for coding in self.codings)

    @property
    def is_interaction(self) -> bool:
        return len(self.codings) > 1

    @property
    def kind(self) -> str:
        """One of linear, polynomial, category, spline and interaction."""
        if self.is_interaction:
            return "interaction"
        return "category" if self.levels else self.codings[0].factor.kind.replace("plain", "linear")

    @property
    def attribute(self) -> str:
        """What the term is a function of: `age_o - age` in `spline(I(age_o - age))`."""
        if self.is_interaction:
            return self.label
        node = self.codings[0].factor.argument
        if isinstance(node, ast.Call) and quoted(node.func) == "I":
            node = node.args[0]
        return node.id if isinstance(node, ast.Name) else quoted(node)

    @property
    def levels(self) -> tuple[str, ...]:
        """A category's levels, with the reference first."""
        return () if self.is_interaction else self.codings[0].levels

    @property
    def knots(self) -> int:
        """A spline's number of knots."""
        return self.codings[0].factor.size if self.kind == "spline" else 0

    @property
    def at(self) -> tuple[float, ...] | None:
        """A spline's knots, if they are fixed."""
        return self.codings[0].factor.at

    @property
    def names(self) -> list[str]:
        """The names of its columns."""
        return [":".join(parts) for parts in product(*(coding.names for coding in self.codings))]


@dataclass(frozen=True, eq=False)
class Design:
    """A formula as learned from the fitted rows."""

    terms: tuple[Term, ...]
    moments: dict[str, tuple[float, float]]

    @property
    def names(self) -> list[str]:
        """The names of the matrix's columns."""
        return [name for term in self.terms for name in term.names]

    @property
    def state(self) -> Any:
        """What was learned, as plain values that can be saved. See `Formula.restore`."""
        codings = [[(c.levels, c.skip, c.shift, c.mix) for c in t.codings] for t in self.terms]
        return codings, self.moments

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        """The [row, column] matrix, with no intercept. A spline's column is its attribute."""
        evaluator = Evaluator(Table(frame), self.moments)
        width = self.terms[-1].columns.stop if self.terms else 0
        check_limit("cells in the design matrix", len(frame) * width, MOST_CELLS)
        matrix = np.empty((len(frame), width), order="F")
        for term in self.terms:
            matrix[:, term.columns] = term_columns(term, evaluator)
        return matrix

    def attribute(self, term: Term, frame: pd.DataFrame) -> np.ndarray:
        """The attribute of a term that is no interaction: numbers, or positions in `levels`."""
        return term.codings[0].values(Evaluator(Table(frame), self.moments))


def learn(factors: Sequence[tuple[Factor, ...]], frame: pd.DataFrame) -> tuple[Design, np.ndarray]:
    """Learn each term's coding from complete rows, and return it with their matrix."""
    if not len(frame):
        raise InputError("No row has all the values that the formula needs.")
    evaluator = Evaluator(Table(frame))
    present = {frozenset(factor.label for factor in term) for term in [(), *factors]}
    codings = []
    for term in factors:
        own = frozenset(factor.label for factor in term)
        # A category drops its reference level where the term without it is in the model.
        skips = [int(own - {factor.label} in present) for factor in term]
        pairs = zip(term, skips, strict=True)
        codings.append([replace(_coding(factor, evaluator), skip=skip) for factor, skip in pairs])
    design = Design(_terms(codings), evaluator.moments)
    matrix = design.matrix(frame)
    _check_rank(matrix, design.names)
    return design, matrix


def restore(factors: Sequence[tuple[Factor, ...]], state: Any) -> Design:
    """The design with this `Design.state`. With None, every factor is a plain number."""
    learned, moments = state or ([[()] * len(term) for term in factors], {})
    codings = [
        [Coding(factor, *parts) for factor, parts in zip(term, states, strict=True)]
        for term, states in zip(factors, learned, strict=True)
    ]
    return Design(_terms(codings), moments)


def _terms(codings: Sequence[Sequence[Coding]]) -> tuple[Term, ...]:
    terms, width = [], 0
    for own in codings:
        size = math.prod(len(coding.names) for coding in own)
        terms.append(Term(tuple(own), slice(width, width + size)))
        width += size
        check_limit(f"columns in the formula, up to {terms[-1].label}", width, MOST_COLUMNS)
    return tuple(terms)


def _coding(factor: Factor, evaluator: Evaluator) -> Coding:
    node = factor.argument
    # A column that is mostly numbers is numbers with a typing slip, which must not become dummies.
    numeric = evaluator.table.share_numeric(node.id) if isinstance(node, ast.Name) else 1
    if factor.kind == "category" or (factor.kind == "plain" and numeric < 0.5):
        levels = categories(factor, evaluator, has_labels(factor, evaluator))[1]
        if len(levels) == 1:
            raise _constant(factor.label)
        if factor.base is not None:
            base = spelling(factor.base) or ""
            if isinstance(node, ast.Name) and base not in levels:  # It may be named by its code.
                codes = declared.code_of(evaluator.table.column(node.id)).items()
                base = next((label for label, code in codes if spelling(code) == base), base)
            if (first := position(base, levels, isinstance(factor.base, str))) < 0:
                raise InputError(f"{factor.label} has no such level. {suggest(base, levels)}")
            levels.insert(0, levels.pop(first))
        return Coding(factor, tuple(levels))
    if factor.kind != "polynomial":
        return Coding(factor)
    values = evaluator.numbers(node)
    if len(np.unique(values)) <= factor.size:
        raise InputError(f"{factor.label} needs more distinct values than its degree. Lower it.")
    if factor.raw:
        return Coding(factor, mix=np.eye(factor.size + 1)[:, 1:])
    shift = float(values.mean()), float(values.std())
    powers = np.vander((values - shift[0]) / shift[1], factor.size + 1, increasing=True)
    triangle = np.asarray(np.linalg.qr(powers, mode="r")) / math.sqrt(len(values))
    mix = np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])
    return Coding(factor, shift=shift, mix=mix[:, 1:])


def _check_rank(matrix: np.ndarray, names: list[str]) -> None:
    if not names:
        return
    spans, sizes = np.ptp(matrix, axis=0), np.maximum(matrix.max(axis=0), -matrix.min(axis=0))
    for name, span, size in zip(names, spans, sizes, strict=True):
        if span <= 1e-12 * size:
            raise _constant(name)
    means, products = matrix.mean(axis=0), np.zeros((len(names), len(names)))
    for block in np.array_split(matrix, 1 + matrix.size // 200_000):  # Spares a centred copy.
        centred = block - means
        products += centred.T @ centred
    scales = np.sqrt(np.diag(products))
    variances, directions = np.linalg.eigh(products / np.outer(scales, scales))
    if variances[0] < 1e-11:
        involved = np.abs(directions[:, variances < 1e-11]).max(axis=1) > 1e-4
        raise InputError(
            f"The terms {listed(np.array(names)[involved])} are collinear: one follows from the "
            "others, so their effects cannot be told apart. Remove one."
        )


def _constant(label: str) -> InputError:
    return InputError(f"The term {label} is constant in the rows used. Remove it.")


def term_columns(term: Term, evaluator: Evaluator) -> np.ndarray:
    """One term's part of `Design.matrix`."""
    block, *others = (coding.basis(coding.values(evaluator)) for coding in term.codings)
    for other in others:
        block = (block[:, :, None] * other[:, None, :]).reshape(len(block), -1)
    return np.asarray(block, dtype=float)
