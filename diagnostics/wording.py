"""Findings in plain words. Nothing is decided here."""

import math
from collections.abc import Iterable, Sequence

from ..data.errors import listed
from ..inference.findings import Finding, Refit, Size, evident

# For each kind, what a claim asserts, and what is lacking when there is none.
CLAUSES = {
    "preference": "mating is associated with {}",
    "effect": "the outcome is associated with {}",
    "deal breaker": "choosers treat {} as a deal breaker",
    "deal maker": "choosers treat {} as a deal maker",
    "cutoff": "choosers set a limit on {} that nothing else makes up for",
    "classes": "the sample behaves as {} classes",
    "rule": "of the rules tried, the couples look most like those of {}",
}
ABSENCES = {
    "preference": "departure from random mating by {}",
    "effect": "association with {}",
    "deal breaker": "deal breaker",
    "deal maker": "deal maker",
    "cutoff": "cutoff",
    "classes": "classes",
    "rule": "sign of any one pairing rule",
}
MOST_NAMED = 3
SMALLEST_P_SHOWN = 1e-4


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def quoted(names: Iterable[str]) -> str:
    return listed((f"“{name}”" for name in names), most=MOST_NAMED + 1)


def either(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} or {last}" if first else last


def asserted(findings: Sequence[Finding]) -> str:
    """A clause that asserts some findings."""
    *first, last = _filled((one.clause or CLAUSES[one.kind], one) for one in findings)
    return f"{'; '.join(first)}{';' if len(first) > 1 else ','} and {last}" if first else last


def lacking(findings: Sequence[Finding]) -> str:
    """A phrase for findings that were looked for and not found."""
    main = [one for one in findings if one.kind != "classes"] or findings
    return f"no clear {either(_filled((ABSENCES[one.kind], one) for one in main))}"


def size_in_words(size: Size) -> str:
    """Such as "slope of height: 0.1 (95% interval 0.05 to 0.15)"."""
    text = f"{size.measure}: {figure(size.estimate)}{size.unit}"
    if math.isnan(size.lower) or math.isnan(size.upper):
        return text
    return f"{text} (95% interval {figure(size.lower)} to {figure(size.upper)})"


def figure(value: float) -> str:
    """Two significant digits, or the whole number if that shows more."""
    text = f"{value:,.0f}" if abs(value) >= 10 else f"{value + 0:.2g}"
    return text.replace("inf", "∞").replace("-", "−")


def p_in_words(p_value: float) -> str:
    return f"p = {p_value:.2g}" if p_value >= SMALLEST_P_SHOWN else f"p < {SMALLEST_P_SHOWN:g}"


def condition(refit: Refit) -> str:
    """How a refit differs, as a clause."""
    if not refit.left_out:
        return f"once {refit.column} is allowed for"
    return f"without {_extremes(refit)}"


def refit_in_words(refit: Refit) -> str:
    """What was noticed, and what the refit shows."""
    noticed = f"The data differ by {refit.column}, which the model does not use."
    if refit.left_out:
        noticed = (
            f"The data hold {_extremes(refit)}, far from the rest: look for a slip or a "
            "missing-value code such as 999."
        )
    again = refit.findings
    if not again:
        return f"{noticed} No refit could test whether that changes the answer."
    found = evident(again)
    shown = asserted(found) if found else f"the data show {lacking(again)}"
    sizes = [size_in_words(one.size) for one in (found or again)[:MOST_NAMED] if one.size]
    opening = f"without {'it' if refit.left_out == 1 else 'them'}"
    outcome = f"{opening if refit.left_out else condition(refit)}, {shown}"
    return " ".join([noticed, *map(sentence, [outcome, *sizes])])


def _extremes(refit: Refit) -> str:
    count = "one extreme value" if refit.left_out == 1 else f"{refit.left_out:,} extreme values"
    return f"{count} of {refit.column}"


def _filled(templates: Iterable[tuple[str, Finding]]) -> list[str]:
    """Each distinct template, with the labels of all its findings."""
    labels: dict[str, dict[str, None]] = {}
    for template, finding in templates:
        labels.setdefault(template, {})[finding.label or finding.subject] = None
    return [text.replace("{}", listed(names, most=MOST_NAMED)) for text, names in labels.items()]
