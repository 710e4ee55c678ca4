"""Checks, plots and reports for pairing rules, whether scored by accuracy or by simulation."""

from types import ModuleType
from typing import Any

from ..checks import Check
from ..parts import Answer, Plot, Section, Study
from . import restoration, study


def checks(result: Any, seed: int) -> list[Check]:
    return _owner(result).checks(result, seed)


def plots(result: Any) -> dict[str, Plot]:
    return _owner(result).plots(result)


def sections(result: Any) -> list[Section]:
    return _owner(result).sections(result)


def record(result: Any) -> dict[str, str]:
    return _owner(result).record(result)


def answer(found: Study) -> Answer:
    """Probabilities, where there are any, outrank accuracies."""
    if any(map(study.owns, found.results.values())):
        return study.answer(found)
    return restoration.answer(*max(found.results.items(), key=_best_accuracy))


def _owner(result: Any) -> ModuleType:
    return study if study.owns(result) else restoration


def _best_accuracy(named: tuple[str, Any]) -> float:
    return named[1].accuracies["accuracy"].max()
