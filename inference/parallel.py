"""Independent tasks on many cores or machines."""

from collections.abc import Callable, Sequence
from typing import Any

from joblib import Parallel, delayed

from .progress import progress_bar
from .settings import Run


def run_tasks(
    function: Callable[[Any], Any], arguments: Sequence[Any], run: Run, description: str
) -> list[Any]:
    """Call `function` on each argument, and return the results in order."""
    results = []
    with progress_bar(description, len(arguments), run.progress) as advance:
        parallel = Parallel(n_jobs=run.cores, return_as="generator")
        for result in parallel(delayed(function)(argument) for argument in arguments):
            results.append(result)
            advance()
    return results
