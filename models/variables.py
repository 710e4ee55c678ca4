"""What a formula's terms are functions of, so that an answer can be about a column, not a term."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.errors import InputError
from ..data.table import Table
from .design import Coding, Design, Term, term_columns
from .expressions import Evaluator, columns_of, function_name, quoted

# Half the step over which a slope is measured, in SDs of the column. A term with a jump, or a root
# of zero, has no slope at some rows, and takes the wide step.
NARROW_STEP, WIDE_STEP = 1e-5, 0.25
OTHER_LEVELS = "other"


@dataclass(frozen=True, eq=False)
class Change:
    """The change in a variable whose effect is reported.

    Attributes:
        level: The level that replaces the reference, or "" for a number.
        before: The variable's value before it, for all rows or for each.
        after: Its value after.
        width: What the effect is divided by, to be per unit.
    """

    level: str
    before: np.ndarray
    after: np.ndarray
    width: np.ndarray


@dataclass(frozen=True, eq=False)
class Variable:
    """A column, or an expression such as `age_o - age`, with all the terms that it is in.

    Attributes:
        node: The column or expression.
        terms: Those terms.
        design: The design that they belong to.
        frame: The fitted rows.
        values: Its value in each of them: a number, or a position in `levels`.
        levels: A category's levels, with the reference first.
    """

    node: ast.expr
    terms: tuple[Term, ...]
    design: Design
    frame: pd.DataFrame
    values: np.ndarray
    levels: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.node.id if isinstance(self.node, ast.Name) else quoted(self.node)

    @property
    def positions(self) -> np.ndarray:
        """Where its terms' columns lie in the design's matrix, after a first for the intercept."""
        return 1 + np.concatenate([np.r_[term.columns] for term in self.terms])

    @cached_property
    def companions(self) -> list[str]:
        """The other columns in its terms."""
        names = [name for root in _arguments(self.terms) for name in self._outside(root)]
        return list(dict.fromkeys(map(Table(self.frame).find, names)))

    def columns_at(
        self, rows: np.ndarray, values: np.ndarray, terms: Sequence[Term] | None = None
    ) -> list[np.ndarray]:
        """Each term's [row, column] matrix in some fitted rows, had the variable these values.

        It is NaN if a term would then have no value, as `log(a - b)` has none once `b` passes `a`.
        """
        frame, values, given = self.frame.iloc[rows], np.broadcast_to(values, len(rows)), {}
        if isinstance(self.node, ast.Name):
            name = Table(frame).find(self.node.id)
            # A level is copied from a row that has it, and so keeps the column's type.
            cells = self.frame[name].array.take(self._examples[values]) if self.levels else values
            frame = frame.copy()
            frame[name] = cells
        else:
            given = {quoted(self.node): values}
        evaluator = Evaluator(Table(frame), self.design.moments, given)
        terms = self.terms if terms is None else terms
        try:
            return [term_columns(term, evaluator) for term in terms]
        except InputError:
            return [np.full((len(rows), len(term.names)), np.nan) for term in terms]

    def changes(self, rows: np.ndarray) -> list[Change]:
        """From the reference to each other level, or a step about each row's own number."""
        if self.levels:
            first, one = np.array(0), np.array(1.0)
            return [Change(at, first, np.array(n), one) for n, at in enumerate(self.levels)][1:]
        low, high = self._distinct[[0, -1]]
        if len(self._distinct) <= 2:
            return [Change("", np.array(low), np.array(high), np.array(high - low))]
        step, is_smooth = self._step
        before, after = (np.clip(self.values + way * step, low, high) for way in (-1, 1))
        width = (after - before)[rows] if is_smooth else np.array((after - before).mean())
        return [Change("", before[rows], after[rows], width)]

    @cached_property
    def _distinct(self) -> np.ndarray:
        return np.unique(self.values)

    @cached_property
    def _examples(self) -> np.ndarray:
        return np.array([(self.values == n).argmax() for n in range(len(self.levels))])

    @cached_property
    def _step(self) -> tuple[float, bool]:
        """Half the step, and whether it is the narrow one."""
        table, sd = Table(self.frame), float(self.values.std())
        paths = _paths(self.terms, table)[table.find(self.name)]
        if not any(_is_rough(node, self._distinct[0]) for path in paths for node in path):
            return NARROW_STEP * sd, True
        # Among whole numbers the step ends halfway between two, and so never on a threshold.
        gap = float(np.diff(self._distinct).min())
        return gap * (round(WIDE_STEP * sd / gap) + 0.5), False

    def _outside(self, node: ast.AST) -> list[str]:
        if isinstance(node, ast.Name):
            table = Table(self.frame)
            is_own = isinstance(self.node, ast.Name) and table.find(node.id) == table.find(
                self.name
            )
            return [] if is_own else [node.id]
        if isinstance(node, ast.expr) and quoted(node) == self.name:
            return []
        return [name for part in _operands(node) for name in self._outside(part)]


def variables(design: Design, frame: pd.DataFrame, expressions: bool = False) -> list[Variable]:
    """The columns of a design, in the order of its formula.

    Args:
        design: The terms.
        frame: The rows that they were fitted to.
        expressions: Whether a column that appears only within one expression of several columns
            gives way to it. A curve of `spline(I(age_o - age))` is then a curve of the gap.
    """
    table, found = Table(frame), {}
    paths = _paths(design.terms, table)
    frame = frame.loc[:, list(paths)]
    evaluator = Evaluator(Table(frame), design.moments)
    for column, own in paths.items():
        node = _enclosing(own, table) if expressions else own[0][-1]
        if quoted(node) in found:
            continue
        if isinstance(node, ast.Name):
            terms = [term for term in design.terms if column in _paths([term], table)]
            values, levels = _column_values(terms, own, evaluator)
        else:
            terms = [term for term in design.terms if _holds(term, node)]
            values, levels = evaluator.numbers(node), ()
        found[quoted(node)] = Variable(node, tuple(terms), design, frame, values, levels)
    return list(found.values())


def _arguments(terms: Sequence[Term]) -> list[ast.expr]:
    return [coding.factor.argument for term in terms for coding in term.codings]


def _operands(node: ast.AST) -> list[ast.expr]:
    parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return [part for part in parts if isinstance(part, ast.expr)]


def _holds(term: Term, node: ast.expr) -> bool:
    parts = [part for root in _arguments([term]) for part in ast.walk(root)]
    return any(isinstance(part, ast.expr) and quoted(part) == quoted(node) for part in parts)


def _paths(terms: Sequence[Term], table: Table) -> dict[str, list[list[ast.expr]]]:
    """For each column, the way down to each place where it appears."""

    def walk(node: ast.expr) -> Iterator[list[ast.expr]]:
        if isinstance(node, ast.Name):
            yield [node]
        for part in _operands(node):
            yield from ([node, *path] for path in walk(part))

    paths: dict[str, list[list[ast.expr]]] = {}
    for root in _arguments(terms):
        for path in walk(root):
            paths.setdefault(table.find(columns_of(path[-1])[0]), []).append(path)
    return paths


def _enclosing(paths: list[list[ast.expr]], table: Table) -> ast.expr:
    """The widest expression of several columns that holds a column everywhere, or that column."""
    for node in paths[0]:
        is_wrapper = isinstance(node, ast.Call) and function_name(node) == "I"
        is_interaction = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        if is_wrapper or is_interaction or len(set(map(table.find, columns_of(node)))) < 2:
            continue
        if all(quoted(node) in map(quoted, path) for path in paths):
            return node
    return paths[0][-1]


def _column_values(
    terms: Sequence[Term], paths: list[list[ast.expr]], evaluator: Evaluator
) -> tuple[np.ndarray, tuple[str, ...]]:
    """A column's numbers, or its positions among its levels, and those levels."""
    column = paths[0][-1]
    codings: list[Coding] = [coding for term in terms for coding in term.codings if coding.levels]
    for coding in codings:
        if any(path == [coding.factor.argument] for path in paths):
            return coding.values(evaluator), coding.levels
    tests = [path[-2] for path in paths if len(path) > 1 and _compares_text(path[-2])]
    if not tests:
        return evaluator.numbers(column), ()
    # The labels that no comparison names are all alike, and are the reference.
    labels = evaluator.table.labels(columns_of(column)[0])
    is_named = np.zeros(len(labels), dtype=bool)
    for test in tests:
        is_named |= evaluator.numbers(test) == isinstance(test.ops[0], ast.Eq)  # pyright: ignore
    codes, named = pd.factorize(pd.Series(labels).where(is_named), sort=True)
    others = set(labels[~is_named])
    rest = [*others] if len(others) < 2 else [OTHER_LEVELS]
    return codes + len(rest), (*rest, *map(str, named))


def _compares_text(node: ast.expr) -> bool:
    match node:
        case ast.Compare(comparators=[ast.Constant(value=str())]):
            return True
    return False


def _is_rough(node: ast.expr, lowest: float) -> bool:
    match node:
        case ast.Compare() | ast.BinOp(op=ast.BitAnd() | ast.BitOr()):
            return True
        case ast.BinOp(op=ast.Pow(), right=ast.Constant(value=float() as power)):
            return power < 1 and lowest <= 0
    return isinstance(node, ast.Call) and function_name(node) == "sqrt" and lowest <= 0
