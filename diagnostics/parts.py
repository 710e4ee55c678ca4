"""The parts that a family contributes to plots and reports."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from .checks import Checks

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
class Answer:
    """What a study found, in plain words.

    Attributes:
        headline: One sentence.
        paragraphs: A few more.
        lead: The name of the result on which the answer rests, whose checks open the report.
        if_failed: What a failed check means for this answer.
    """

    headline: str
    paragraphs: tuple[str, ...]
    lead: str
    if_failed: str = "Read why, below, before you rely on this answer."
