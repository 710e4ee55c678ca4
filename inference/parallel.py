"""Independent tasks on many cores or machines.

Tasks go through joblib, so `joblib.parallel_config(backend="dask")` sends them to a cluster. A task
takes its seed from its argument, and so gives one answer wherever and however often it runs.
"""

from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from typing import Any

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from .checkpoints import Checkpoint
from .progress import ignoring, progress_bar
from .settings import Run

MOST_RESTARTS = 2


def run_tasks(
    function: Callable[[Any], Any],
    arguments: Sequence[Any],
    run: Run,
    description: str,
    checkpoint: Checkpoint | None = None,
) -> list[Any]:
    """Call `function` on each argument, and return the results in order.

    Args:
        function: Bind what all tasks share with `functools.partial`.
        arguments: One small value per task, such as a seed.
        run: The cores to use, and whether to show progress.
        description: The label of the progress bar.
        checkpoint: Keeps each result, which must then be an array, for a later call to reuse.
    """
    results: dict[int, Any] = {}
    if checkpoint is not None:
        kept = enumerate(map(checkpoint.read, arguments))
        results = {index: result for index, result in kept if result is not None}
    with progress_bar(description, len(arguments), run.progress) as advance:
        advance(len(results))
        for restarts in range(MOST_RESTARTS + 1):
            waiting = {i: argument for i, argument in enumerate(arguments) if i not in results}
            try:
                with closing(_finished(function, waiting, run.cores)) as finished:
                    for index, result in finished:
                        results[index] = result
                        if checkpoint is not None:
                            checkpoint.write(arguments[index], result)
                        advance()
                break
            except BrokenExecutor:
                # A worker was killed. Dask replaces its own; joblib's must be started again.
                if restarts == MOST_RESTARTS:
                    raise
    return [results[index] for index in range(len(arguments))]


def _finished(
    function: Callable[[Any], Any], arguments: dict[int, Any], cores: int
) -> Generator[tuple[int, Any], None, None]:
    """Each task's index and result, as it ends. Closing this stops the workers."""
    if not arguments:
        return
    # Arrays are copied to workers: joblib's read-only maps would make numba compile again.
    parallel = Parallel(n_jobs=cores, return_as="generator_unordered", max_nbytes=None)
    results: Any = parallel(delayed(_call)(function, *task) for task in arguments.items())
    try:
        # Not `yield from`, which would close `results` outside the filter below.
        for result in results:  # noqa: UP028
            yield result
    finally:
        with ignoring(r"\d+ tasks "):
            results.close()


def _call(function: Callable[[Any], Any], index: int, argument: Any) -> tuple[int, Any]:
    # Sums depend on the number of threads in their last digits, and answers must not.
    with threadpool_limits(1):
        return index, function(argument)
