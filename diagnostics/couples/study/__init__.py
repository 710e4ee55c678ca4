"""Checks, plots and reports for rules that were compared by simulation."""

from typing import Any

from ....inference.couples.study.results import ProofOfConcept, RuleComparison
from ....inference.results import Fit
from .checking import checks
from .facts import facts
from .figures import plots
from .tables import record, sections

__all__ = ["checks", "facts", "owns", "plots", "record", "sections"]


def owns(result: Any) -> bool:
    """Whether a result of the couples family is one of those described here."""
    return isinstance(result, RuleComparison | ProofOfConcept | Fit)
