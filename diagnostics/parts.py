"""The parts that a family contributes to plots and reports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..inference.findings import Finding
from .checks import Check, Checks

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn when it is asked for, and how to read it."""

    title: str
    caption: str
    draw: "Callable[[], Figure]"


@dataclass(frozen=True, eq=False)
class Section:
    """A titled paragraph of a report, with or without a table. The table's index is shown."""

    title: str
    text: str = ""
    table: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Study:
    """Results of one family on the same rows.

    Attributes:
        results: The results, by name.
        comparison: `compare` of the posterior fits if there are several, or else of the estimates.
        checks: The checks of each result.
    """

    results: Mapping[str, Any]
    comparison: pd.DataFrame | None
    checks: Mapping[str, Checks]


@dataclass(frozen=True)
class Facts:
    """What a family knows about a study. `conclusion.py` decides what is claimed, and words it.

    Attributes:
        lead: The name of the result on which the answer rests.
        findings: All that was put to the test, found or not, the most important first.
        amount: The amount of data, such as "212 pairs and 40 singles".
        figure: The name of the lead's plot that shows the answer.
        untested: What these models or data could not have shown, as noun phrases.
        causes: What else could cause what is claimed, as noun phrases.
        remarks: Sentences that hold whatever is claimed.
        description: The headline of a result that tests nothing, such as a prior.
        ranked_as: The row of the comparison that stands for the lead, if not its own.
        set_aside: Rows of the comparison that do not count against the lead, each with a clause
            that says why.
        checks: Further checks of the lead, which need its rivals.
    """

    lead: str
    findings: tuple[Finding, ...] = ()
    amount: str = ""
    figure: str | None = None
    untested: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    description: str = ""
    ranked_as: str | None = None
    set_aside: Mapping[str, str] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
