"""The parts of a formula: formulaic expands its operators, and each factor is checked here."""

import ast
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from ..data.errors import InputError, check_count, check_limit
from .expressions import columns_of, function_name, quoted, source
from .operators import QUOTED, check_operators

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
        code: Text that is read as this factor. The label may lack quotes or brackets for that.
    """

    label: str
    kind: str
    argument: ast.expr
    size: int = 0
    at: tuple[float, ...] | None = None
    base: object = None
    raw: bool = False
    code: str = ""


def parse(text: str) -> tuple[str | None, list[tuple[Factor, ...]]]:
    """A formula's outcome column, if it has one, and the factors of each term."""
    return _parse(text, strict=True)


def as_fitted(text: str) -> str:
    """A saved result's formula, written so that `parse` reads it as it was fitted.

    A file in format 1 may hold operators that `parse` refuses. They were read as R reads them
    between terms, and as Python does within one. The terms keep their order and their labels.
    """
    try:
        parse(text)
    except InputError:
        outcome, terms = _parse(text, strict=False)
        left = f"{source(ast.Name(outcome))} ~ " if outcome else ""
        return left + (" + ".join(":".join(f.code for f in term) for term in terms) or "1")
    return text


def _parse(text: str, strict: bool) -> tuple[str | None, list[tuple[Factor, ...]]]:
    from formulaic.errors import FormulaicError

    if not isinstance(text, str):
        raise InputError(f'A formula is text, such as "browse ~ age", not {text!r}.')
    check_limit("characters in a formula", len(text), MOST_CHARACTERS)
    aliases: dict[str, str] = {}

    def alias(match: re.Match[str]) -> str:
        return aliases.setdefault(match[1], f"_quoted_{len(aliases)}") if match[1] else match[0]

    left, tilde, right = re.sub(QUOTED, alias, text).partition("~")
    names, right = {value: key for key, value in aliases.items()}, right if tilde else left
    try:
        outcome = _outcome(left, names) if tilde and left.strip() else None
        if strict:
            check_operators(_as_typed(right, names))
        terms = [
            tuple(_factor(_tree(code, names)) for code in term)
            for term in _expand(right, names, strict)
        ]
    except (FormulaicError, SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        reason = re.sub(r"\x1b\[[0-9;]*m", "", str(error)).partition("\n")[0]
        raise InputError(f"The formula {text!r} cannot be read: {reason}") from None
    for term in terms:
        if len(term) > 1 and any(factor.kind == "spline" for factor in term):
            label = ":".join(factor.label for factor in term)
            raise InputError(f"{label}: a spline cannot be part of an interaction.")
    return outcome, terms


def _as_typed(code: str, names: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda word: f"`{names[word[0]]}`" if word[0] in names else word[0], code)


def _outcome(code: str, names: dict[str, str]) -> str:
    code = code.strip()
    if not re.fullmatch(r"[\w.]+", code):
        raise InputError(
            f"The left side of a formula is one column, not {code!r}. Put a name with spaces "
            "between back quotes (`), and compute any other outcome in the table."
        )
    return names.get(code, code)


def _expand(right: str, names: dict[str, str], strict: bool) -> list[list[str]]:
    from formulaic.parser import DefaultFormulaParser

    parser: Any = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    tree = parser.get_ast(right)
    check_limit("terms in a formula", _most_terms(tree) - 1, MOST_TERMS)
    if strict:
        _check_products(tree, names)
    terms = [[factor.expr for factor in term.factors] for term in parser.get_terms(right).root]
    if ["1"] not in terms:
        raise InputError("Every formula has an intercept. Remove the 0 or the -1.")
    return [term for term in terms if term != ["1"]]


def _check_products(node: Any, names: dict[str, str]) -> list[str]:
    """The factors under a node. Refuses a product that expansion would lose: `a*a` becomes `a`."""
    if not hasattr(node, "args"):
        return [_as_typed(str(node), names)]
    sides = [_check_products(argument, names) for argument in node.args]
    factors = [factor for side in sides for factor in side]
    if node.operator.symbol in ("*", ":"):
        for factor in factors:
            if re.fullmatch(r"[0-9.]+", factor):
                meant = " * ".join(factors) if len(factors) == 2 else f"{factor} * x"
                raise InputError(f"In a formula, multiply by a number inside I(): I({meant}).")
            if all(factor in side for side in sides):
                raise InputError(
                    f"The formula crosses {factor} with itself, which gives no square. Write "
                    f"I({factor}**2) for that, and cross only different terms."
                )
    return factors


def _most_terms(node: Any) -> int:
    """A bound on the terms that a formula expands to, found before expanding it."""
    if not hasattr(node, "args"):
        return 1
    sizes = [_most_terms(argument) for argument in node.args]
    match node.operator.symbol, sizes:
        case "**" | "^", [base, _]:
            power = str(getattr(node.args[1], "token", ""))
            return base ** int(power) if power in ("1", "2", "3", "4") else MOST_TERMS + 2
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
    return replace(factor, code=source(node))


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
