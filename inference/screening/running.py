"""Running chains side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from typing import Any

from ...models.screening.likelihood import Problem
from ..progress import progress_bar
from ..settings import Run, Sampling
from .chain import SKIPPING_WORK, Chain

# Below this `Problem.work` most of the time is the interpreter's, and threads would only contend.
THREADED_WORK = 2500


def with_defaults(problem: Problem, sampling: Sampling) -> Sampling:
    """Much data make a posterior nearly normal, which needs less warm-up and care."""
    if problem.work > SKIPPING_WORK:
        return sampling.with_defaults(draws=500, tune=150, target_accept=0.85)
    return sampling.with_defaults(draws=750, tune=300, target_accept=0.9)


def run_each(
    task: Callable[[Chain, Callable[[], None]], Any],
    chains: Sequence[Chain],
    steps: int,
    run: Run,
    description: str,
) -> list[Any]:
    """Run a task on each chain. Threads share the log, and the kernel releases the interpreter."""
    stop = Event()
    with progress_bar(description, steps * len(chains), run.progress) as tick:

        def advance() -> None:
            if stop.is_set():
                raise KeyboardInterrupt
            tick()

        if run.cores == 1 or chains[0].whole.problem.work < THREADED_WORK:
            return [task(chain, advance) for chain in chains]
        with ThreadPoolExecutor(run.cores) as pool:
            try:
                futures = [pool.submit(task, chain, advance) for chain in chains]
                for future in as_completed(futures):
                    future.result()
                return [future.result() for future in futures]
            finally:
                stop.set()
