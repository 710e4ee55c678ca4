"""The rank test of simulation-based calibration.

If a sampler is right, and the truth is drawn from the prior, then the truth's rank among the
posterior draws is uniform. ArviZ's simultaneous band for the ranks' ECDF tests that.
"""

from functools import cache

import numpy as np
import pandas as pd
from arviz_stats.ecdf_utils import (
    compute_ecdf,
    get_pointwise_confidence_band,
    simulate_confidence_bands,
)

POINTS = np.arange(1, 40) / 40


def fractional_rank(draws, truth, rng):
    """The truth's rank among draws, spread evenly over 0 to 1 by breaking ties at random."""
    draws = np.ravel(draws)
    below, equal = (draws < truth).sum(), (draws == truth).sum()
    return (below + rng.uniform() * (equal + 1)) / (len(draws) + 1)


def rank_test(ranks, tests=None, false_alarms=0.05):
    """Test each column of a [replicate, quantity] frame of fractional ranks.

    `tests` is the number of tests in the whole study, for Bonferroni's correction; by default,
    the number of columns. `excursion` is the ECDF's furthest point, as a share of the band.
    """
    ranks = pd.DataFrame(ranks)
    lower, upper = _band(len(ranks), false_alarms / (tests or ranks.shape[1]))
    rows = {}
    for name, column in ranks.items():
        ecdf = compute_ecdf(column.to_numpy(), POINTS)
        excursion = np.maximum(
            (ecdf - POINTS) / (upper - POINTS), (POINTS - ecdf) / (POINTS - lower)
        )
        rows[name] = {
            "replicates": len(column),
            "coverage_90": column.between(0.05, 0.95).mean(),
            "excursion": excursion.max(),
            "ok": bool(column.notna().all() and ((lower <= ecdf) & (ecdf <= upper)).all()),
        }
    return pd.DataFrame.from_dict(rows, orient="index")


@cache
def _band(replicates, size):
    simulations = max(2000, int(20 / size))
    rng = np.random.default_rng(0)
    pointwise = simulate_confidence_bands(replicates, 1, POINTS, 1 - size, simulations, rng)
    return get_pointwise_confidence_band(pointwise, replicates, POINTS)
