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
from ...models.matching.layout import Layout
from ...simulators.matching import simulate_pairs, true_parameters
from ..likelihood_ratio import LikelihoodRatio, likelihood_ratio
from ..parallel import run_tasks
from ..results import check_level
from ..settings import Run
from .bootstrap import maxima, simulate_samples
from .maximum import maximize

MOST_STUDIES = 1_000_000
BATCH = 5000
# Intervals cost more than tests, and their median is settled sooner.
MOST_INTERVALS = 100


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
    tried: Any = [singles] if is_one else singles
    options = [s if np.ndim(s) else (s, s) for s in tried]
    sizes = [(count, *both) for count, both in product(np.ravel(pairs).tolist(), options)]
    check_count("The number of sample sizes", len(sizes))
    check_limit("studies to simulate", len(sizes) * replicates, MOST_STUDIES)
    truth = {"alpha": alpha, "delta": delta, "means": means, "sds": sds}
    for count, *both in sizes:  # So that a mistake shows before any worker starts.
        check_count("pairs", count, least=5)
        simulate_pairs(**truth, pairs=count, singles=both)
    run = Run.of(seed, cores, progress)
    task = partial(_studies, truth, level, replicates, run.seed)
    share, *widths = np.transpose(run_tasks(task, sizes, run, "Simulating studies"))
    columns = {"power": share, "power_se": np.sqrt(share * (1 - share) / replicates)}
    columns |= dict(zip(("alpha_width", "delta_width"), widths, strict=True))
    return pd.DataFrame(
        columns, pd.MultiIndex.from_tuples(sizes, names=["pairs", "single_females", "single_males"])
    )


def _studies(
    truth: dict[str, Any], level: float, replicates: int, seed: int, size: tuple[int, ...]
) -> tuple[float, ...]:
    """The share of studies that reject random mating, and the median widths of two intervals."""
    (pairs, *singles), rng = size, Run(seed).rng()
    models = Matching(alpha=0), Matching(disassortative=bool(truth["alpha"] < 0))
    studies = [
        simulate_pairs(**truth, pairs=pairs, singles=singles, seed=own)
        for own in rng.integers(2**32, size=min(replicates, MOST_INTERVALS)).tolist()
    ]
    fits = [maximize(models[1], data, Run(0)) for data in studies]
    widths = np.diff([[fit.interval(name, level) for name in ("alpha", "delta")] for fit in fits])
    # Under random mating the ratio's distribution hardly depends on the populations.
    test = likelihood_ratio(maximize(models[0], studies[0], Run(0)), fits[0])
    population, rejected = true_parameters(**truth), 0
    for first in range(0, replicates, BATCH):
        count = min(BATCH, replicates - first)
        samples = simulate_samples(population, studies[0].sample, np.zeros(1, int), count, rng)
        null, full = (maxima(Layout(model, studies[0]), samples) for model in models)
        rejected += sum(
            LikelihoodRatio.of(ratio, test.null_distribution, test.correction).p_value < 1 - level
            for ratio in 2 * (full - null)
        )
    return rejected / replicates, *np.median(np.where(np.isnan(widths), np.inf, widths)[..., 0], 0)
