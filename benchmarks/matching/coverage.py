"""Coverage of intervals: `python -m benchmarks.matching.coverage [replicates]`.

Both SDs are 1, the means are equal and δ is 1. There are as many singles of each sex as pairs.
"""

import sys
from itertools import product

import numpy as np
from scipy.stats import chi2

import matechoice as mc
from benchmarks.matching.tables import markdown
from matechoice.inference.matching import profiler

SIZES = (15, 50, 500)


def covers(estimate, name, truth):
    """Whether the profile interval holds the truth, which takes one point of the profile."""
    fall = estimate.log_likelihood - profiler(estimate, name).log_likelihood_at(truth)
    return 2 * fall <= chi2.ppf(0.95, 1)


def intervals(replicates):
    for row, (strength, pairs) in enumerate(product((0, 0.25, 1, 4), SIZES)):
        found, alpha = [], strength / 2
        for seed in range(row * replicates, (row + 1) * replicates):
            data = mc.simulate_pairs(alpha=alpha, delta=1, pairs=pairs, singles=pairs, seed=seed)
            full = mc.mle(mc.Matching(), data)
            alone = mc.mle(mc.Matching(), mc.MatedPairs.from_arrays(data.female, data.male))
            low, high = full.interval("delta", interval="wald")
            deltas = (
                [covers(full, "delta", 1), low <= 1 <= high]
                if alpha and np.isfinite(low)
                else [np.nan] * 2
            )
            found.append([covers(full, "alpha", alpha), covers(alone, "alpha", alpha), *deltas])
        found = np.ma.masked_invalid(np.array(found, dtype=float)).mean(axis=0).tolist()
        shares = ["–" if share is None else f"{share:.3f}" for share in found]
        names = "α", "α, pairs alone", "δ", "δ, Wald"
        yield {"αV": strength, "Pairs": pairs} | dict(zip(names, shares, strict=True))


def main(replicates=1000):
    markdown("Coverage of 95% profile intervals", intervals(replicates))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
