"""Sorting results into studies, each with its comparison, its checks and its answer."""

from collections.abc import Mapping
from typing import Any

from ..data.arguments import by_name
from ..data.errors import InputError
from ..inference.families import hook
from ..inference.progress import progress_bar
from ..inference.results import Estimate, Fit, Result
from .checks import check
from .compare import compare
from .parts import Answer, Study


def assess(
    results: Result | Mapping[Any, Result], progress: bool = True, cores: int | None = None
) -> list[tuple[Study, Answer]]:
    """Group one result, or a dict of them, by the rows that they used, and judge each group."""
    if isinstance(results, Result):
        results = {type(getattr(results, "model", results)).__name__: results}
    if not results:
        raise InputError('results is empty. Give one, or a dict such as {"matching": fit, ...}.')
    groups: dict[tuple[str, str], dict[str, Any]] = {}
    for name, result in by_name("results", results).items():
        of: Any = result
        groups.setdefault((of.family, of.rows), {})[name] = result
    return [_assess(group, cores, progress) for group in groups.values()]


def _assess(results: dict[str, Any], cores: int | None, progress: bool) -> tuple[Study, Answer]:
    first = next(iter(results.values()))
    fits = {k: r for k, r in results.items() if isinstance(r, Fit) and r.kind == "posterior"}
    estimates = {name: r for name, r in results.items() if isinstance(r, Estimate)}
    rivals = next((group for group in (fits, estimates) if len(group) > 1), None)
    options: dict[str, Any] = {"cores": cores, "progress": progress}
    study = Study(
        results,
        None if rivals is None else compare(rivals, **options),
        {k: check(r, **options) for k, r in results.items()},
    )
    with progress_bar("Finding the answer", show=progress):
        return study, hook(first, "answer", "diagnostics", verb="report")(study)
