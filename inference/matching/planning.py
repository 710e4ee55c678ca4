"""How many pairs and singles a study needs."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import check_count, check_limit
from ...models.matching import Matching
from ...simulators.matching import simulate_pairs
from ..likelihood_ratio import likelihood_ratio
from ..parallel import run_tasks
from ..results import check_level
from ..settings import Run
from .maximum import maximize

MOST_STUDIES = 1_000_000
BATCH = 100
# Intervals cost more than tests, and their median is settled sooner.
INTERVALS_PER_BATCH = 20


@checked
def power(
    *,
    alpha: float,
    delta: float = 0.0,
    means: tuple[float, float] = (0.0, 0.0),
    sds: tuple[float, float] = (1.0, 1.0),
    pairs: int | Sequence[int],
    singles: int | Sequence[int | Sequence[int]] = 0,
    level: float = 0.95,
    replicates: int = 1000,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Simulate studies of each size, and see how often they find the preference.

    Args:
        alpha: The true strength of preference for one trait; negative if it is disassortative.
        delta: The true preferred excess of the female over the male.
        means: The (female, male) means.
        sds: The (female, male) SDs.
        pairs: The number of pairs, or a list of numbers to try.
        singles: The number of singles of each sex, or a (female, male) tuple, or a list of either.
            Each is tried with each number of pairs.
        level: The level of the intervals. The test of random mating has size 1 − `level`.
        replicates: The number of studies of each size.
        seed: One seed gives one answer, on any number of workers.
        cores: The most cores to use; all by default.
        progress: False silences all output.

    Returns:
        A row for each size: the `power` of the test of random mating, its Monte Carlo error
        `power_se`, and the median widths of the profile intervals, `alpha_width` and
        `delta_width`. The last is infinite where most studies cannot bound δ.
    """
    check_level(level)
    check_count("replicates", replicates, least=2)
    is_one = isinstance(singles, tuple) or np.ndim(np.array(singles, dtype=object)) == 0
    options: list[Any] = [s if np.ndim(s) else (s, s) for s in ([singles] if is_one else singles)]
    sizes = [(count, *both) for count, both in product(np.ravel(pairs).tolist(), options)]
    check_count("The number of sample sizes", len(sizes))
    check_limit("studies to simulate", len(sizes) * replicates, MOST_STUDIES)
    truth = {"alpha": alpha, "delta": delta, "means": means, "sds": sds}
    for count, *both in sizes:  # So that a mistake shows before any worker starts.
        check_count("pairs", count, least=5)
        simulate_pairs(**truth, pairs=count, singles=both)
    run = Run.of(seed, cores, progress)
    seeds = run.rng().integers(2**32, size=replicates)
    batches = [seeds[first : first + BATCH] for first in range(0, replicates, BATCH)]
    found = run_tasks(
        partial(_studies, truth, level), list(product(sizes, batches)), run, "Simulating studies"
    )
    rejected, *widths = np.concatenate(found).reshape(len(sizes), replicates, 3).transpose(2, 0, 1)
    share = rejected.mean(axis=1)
    columns = {"power": share, "power_se": np.sqrt(share * (1 - share) / replicates)}
    columns |= dict(zip(("alpha_width", "delta_width"), np.nanmedian(widths, axis=2), strict=True))
    return pd.DataFrame(
        columns, pd.MultiIndex.from_tuples(sizes, names=["pairs", "single_females", "single_males"])
    )


def _studies(truth: dict[str, Any], level: float, task: tuple[Any, np.ndarray]) -> np.ndarray:
    """For each seed: whether random mating is rejected, and the widths of the two intervals."""
    (pairs, *singles), seeds = task
    found = np.full((len(seeds), 3), np.nan)
    models = Matching(alpha=0), Matching(disassortative=bool(truth["alpha"] < 0))
    for index, seed in enumerate(seeds.tolist()):
        data = simulate_pairs(**truth, pairs=pairs, singles=singles, seed=seed)
        null, full = (maximize(model, data, Run(0)) for model in models)
        found[index, 0] = likelihood_ratio(null, full).p_value < 1 - level
        if index < INTERVALS_PER_BATCH:
            widths = np.diff([full.interval(name, level) for name in ("alpha", "delta")])[:, 0]
            found[index, 1:] = np.where(np.isnan(widths), np.inf, widths)
    return found
