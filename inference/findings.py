"""What a study put to the test, as values. Saved files hold them, so none is a decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal

Kind = Literal["preference", "effect", "deal breaker", "deal maker", "cutoff", "classes", "rule"]

# The chance of any false claim from all the tests of one study.
LEVEL = 0.05
# A finding that has a probability, and no test, is claimed from here up.
LEAST_PROBABILITY = 0.9


@dataclass(frozen=True)
class Size:
    """An estimate and its 95% interval. What is unknown is NaN.

    Attributes:
        measure: What it is, such as "correlation between partners in tarsus".
        unit: What follows the estimate, such as " SD".
    """

    measure: str
    estimate: float
    lower: float
    upper: float
    unit: str = ""


@dataclass(frozen=True)
class Finding:
    """One thing that was put to the test, whether or not it was found.

    Attributes:
        kind: With `subject`, what would be claimed.
        subject: As in the table of claims.
        p_value: From a calibrated test, before any correction for the other findings.
        probability: In place of `p_value`, a calibrated probability that it is so.
        size: How large it is.
        direction: 1 or -1, so that a refit that reverses it is noticed; 0 if it has none.
        tries: What `p_value` is multiplied by, if it is the least of several: their number, if
            they count equally.
        label: The subject in a sentence, if not `subject` itself.
        clause: What is asserted, with {} for the labels, if not the usual words for its kind.
        details: Sentences that are shown only if it is claimed.
        limits: Sentences that are shown only if it is not found: how much the data still allow.
    """

    kind: Kind
    subject: str
    p_value: float | None = None
    probability: float | None = None
    size: Size | None = None
    direction: int = 0
    tries: float = 1
    label: str = ""
    clause: str = ""
    details: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.subject


@dataclass(frozen=True)
class Refit:
    """The findings when an unused column is allowed for, or extreme values are left out.

    Attributes:
        column: The grouping column, or the column that holds the extreme values.
        findings: Those of the refit; None if there could be no refit.
        left_out: The number of extreme values; 0 for a grouping column.
        model: The model that allows for the column, if it is another.
        reading: The reader's keywords that allow for it. With `model`, they are the advice, so
            both are given only if the data accept them.
    """

    column: str
    findings: tuple[Finding, ...] | None
    left_out: int = 0
    model: Any = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    def removes(self, finding: Finding) -> bool:
        """Whether the refit tested a finding, and lost or reversed it."""
        again = self.findings or ()
        return any(
            one.key == finding.key and (not holds or one.direction * finding.direction < 0)
            for one, holds in zip(again, supported(again), strict=True)
        )


@dataclass(frozen=True)
class Survey:
    """What a result's unused grouping columns and extreme values do to its findings.

    Attributes:
        columns: The number of columns that were tested.
        p_values: For each column that shows structure, its p-value, corrected for their number.
        least_p_value: The least over all columns, corrected likewise.
        refits: One for each such column, clearest first, and for the extreme values.
    """

    columns: int = 0
    p_values: Mapping[str, float] = field(default_factory=dict)
    least_p_value: float = 1.0
    refits: tuple[Refit, ...] = ()


def corrected(findings: Sequence[Finding]) -> list[float | None]:
    """Each finding's p-value, corrected for its tries and, by Holm's method, for the others."""
    tested = sorted(
        (one.p_value * one.tries, at) for at, one in enumerate(findings) if one.p_value is not None
    )
    values: list[float | None] = [None] * len(findings)
    highest = 0.0
    for rank, (p_value, at) in enumerate(tested):
        values[at] = highest = min(max(highest, p_value * (len(tested) - rank)), 1.0)
    return values


def supported(findings: Sequence[Finding]) -> list[bool]:
    """Whether each has the evidence for a claim."""
    return [
        bool((one.probability or 0) >= LEAST_PROBABILITY if p_value is None else p_value < LEVEL)
        for one, p_value in zip(findings, corrected(findings), strict=True)
    ]


def evident(findings: Sequence[Finding]) -> list[Finding]:
    """Those that are `supported`."""
    return list(compress(findings, supported(findings)))
