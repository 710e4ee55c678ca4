"""Sorting results into studies, each with its comparison, its checks and its conclusion."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from ..data.arguments import by_name, checked
from ..data.errors import InputError
from ..inference.progress import progress_bar
from ..inference.results import Estimate, Fit, Result
from .advice import Advice, flags_of
from .checks import Checks, check
from .compare import compare
from .conclusion import Conclusion, concluded
from .families import reporter
from .parts import Facts, Study

Results = Annotated[Result | Mapping[Any, Result], "one result, or a dict of them"]

# One analysis judges a result several times: to follow its checks, to conclude and to report.
_CHECKS: WeakKeyDictionary[Result, Checks] = WeakKeyDictionary()


@checked
def conclude(results: Results, *, cores: int | None = None, progress: bool = True) -> Conclusion:
    """The answer that opens the report: what is claimed, what is withheld, and what to try next.

    Args:
        results: One result, or a dict as from `analyze`. The answer is that of the first, with
            those that were fitted to the same rows.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    return _assess(_by_rows(results)[0], cores, progress, as_flags=False)[1]


def assess(
    results: Results, progress: bool = True, cores: int | None = None, as_flags: bool = False
) -> list[tuple[Study, Conclusion]]:
    """Group results by the rows that they used, and judge each group.

    With `as_flags`, advice is worded for the command line.
    """
    return [_assess(group, cores, progress, as_flags) for group in _by_rows(results)]


def checks_of(result: Result, cores: int | None = None, progress: bool = False) -> Checks:
    """A result's checks under its own seed, which are run once."""
    if result not in _CHECKS:
        _CHECKS[result] = check(result, cores=cores, progress=progress)
    return _CHECKS[result]


def _by_rows(results: Results) -> list[dict[str, Any]]:
    if isinstance(results, Result):
        results = {type(getattr(results, "model", results)).__name__: results}
    if not results:
        raise InputError('results is empty. Give one, or a dict such as {"matching": fit, ...}.')
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    for name, result in by_name("results", results).items():
        of: Any = result
        groups.setdefault((of.family, of.rows), {})[name] = result
    return list(groups.values())


def _assess(
    results: dict[str, Any], cores: int | None, progress: bool, as_flags: bool
) -> tuple[Study, Conclusion]:
    first = next(iter(results.values()))
    fits = {k: r for k, r in results.items() if isinstance(r, Fit) and r.kind == "posterior"}
    estimates = {name: r for name, r in results.items() if isinstance(r, Estimate)}
    rivals = next((group for group in (fits, estimates) if len(group) > 1), None)
    study = Study(
        results,
        None if rivals is None else compare(rivals, cores=cores, progress=progress),
        {name: checks_of(result, cores, progress) for name, result in results.items()},
    )
    with progress_bar("Finding the answer", show=progress):
        facts = reporter(first).facts(study)
        study = _with_open_advice(study, facts, as_flags)
        return study, concluded(study, facts)


def _with_open_advice(study: Study, facts: Facts, as_flags: bool) -> Study:
    """The study, without advice to fit a model that it already holds."""
    settled = [
        result.model
        for result in study.results.values()
        if hasattr(result, "model") and getattr(result, "kind", None) != "prior"
    ]

    def is_open(advice: Advice) -> bool:
        return bool(advice.reading or advice.logarithms) or advice.model not in settled

    def revised(name: str) -> Checks:
        items = []
        for one in (*study.checks[name].items, *(facts.checks if name == facts.lead else ())):
            remedies = list(filter(is_open, one.remedies))
            if as_flags:
                remedies = [replace(x, flags=flags_of(x, study.results[name])) for x in remedies]
            items.append(replace(one, remedies=tuple(remedies)))
        return Checks(tuple(items))

    return replace(study, checks={name: revised(name) for name in study.checks})
