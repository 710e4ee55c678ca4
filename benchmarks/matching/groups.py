"""Coverage in many small groups, under the default priors.

`python -m benchmarks.matching.groups [sample|mle] [replicates]`. A posterior is one chain of 300
draws, whose quantiles' own error costs about half a point of coverage.
"""

import sys
from itertools import product

import numpy as np
from scipy.stats import binomtest

import matechoice as mc
from benchmarks.matching.designs import field_study
from benchmarks.matching.tables import markdown

GROUPS, PAIRS, STRENGTHS = (1, 5, 20, 50), (5, 10, 40), (0.25, 1, 4)
CELLS = len(GROUPS) * len(PAIRS) * len(STRENGTHS) * 2 * 2
LEAST_COVERAGE = 0.9


def intervals(method, data, seed):
    """Of α and of αV; NaN where `mle` gives none."""
    if method == "mle":
        estimate = mc.mle(mc.Matching(), data, progress=False)
        return [estimate.interval(name) for name in ("alpha", "strength")]
    options = {"draws": 300, "tune": 100, "chains": 1, "target_accept": 0.8, "progress": False}
    draws = mc.sample(mc.Matching(), data, seed=seed, **options).draws
    return [np.quantile(draws[name], [0.025, 0.975]) for name in ("alpha", "strength")]


def cell(method, replicates, groups, pairs, has_singles, strength):
    rng = np.random.default_rng([groups, pairs, has_singles, int(4 * strength)])
    studies = (field_study(rng, strength, groups, pairs, has_singles) for _ in range(replicates))
    studies = list(studies)
    if method == "mle" and mc.mle(mc.Matching(), studies[0], progress=False).no_interval:
        return "too small"
    found = np.array([intervals(method, data, seed) for seed, data in enumerate(studies)])
    words = []
    for (lower, upper), truth in zip(
        found.transpose(1, 2, 0), (strength / 2, strength), strict=True
    ):
        given, covered = (
            int(np.isfinite(lower).sum()),
            int(((lower <= truth) & (truth <= upper)).sum()),
        )
        fails = binomtest(covered, given, LEAST_COVERAGE, "less").pvalue * CELLS < 0.05
        words.append(f"{covered / given:.2f}" + " FAILS" * bool(fails))
    return " / ".join(words)


def rows(method, replicates):
    for groups, pairs, has_singles in product(GROUPS, PAIRS, (False, True)):
        row = {"Groups": groups, "Pairs": pairs, "Singles": "yes" if has_singles else "no"}
        for strength in STRENGTHS:
            row[f"αV = {strength}"] = cell(method, replicates, groups, pairs, has_singles, strength)
        print(*row.values(), sep=" | ", file=sys.stderr, flush=True)
        yield row


def main(method="sample", replicates=100):
    markdown(f"Coverage of α / αV by {method}", rows(method, int(replicates)))


if __name__ == "__main__":
    main(*sys.argv[1:])
