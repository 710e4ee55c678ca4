"""Arithmetic on columns. A formula's expressions are interpreted here, never run as Python."""

import ast
import operator
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.errors import InputError, suggest
from ..data.table import Table

if TYPE_CHECKING:
    from .design import Design

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": np.positive,
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs")},
    "minimum": np.minimum,
    "maximum": np.maximum,
}
# These learn a mean or an SD from the fitted rows, and keep it for new ones.
LEARNED = ("center", "scale")
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.BitAnd: np.logical_and,
    ast.BitOr: np.logical_or,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def function_name(node: ast.Call) -> str:
    return ast.unparse(node.func).removeprefix("np.")


def quoted(node: ast.expr) -> str:
    """An expression as it is written in a formula."""

    class Quote(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.Name:
            is_plain = all(part.isidentifier() for part in node.id.split("."))
            return node if is_plain else ast.Name(f"`{node.id}`")

    return ast.unparse(Quote().visit(deepcopy(node)))


def source(node: ast.expr) -> str:
    """As `quoted`, with all the quotes and brackets needed to read it back as the same."""

    class Protect(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.Name:
            is_plain = all(p.isidentifier() and not iskeyword(p) for p in node.id.split("."))
            return node if is_plain else ast.Name(f"`{node.id}`")

        def visit_Compare(self, node: ast.Compare) -> ast.Compare:
            left, *others = map(self.bracketed, [node.left, *node.comparators])
            return ast.Compare(left, node.ops, others)

        def bracketed(self, node: ast.expr) -> ast.expr:
            is_logic = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)
            return ast.Name(f"({ast.unparse(self.visit(node))})") if is_logic else self.visit(node)

    return ast.unparse(Protect().visit(deepcopy(node)))


def columns_of(node: ast.expr) -> list[str]:
    """The columns that an expression uses. Refuses anything that is not on the allow-list."""
    match node:
        case ast.Name(id=name):
            return [name]
        case ast.Constant(value=int() | float()):
            return []
        case ast.Compare(ast.Name(name), [ast.Eq() | ast.NotEq()], [ast.Constant(value=str())]):
            return [name]
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
            parts = [left, right]
        case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
            parts = [operand]
        case ast.Call(args=parts, keywords=[]):
            name = function_name(node)
            if name not in FUNCTIONS and name not in LEARNED:
                raise InputError(
                    f"{name}() is not allowed here in a formula. spline, poly and C must be a "
                    f"term's outermost function. {suggest(name, [*FUNCTIONS, *LEARNED])}"
                )
            if len(parts) != (2 if name in ("minimum", "maximum") else 1):
                raise InputError(f"{quoted(node)} has the wrong number of arguments.")
        case _:
            raise InputError(
                f"{quoted(node)} is not allowed in a formula, which may hold only columns, "
                "numbers, arithmetic, comparisons and the documented functions."
            )
    return [name for part in parts for name in columns_of(part)]


def check_labels(design: "Design", frame: pd.DataFrame, rows: np.ndarray) -> None:
    """Refuse a comparison with a label that no fitted row holds, which would be false in silence.

    Only a new fit is checked: new rows may lack a label, and a saved result must still open.
    """
    arguments = [coding.factor.argument for term in design.terms for coding in term.codings]
    for node in (node for argument in arguments for node in ast.walk(argument)):
        match node:
            case ast.Compare(ast.Name(name), _, [ast.Constant(value=str() as label)]):
                table = Table(Table(frame).only([name]).iloc[rows])
                if not table.holds(name, label).any():
                    raise InputError(
                        f"{quoted(node)}: no fitted row has {label!r} in {name}. "
                        f"{suggest(label, table.levels(name)[1])}"
                    )


@dataclass(frozen=True)
class Evaluator:
    """Evaluates checked expressions on a table.

    Attributes:
        table: The rows.
        moments: The mean and SD behind each `center` and `scale`, filled in when first needed.
        given: Values that stand in for an expression, by its `quoted` text.
    """

    table: Table
    moments: dict[str, tuple[float, float]] = field(default_factory=dict)
    given: dict[str, np.ndarray] = field(default_factory=dict)

    def numbers(self, node: ast.expr) -> np.ndarray:
        """The expression's value in each row, which must be finite."""
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self._value(node), len(self.table))
        bad = ~np.isfinite(values)
        if bad.any():
            row = int(bad.argmax())
            names = dict.fromkeys(map(self.table.find, columns_of(node)))
            cells = ", ".join(f"{name} is {self.table.frame[name].iloc[row]}" for name in names)
            raise InputError(
                f"{quoted(node)} is not finite in {self.table.where(row)} ({bad.sum():,} in all), "
                f"where {cells}. A logarithm of zero or less, or a division by zero, has no "
                "value: correct those rows or change the term."
            )
        return values

    def _value(self, node: ast.expr) -> Any:
        if self.given and quoted(node) in self.given:
            return self.given[quoted(node)]
        match node:
            case ast.Name(id=name):
                return self.table.numbers(name)
            case ast.Constant(value=int() | float() as value):
                return np.float64(value)
            case ast.Compare(ast.Name(name), [op], [ast.Constant(value=str() as label)]):
                result = self.table.holds(name, label) == isinstance(op, ast.Eq)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                result = OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.UnaryOp(op, operand):
                result = OPERATORS[type(op)](self._value(operand))
            case ast.Call(args=[argument]) if function_name(node) in LEARNED:
                values = self.numbers(argument)
                mean, sd = self.moments.setdefault(quoted(node), (values.mean(), values.std()))
                result = (values - mean) / (sd if function_name(node) == "scale" and sd else 1)
            case ast.Call(args=arguments):
                # Each argument is checked, so that minimum(log(0), 1) cannot hide a fault.
                result = FUNCTIONS[function_name(node)](*map(self.numbers, arguments))
            case _:
                raise AssertionError(f"columns_of lets {ast.dump(node)} through")
        return np.asarray(result, dtype=float)
