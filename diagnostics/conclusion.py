"""From a study's facts, comparison and checks to its claims, advice and words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import Literal

import numpy as np
import pandas as pd

from ..inference.findings import Finding, Size, corrected, evident, supported
from .advice import Advice
from .checks import EVERY_CLAIM, Check
from .parts import Facts, Study
from .standing import clearly_beats
from .wording import (
    MOST_NAMED,
    asserted,
    condition,
    either,
    lacking,
    p_in_words,
    quoted,
    sentence,
    size_in_words,
)

Trust = Literal["sound", "remarks", "doubtful", "unchecked"]
CLAIM_COLUMNS = ["kind", "subject", "p_value", "probability", "estimate", "lower", "upper"]


@dataclass(frozen=True, repr=False)
class Conclusion:
    """What a study found.

    Attributes:
        headline: The answer, in a sentence.
        paragraphs: A few more.
        lead: The name of the result on which it rests.
        claims: A row for each thing that it asserts: `kind`, `subject`, the corrected `p_value`
            or the `probability`, and the size's `estimate`, `lower` and `upper`.
        withheld: Whether a failed check, or a better rival, holds back any of the answer.
        advice: What to try next. `str` words each, and `apply` makes the change.
        sizes: The size of what was claimed or, failing that, of what was tested, in words.
        amount: The amount of data, in words.
        trust: "sound", "remarks" (checks failed that undermine nothing), "doubtful" (something is
            withheld) or "unchecked".
        trust_text: The same, in a sentence.
        doubts: The failed checks that undermine the answer.
        figure: The name of the lead's plot that shows the answer.
    """

    headline: str
    paragraphs: tuple[str, ...]
    lead: str
    claims: pd.DataFrame = field(compare=False)
    withheld: bool
    advice: tuple[Advice, ...]
    sizes: tuple[str, ...] = ()
    amount: str = ""
    trust: Trust = "unchecked"
    trust_text: str = ""
    doubts: tuple[Check, ...] = field(default=(), compare=False)
    figure: str | None = None

    @property
    def lines(self) -> list[str]:
        """All its words, in the order of reading."""
        basis = [*self.sizes, *([f"from {self.amount}"] if self.amount else [])]
        trust = " ".join([self.trust_text, *dict.fromkeys(one.meaning for one in self.doubts)])
        parts = [self.headline, " ".join(map(sentence, basis)), trust, *self.paragraphs]
        return [part for part in (*parts, " ".join(map(str, self.advice))) if part]

    def __repr__(self) -> str:
        return "\n".join(self.lines)

    def _repr_html_(self) -> str:
        return "".join(f"<p>{escape(line)}</p>" for line in self.lines)


@dataclass(frozen=True)
class _Decision:
    """The findings, sorted by what may be said of them."""

    claimed: list[Finding]
    held: list[Finding]
    absent: list[Finding]
    doubts: list[Check]
    better: str | None

    @property
    def is_withheld(self) -> bool:
        return bool(self.doubts or self.better)


def concluded(study: Study, facts: Facts) -> Conclusion:
    """Decide what a study claims, and word it."""
    checks, decision = study.checks[facts.lead], _decide(study, facts)
    remarks = [one for one in checks.failed if not any(one is doubt for doubt in decision.doubts)]
    ranks = decision.claimed, decision.held, decision.absent
    shown = next((rank for rank in ranks if any(one.size for one in rank)), [])
    advice = [advice for one in (*decision.doubts, *remarks) for advice in one.remedies]
    paragraphs = [
        *(" ".join(one.details) for one in decision.claimed),
        _also_held(decision),
        " ".join(text for one in decision.absent[:MOST_NAMED] for text in one.limits),
        *_settled(remarks, decision),
        " ".join([*_evidence(facts, decision), *_standing(study, facts, decision)]),
        *facts.remarks,
        " ".join(_scope(facts, decision)),
    ]
    return Conclusion(
        _headline(facts, decision),
        tuple(dict.fromkeys(filter(None, paragraphs))),
        facts.lead,
        _claims(facts.findings, decision.claimed),
        decision.is_withheld,
        tuple({str(one): one for one in advice}.values()),
        tuple(size_in_words(one.size) for one in shown if one.size)[:MOST_NAMED],
        facts.amount,
        *_trust(len(checks.items), len(remarks), decision),
        tuple(decision.doubts),
        facts.figure,
    )


def _claims(findings: tuple[Finding, ...], claimed: list[Finding]) -> pd.DataFrame:
    rows = []
    for one, p_value in zip(findings, corrected(findings), strict=True):
        if any(one is other for other in claimed):
            size = one.size or Size("", np.nan, np.nan, np.nan)
            rows.append((*one.key, p_value, one.probability, size.estimate, size.lower, size.upper))
    table = pd.DataFrame(rows, columns=pd.Index(CLAIM_COLUMNS))
    return table.astype(dict.fromkeys(CLAIM_COLUMNS[2:], float))


def _decide(study: Study, facts: Facts) -> _Decision:
    failed, better = study.checks[facts.lead].failed, _better(study, facts)
    marked = list(zip(facts.findings, supported(facts.findings), strict=True))
    found = [one for one, holds in marked if holds]
    absent = [one for one, holds in marked if not holds]

    def undermines(check: Check) -> bool:
        if any(map(check.bears_on, found)):
            return True
        if check.refit is not None:
            return bool(check.refit.left_out and _revealed(check, absent))
        # "Nothing was found" is an answer too, and so is a result that tests nothing.
        return not found and (check.undermines == EVERY_CLAIM or any(map(check.bears_on, absent)))

    doubts = list(filter(undermines, failed))
    held = [one for one in found if better or any(check.bears_on(one) for check in doubts)]
    claimed = [one for one in found if not any(one is other for other in held)]
    return _Decision(claimed, held, absent, doubts, better)


def _revealed(check: Check, absent: list[Finding]) -> list[Finding]:
    """What a check's refit finds, and the result did not."""
    again, keys = (check.refit and check.refit.findings) or (), {one.key for one in absent}
    return [one for one in evident(again) if one.key in keys]


def _rows(study: Study, facts: Facts) -> tuple[str, list[str], list[str]]:
    """The lead's row of the comparison, and the rows above and below it."""
    own = facts.ranked_as or facts.lead
    ranked = [] if study.comparison is None else list(study.comparison.index)
    if own not in ranked:
        return own, [], []
    return own, ranked[: ranked.index(own)], ranked[ranked.index(own) + 1 :]


def _better(study: Study, facts: Facts) -> str | None:
    own, above, _ = _rows(study, facts)
    rivals = (name for name in above if name not in facts.set_aside)
    return next((name for name in rivals if clearly_beats(study, name, own)), None)


def _headline(facts: Facts, decision: _Decision) -> str:
    if decision.better:
        return f"Do not rely on this model: {quoted([decision.better])} fits clearly better."
    if decision.claimed:
        clause = asserted(decision.claimed)
        # Classes alone would leave the main question unanswered.
        if {one.kind for one in decision.claimed} == {"classes"} and decision.absent:
            clause += f", with {lacking(decision.absent)} within them" * (not decision.doubts)
        return sentence(clause)
    refits = [(check, check.refit) for check in decision.doubts if check.refit is not None]
    if decision.held:
        for _, refit in refits:
            if lost := list(filter(refit.removes, decision.held)):
                return f"It seems that {asserted(lost)}, but not {condition(refit)}."
        return f"It seems that {asserted(decision.held)}, but a failed check puts that in doubt."
    for check, refit in refits:
        return sentence(f"only {condition(refit)}, {asserted(_revealed(check, decision.absent))}")
    if facts.description or not decision.absent:
        return facts.description or "Nothing was put to the test."
    doubt = ", but a failed check puts that in doubt" * bool(decision.doubts)
    return f"These data show {lacking(decision.absent)}{doubt}."


def _settled(remarks: list[Check], decision: _Decision) -> Iterator[str]:
    """What the refits that undermine nothing show. Of the columns, the clearest will do."""
    has_column = any(one.refit and not one.refit.left_out for one in decision.doubts)
    for check in remarks:
        if (refit := check.refit) is None:
            continue
        if not refit.left_out:
            yield "" if has_column else check.meaning
            has_column = True
        elif refit.findings and not decision.is_withheld:
            yield f"The answer is the same {condition(refit)}."
        else:
            yield check.meaning


def _also_held(decision: _Decision) -> str:
    if not (decision.claimed and decision.held):
        return ""
    return f"It also seems that {asserted(decision.held)}, but a failed check puts that in doubt."


def _evidence(facts: Facts, decision: _Decision) -> Iterator[str]:
    """The p-values of the claims or, if there are none, the least of the rest."""
    tested = [
        (one, p_value)
        for one, p_value in zip(facts.findings, corrected(facts.findings), strict=True)
        if p_value is not None
    ]
    shown = [(one, p_value) for one, p_value in tested if one in decision.claimed]
    if not decision.claimed and not decision.held:
        shown = sorted(tested, key=lambda item: item[1])[:1]
    if shown:
        are_several = sum(one.tries for one, _ in tested) > 1
        parts = [
            p_in_words(p_value) + f" for {one.label or one.subject}" * (len(tested) > 1)
            for one, p_value in shown[:MOST_NAMED]
        ]
        allowing = ", allowing for the other tests that were made" * are_several
        yield f"The test against chance gives {'; '.join(parts)}{allowing}."


def _standing(study: Study, facts: Facts, decision: _Decision) -> Iterator[str]:
    """How the lead fared in the comparison, and why any row above it is not the answer."""
    own, above, below = _rows(study, facts)
    if decision.better or not (above or below):
        return
    for reason in dict.fromkeys(facts.set_aside[name] for name in above if name in facts.set_aside):
        names = [name for name in above if facts.set_aside.get(name) == reason]
        yield f"The comparison puts {quoted(names)} higher, but {reason}."
    ahead = [name for name in above if name not in facts.set_aside]
    rest = [name for name in below if name not in facts.set_aside]
    close = [name for name in rest if not clearly_beats(study, own, name)]
    if ahead:
        yield f"The comparison puts {quoted(ahead)} above {quoted([own])}, but not clearly."
    elif close:
        yield f"In predicting the data, {quoted([own])} is not clearly ahead of {quoted(close)}."
    elif rest:
        yield f"In predicting the data, {quoted([own])} is clearly ahead of {quoted(rest)}."


def _scope(facts: Facts, decision: _Decision) -> Iterator[str]:
    if facts.causes and any(one.kind != "classes" for one in decision.claimed):
        yield f"This is an association. It could also come from {either(facts.causes)}."
    if facts.untested:
        yield f"Not tested, and so not ruled out: {'; '.join(facts.untested)}."


def _trust(checks: int, remarks: int, decision: _Decision) -> tuple[Trust, str]:
    if decision.is_withheld:
        part = "Part of the answer" if decision.claimed else "The answer"
        cause = "a check failed" if decision.doubts else "another model fits clearly better"
        return "doubtful", f"{part} is withheld, because {cause}."
    if remarks:
        passed = f"{checks - remarks} of {checks} checks passed"
        return "remarks", f"No check undermines this answer ({passed})."
    if checks:
        return "sound", f"All {checks} checks passed."
    return "unchecked", "No check applies."
