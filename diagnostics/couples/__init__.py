"""Checks, plots and facts of pairing rules, whether scored by accuracy or by simulation."""

from types import ModuleType
from typing import Any

from ..checks import Check
from ..parts import Facts, Plot, Section, Study
from . import restoration, study
from .analysis import analysis
from .groups import column_tests

__all__ = ["analysis", "checks", "column_tests", "facts", "plots", "record", "sections"]


def checks(result: Any, seed: int) -> list[Check]:
    return _owner(result).checks(result, seed)


def plots(result: Any) -> dict[str, Plot]:
    return _owner(result).plots(result)


def sections(result: Any) -> list[Section]:
    return _owner(result).sections(result)


def record(result: Any) -> dict[str, str]:
    return _owner(result).record(result)


def facts(found: Study) -> Facts:
    """Probabilities, where there are any, outrank accuracies."""
    if any(map(study.owns, found.results.values())):
        return study.facts(found)
    return restoration.facts(*max(found.results.items(), key=_best_accuracy))


def _owner(result: Any) -> ModuleType:
    return study if study.owns(result) else restoration


def _best_accuracy(named: tuple[str, Any]) -> float:
    return named[1].accuracies["accuracy"].max()
