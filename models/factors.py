"""The parts of a formula: formulaic expands its operators, and each factor is checked here."""

import ast
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ..data.errors import InputError, check_count, check_limit
from .expressions import columns_of, function_name, quoted

MOST_CHARACTERS = 5000
MOST_TERMS = 300
MOST_KNOTS = 10
HIGHEST_DEGREE = 8


@dataclass(frozen=True, eq=False)
class Factor:
    """One factor of a term, such as `age` or `spline(log(age), knots=1)`.

    Attributes:
        label: The factor as written.
        kind: "plain" (numbers or categories, as the column is), "category", "polynomial" or
            "spline".
        argument: The expression inside it.
        size: A polynomial's degree, or a spline's number of knots.
        at: A spline's knots, if they are fixed.
        base: A category's reference level, if one was chosen.
        raw: Whether a polynomial is in plain powers, not orthogonal ones.
    """

    label: str
    kind: str
    argument: ast.expr
    size: int = 0
    at: tuple[float, ...] | None = None
    base: object = None
    raw: bool = False


def parse(text: str) -> tuple[str | None, list[tuple[Factor, ...]]]:
    """A formula's outcome column, if it has one, and the factors of each term."""
    from formulaic.errors import FormulaicError

    if not isinstance(text, str):
        raise InputError(f'A formula is text, such as "browse ~ age", not {text!r}.')
    check_limit("characters in a formula", len(text), MOST_CHARACTERS)
    aliases: dict[str, str] = {}

    def alias(match: re.Match[str]) -> str:
        return aliases.setdefault(match[1], f"_quoted_{len(aliases)}") if match[1] else match[0]

    plain = re.sub(r""""[^"]*"|'[^']*'|`([^`]+)`""", alias, text)
    names = {value: key for key, value in aliases.items()}
    left, tilde, right = plain.partition("~")
    try:
        outcome = _outcome(left, names) if tilde and left.strip() else None
        terms = [
            tuple(_factor(_tree(code, names)) for code in term)
            for term in _expand(right if tilde else left)
        ]
    except (FormulaicError, SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        reason = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).partition("\n")[0]
        raise InputError(f"The formula {text!r} cannot be read: {reason}") from None
    for term in terms:
        if len(term) > 1 and any(factor.kind == "spline" for factor in term):
            label = ":".join(factor.label for factor in term)
            raise InputError(f"{label}: a spline cannot be part of an interaction.")
    return outcome, terms


def _outcome(code: str, names: dict[str, str]) -> str:
    code = code.strip()
    if not re.fullmatch(r"[\w.]+", code):
        raise InputError(
            f"The left side of a formula is one column, not {code!r}. Put a name with spaces "
            "between back quotes (`), and compute any other outcome in the table."
        )
    return names.get(code, code)


def _expand(right: str) -> list[list[str]]:
    from formulaic.parser import DefaultFormulaParser

    parser: Any = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    check_limit("terms in a formula", _most_terms(parser.get_ast(right)) - 1, MOST_TERMS)
    terms = [[factor.expr for factor in term.factors] for term in parser.get_terms(right).root]
    if ["1"] not in terms:
        raise InputError("Every formula has an intercept. Remove the 0 or the -1.")
    return [term for term in terms if term != ["1"]]


def _most_terms(node: Any) -> int:
    """A bound on the terms that a formula expands to, found before expanding it."""
    if not hasattr(node, "args"):
        return 1
    sizes = [_most_terms(argument) for argument in node.args]
    match node.operator.symbol, sizes:
        case "**" | "^", [base, _]:
            power = str(getattr(node.args[1], "token", ""))
            if not power.isdigit() or base == 1 or int(power) > 4:
                raise InputError("In a formula, write a power as I(x**2) or poly(x, 2).")
            return base ** int(power)
        case "*", [left, right]:
            return left + right + left * right
        case ":", [left, right]:
            return left * right
    return sum(sizes)


def _tree(code: str, names: dict[str, str]) -> ast.expr:
    class Columns(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.Name:
            return ast.Name(names.get(node.id, node.id))

        def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
            dotted = ast.unparse(node)  # R users name their columns age.partner.
            return ast.Name(dotted) if re.fullmatch(r"[\w.]+", dotted) else node

    if re.fullmatch(r"[\w.]*[^\W\d][\w.]*", code):  # Also names that Python reserves: class, in.
        return ast.Name(names.get(code, code))
    return Columns().visit(ast.parse(code.strip(), mode="eval").body)


def _factor(node: ast.expr) -> Factor:
    if not isinstance(node, ast.Name | ast.Call):  # Written in braces, as {a + b}.
        node = ast.Call(ast.Name("I"), [node], [])
    label = node.id if isinstance(node, ast.Name) else quoted(node)
    if not (isinstance(node, ast.Call) and function_name(node) in ("spline", "poly", "C")):
        factor = Factor(label, "plain", node)
    else:
        try:
            make = {"spline": _spline, "poly": _polynomial, "C": _category}[function_name(node)]
            options = {str(word.arg): _literal(word.value) for word in node.keywords}
            factor = make(label, node.args[0], *map(_literal, node.args[1:]), **options)
        except InputError:
            raise
        except (IndexError, TypeError, ValueError):
            raise InputError(
                f"{label} is not allowed in a formula. Write spline(x), spline(x, knots=1), "
                'spline(x, at=[2, 5]), poly(x, 3), C(x) or C(x, base="level").'
            ) from None
    if not columns_of(factor.argument):
        raise InputError(f"The term {label} uses no column. Remove it.")
    return factor


def _literal(node: ast.expr) -> Any:
    """A constant option. The usual ways to name a reference level are understood too."""
    if isinstance(node, ast.Call) and function_name(node) in ("Treatment", "contr.treatment"):
        [node] = [*node.args, *(word.value for word in node.keywords)]
    return ast.literal_eval(node)


def _spline(label: str, argument: ast.expr, knots: int | None = None, at: Any = None) -> Factor:
    if at is not None:
        at = tuple(map(float, at if isinstance(at, list | tuple) else [at]))
        if knots is not None or any(low >= high for low, high in pairwise(at)):
            raise InputError(f"In {label}, give either knots=, or at= in rising order.")
        knots = len(at)
    knots = 2 if knots is None else knots
    check_count(f"The number of knots in {label}", knots)
    check_limit(f"knots in {label}", knots, MOST_KNOTS)
    return Factor(label, "spline", argument, knots, at)


def _polynomial(label: str, argument: ast.expr, degree: int, raw: bool = False) -> Factor:
    check_count(f"The degree of {label}", degree)
    check_limit(f"powers in {label}", degree, HIGHEST_DEGREE)
    return Factor(label, "polynomial", argument, degree, raw=bool(raw))


def _category(label: str, argument: ast.expr, base: object = None) -> Factor:
    return Factor(label, "category", argument, base=base)
