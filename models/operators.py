"""A formula's operators, as they were typed. Each means what it says, or is refused.

Between terms, R gives `-`, `/`, `^` and `%in%` meanings that have nothing to do with arithmetic,
and within a term Python applies `&` and `|` before a comparison. Either would fit another model
than the one that was meant, with no sign of it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ..data.errors import InputError

QUOTED = r""""[^"]*"|'[^']*'|`([^`]+)`"""
COMPARISON = r"[<>]=?|[=!]="
LOGIC = r"&+|\|+"
# Between terms, anything but a name, a number, a bracket, +, * and :.
NOT_FOR_TERMS = r"%\w*%|\*\*|[-/^%<>=!&|@]+"
# What R means by an operator between terms, and how to write that.
IN_R = {
    "-": "To leave a term out, list the others.",
    "/": "For b nested in a, write a + a:b.",
    "**": "For the interactions of several terms, write a * b, or list them: a:b + a:c + b:c.",
}
# Operators of other languages within a term.
FOREIGN = {
    r"\^": "Write a power with **, as in I(x**2), or use poly(x, 2).",
    r"&&|\sand\s": "Write & for it, as in I((a > 1) & (b > 1)).",
    r"\|\||\sor\s": "Write | for it, as in I((a > 1) | (b > 1)).",
    r"!(?!=)|~|(?<![\w.])not\s": "Write the opposite comparison, or I(x == 0).",
    r"%in%": 'Write I((x == "a") | (x == "b")) or, for b nested in a, a + a:b.',
}
# What users of R and Stata write, and our spelling.
SPELLINGS = {
    name: ours
    for names, ours in {
        "factor as.factor ordered as.ordered as.character c": "C(x)",
        "relevel": 'C(x, base="level")',
        "as.numeric as.integer as.double": "x alone",
        "bs ns s te rcs lspline mkspline": "spline(x) or poly(x, 3)",
        "min pmin": "minimum(a, b)",
        "max pmax": "maximum(a, b)",
        "ln": "log(x)",
        "ifelse if_else cond where cut": "a comparison, such as I(x > 3), which is 1 or 0",
        "interaction": "a:b",
    }.items()
    for name in names.split()
}


@dataclass(frozen=True)
class Bracket:
    """What lies between two brackets, or the whole text.

    Attributes:
        start: Where it begins.
        flat: Its characters, with those of inner brackets and of quotes blanked.
        is_arithmetic: Whether it is within a function's brackets, and so within one term.
    """

    start: int
    flat: str
    is_arithmetic: bool


def check_operators(right: str) -> None:
    """Refuse the right side of a formula if an operator in it could be misread."""
    *inner, whole = _brackets(right)
    if re.search(r"(^|[+*:])\s*\.\s*($|[-+*:^])", whole.flat):
        raise InputError("In a formula, a dot does not stand for the other columns. List them.")
    for bracket in (whole, *reversed(inner)):
        if bracket.is_arithmetic:
            _check_arithmetic(right, bracket)
        elif found := re.search(NOT_FOR_TERMS, bracket.flat):
            term = _piece(right, whole, bracket.start + found.start(), "+")
            raise _refusal(term, found[0], bracket is not whole)


def _brackets(text: str) -> Iterator[Bracket]:
    """Each bracket as it closes, and then the whole text."""
    flat = list(re.sub(QUOTED, lambda quote: "_" * len(quote[0]), text))
    opened: list[tuple[int, bool]] = []
    for at, character in enumerate(flat):
        if character in "([{":
            is_call = character == "{" or (at > 0 and bool(re.match(r"\w", flat[at - 1])))
            opened.append((at + 1, is_call or (bool(opened) and opened[-1][1])))
        elif character in ")]}" and opened:
            start, is_arithmetic = opened.pop()
            yield Bracket(start, "".join(flat[start:at]), is_arithmetic)
            flat[start:at] = "_" * (at - start)
    if opened:
        raise InputError(f"The formula {text.strip()!r} cannot be read: a bracket is not closed.")
    yield Bracket(0, "".join(flat), False)


def _piece(text: str, bracket: Bracket, at: int, separator: str) -> str:
    """The text around a position, as far as a bracket's own separators."""
    at -= bracket.start
    start = bracket.flat.rfind(separator, 0, at) + 1
    stop = (bracket.flat + separator).index(separator, at)
    return text[bracket.start + start : bracket.start + stop].strip()


def _refusal(term: str, operator: str, is_bracketed: bool) -> InputError:
    if operator.startswith("|") and is_bracketed:
        return InputError(
            f"{term}: a formula has no random effects. Screening has chooser_intercepts=True, and "
            "RelationshipQuality always has an intercept for each couple. For a or b, write "
            "I(a | b)."
        )
    if operator == "-" and re.search(r"-\s*[01]$", term):
        return InputError(
            "Every formula has an intercept. Remove the 0 or the -1, or put arithmetic inside I()."
        )
    if operator.startswith(("!", "%in%")) and operator != "!=":
        return _foreign(term, operator)
    operator = operator.replace("^", "**")
    meant = _bracketed(term.replace("^", "**"))
    if operator == "**" and (base := re.fullmatch(r"([\w.]+|`[^`]+`)\s*\*\*\s*(\d)", meant)):
        return InputError(
            f"In a formula, write {term} as I({meant}) or poly({base[1]}, {base[2]})."
        )
    return InputError(
        f"{term} is not read as arithmetic in a formula, whose terms are joined by +, * and : "
        f"alone. To compute it, write I({meant}). {IN_R.get(operator, '')}".strip()
    )


def _check_arithmetic(text: str, bracket: Bracket) -> None:
    function = re.split(r"[^\w.]", text[: bracket.start - 1])[-1].removeprefix("np.")
    if function in SPELLINGS:
        raise InputError(f"{function}() is not allowed in a formula. Write {SPELLINGS[function]}.")
    if found := re.search("|".join(FOREIGN), bracket.flat):
        raise _foreign(_piece(text, bracket, bracket.start + found.start(), ","), found[0])
    for part in re.finditer(r"[^,]+", bracket.flat):
        comparisons = len(re.findall(COMPARISON, part[0]))
        code = _piece(text, bracket, bracket.start + part.start(), ",")
        if comparisons and re.search(LOGIC, part[0]):
            raise InputError(
                f"In {code}, languages differ on whether a comparison comes before & and |. Put "
                f"each comparison in brackets: I({_bracketed(code)})."
            )
        if comparisons > 1:
            raise InputError(
                f"{code} chains comparisons. Join them with &, as in I((1 < x) & (x < 5))."
            )


def _foreign(code: str, operator: str) -> InputError:
    remedy = next(remedy for pattern, remedy in FOREIGN.items() if re.match(pattern, operator))
    return InputError(f"In {code}, {operator.strip()} is not allowed in a formula. {remedy}")


def _bracketed(code: str) -> str:
    """The code as R would read it, with brackets around comparisons that & or | joins."""
    *_, whole = _brackets(code)
    if not re.search(LOGIC, whole.flat):
        return code
    words = []
    for part in re.finditer(rf"{LOGIC}|[^&|]+", whole.flat):
        own = code[part.start() : part.end()].strip()
        is_logic, is_comparison = re.match(LOGIC, part[0]), re.search(COMPARISON, part[0])
        words.append(own[0] if is_logic else f"({own})" if is_comparison else own)
    return " ".join(words)
