"""Simulation studies: does a model get back the values that made the data?"""

import math
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..data.arguments import check_call, check_type, checked
from ..data.errors import InputError, check_choice, check_count, check_limit, suggest
from .families import Batched, family_with
from .parallel import run_tasks
from .results import Estimate, check_level
from .settings import Run
from .verbs import Data, Model, mle, sample

MOST_REPLICATES = 1_000_000
MOST_TASKS = 100
# Quick replicates go in batches about this long, since each task has a cost of its own.
TASK_SECONDS = 0.25
# Replicates fitted together. It is fixed, so that their rounding does not depend on the workers.
SIDE_BY_SIDE = 40


@checked
def recovery(
    simulate: Callable[[int], Any],
    model: Model,
    *,
    truth: Mapping[str, float],
    replicates: int = 200,
    method: str = "mle",
    level: float = 0.95,
    interval: str | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Simulate and fit many times, and measure how well the true values come back.

    Args:
        simulate: Returns a data set, given a seed.
        model: The model to fit, which need not be the one that made the data.
        truth: The true value of each parameter to study, by its name in `summary()`.
        replicates: The number of data sets.
        method: "mle", or "sample" for posterior means and credible intervals.
        level: The level of the intervals.
        interval: With "mle", the kind of interval, as in `Estimate.summary`.
        seed: One seed gives one answer, on any number of workers.
        cores: The most cores to use; all by default.
        progress: False silences all output.

    Returns:
        A row per parameter: `truth`, `mean`, `median`, `bias` with its Monte Carlo error
        `bias_se`, `rmse`, `coverage`, median interval `width`, and `estimated`. That is the share
        of replicates which gave an estimate, and the other columns describe those alone.
    """
    check_call("simulate", simulate, "seed")
    check_count("replicates", replicates, least=2)
    check_limit("replicates", replicates, MOST_REPLICATES)
    check_choice("method", method, ["mle", "sample"])
    check_level(level)
    check_choice("interval", interval, [None, "profile", "wald"])
    if interval is not None and method != "mle":
        raise InputError('interval applies only to method="mle".')
    for name, value in truth.items():
        if not math.isfinite(value):
            raise InputError(f"truth[{name!r}] must be a finite number, not {value!r}.")
    if not truth:
        raise InputError("truth must give the true value of at least one parameter.")
    run = Run.of(seed, cores, progress)
    # Simulation and fitting get different seeds, so that they share no random numbers.
    seeds = run.rng().integers(2**32, size=(replicates, 2))
    task = partial(_replicates, simulate, model, list(truth), method, level, interval)
    size = SIDE_BY_SIDE if method == "mle" and family_with(model, Batched) else 1
    batches = [seeds[first : first + size] for first in range(1, replicates, size)]
    began = time.process_time()
    first = task([seeds[:1]])  # Here, so that a mistake shows before any worker starts.
    tasks = math.ceil((time.process_time() - began) * len(batches) / TASK_SECONDS)
    tasks = np.array_split(
        range(len(batches)), min(max(tasks, run.cores), len(batches), MOST_TASKS)
    )
    arguments = [[batches[index] for index in own] for own in tasks]
    fitted = np.concatenate([first, *run_tasks(task, arguments, run, "Simulating and fitting")])
    rows = [_assess(value, *fitted[:, index].T) for index, value in enumerate(truth.values())]
    return pd.DataFrame(rows, index=pd.Index(list(truth), name="parameter"))


def _replicates(
    simulate: Callable[[int], Any],
    model: Model,
    names: list[str],
    method: str,
    level: float,
    interval: str | None,
    batches: list[np.ndarray],
) -> np.ndarray:
    """The [replicate, parameter] estimate, lower limit and upper limit."""
    rows, family = [], family_with(model, Batched)
    for batch in batches:
        data_seeds, fit_seeds = batch.T.tolist()
        studies = list(map(simulate, data_seeds))
        for data in studies:
            check_type("What simulate returns", data, Data)
        if method == "sample":
            fit = sample(model, studies[0], seed=fit_seeds[0], cores=1, progress=False)
            table = fit.summary(level)
            for name in set(names) - set(table.index):
                raise InputError(f"There is no parameter {name!r}. {suggest(name, table.index)}")
            rows.append(table.loc[names, ["mean", "lower", "upper"]].to_numpy())
        elif family is None:
            estimate = mle(model, studies[0], seed=fit_seeds[0], cores=1, progress=False)
            rows.append(_limits(estimate, names, level, interval))
        else:
            estimates = family.maximize_all(model, studies, fit_seeds)
            rows += [_limits(estimate, names, level, interval) for estimate in estimates]
    return np.array(rows)


def _limits(estimate: Estimate, names: list[str], level: float, interval: str | None) -> Any:
    limits = [estimate.interval(name, level, interval) for name in names]
    points = [
        np.nan if name in estimate.unidentified else estimate.estimates[name] for name in names
    ]
    return np.column_stack([points, limits])


def _assess(
    truth: float, estimates: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> dict[str, float]:
    found = np.isfinite(estimates)
    errors = pd.Series(estimates[found] - truth)
    lower, upper = lower[found], upper[found]
    columns: dict[str, Any] = {
        "truth": truth,
        "mean": truth + errors.mean(),
        "median": truth + errors.median(),
        "bias": errors.mean(),
        "bias_se": errors.sem(),
        "rmse": (errors**2).mean() ** 0.5,
        "coverage": pd.Series((lower <= truth) & (truth <= upper)).mean(),
        "width": pd.Series(upper - lower).median(),
        "estimated": found.mean(),
    }
    return {name: float(value) for name, value in columns.items()}
