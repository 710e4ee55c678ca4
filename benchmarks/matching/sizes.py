"""The size of each test on pairs: `python -m benchmarks.matching.sizes [replicates]`.

Pairs are made by rejection, with no code of the package's. Both SDs are 1, and δ is 0.
"""

import sys

import numpy as np
from scipy.stats import binomtest

import matechoice as mc
from benchmarks.matching.designs import field_study
from benchmarks.matching.tables import markdown

RANDOM, MATCHING, SEPARATE = mc.Matching(alpha=0), mc.Matching(), mc.Matching(pooling="separate")
# The simpler model, the fuller one (None for the test of fit), αV, groups, and whether singles.
TESTS = {
    "random mating": (RANDOM, MATCHING, 0, 1, True),
    "random mating, pairs alone": (RANDOM, MATCHING, 0, 1, False),
    "random mating, 10 groups, pairs alone": (RANDOM, MATCHING, 0, 10, False),
    "random against directional": (RANDOM, mc.Directional(), 0, 1, True),
    "δ = 0, at αV = 1": (mc.Matching(delta=0), MATCHING, 1, 1, True),
    "one preference in 2 groups, at αV = 1": (MATCHING, SEPARATE, 1, 2, True),
    "one preference in 10 groups, pairs alone": (MATCHING, SEPARATE, 1, 10, False),
    "fit, at αV = 1": (MATCHING, None, 1, 1, True),
}
SIZES = (8, 20, 60)
BOUNDS = 0.03, 0.07


def p_value(null, full, data):
    simple = mc.mle(null, data, progress=False)
    if full is None:
        return mc.goodness_of_fit(simple).p_value
    return mc.likelihood_ratio(simple, mc.mle(full, data, progress=False)).p_value


def fails(rejected, replicates):
    """Whether a binomial test, corrected over the table, puts a size outside the bounds."""
    sides = zip(BOUNDS, ("less", "greater"), strict=True)
    least = min(binomtest(rejected, replicates, bound, side).pvalue for bound, side in sides)
    return bool(least * len(TESTS) * len(SIZES) < 0.05)


def rows(replicates):
    for number, (name, (null, full, strength, groups, has_singles)) in enumerate(TESTS.items()):
        row, count = {"Test of": name}, replicates // (4 if groups > 2 else 1)
        for pairs in SIZES:
            rng = np.random.default_rng([number, pairs])
            studies = (field_study(rng, strength, groups, pairs, has_singles) for _ in range(count))
            rejected = sum(p_value(null, full, data) < 0.05 for data in studies)
            row[f"{pairs} pairs a group"] = f"{rejected / count:.3f}" + " FAILS" * fails(
                rejected, count
            )
        print(row, file=sys.stderr, flush=True)
        yield row | {"Studies": count}


if __name__ == "__main__":
    markdown("Size of tests at the 5% level", rows(int(sys.argv[1]) if sys.argv[1:] else 400))
