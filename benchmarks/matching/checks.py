"""False alarms of `check`: `python -m benchmarks.matching.checks [replicates]`.

Each model is sampled with default settings on data that it could have made.
"""

import sys
from collections import Counter
from functools import partial

import matechoice as mc
from benchmarks.matching.tables import markdown

usual = partial(mc.simulate_pairs, alpha=0.25, delta=1, pairs=80, singles=50)
CASES = {
    "matching": (mc.Matching(), usual),
    "15 pairs": (mc.Matching(), partial(usual, pairs=15, singles=15)),
    "pairs alone": (mc.Matching(), partial(usual, singles=0)),
    "matching, on random mating": (mc.Matching(), partial(usual, alpha=0)),
    "disassortative": (mc.Matching(disassortative=True), partial(usual, alpha=-0.1)),
    "fixed optimum": (
        mc.FixedOptimum(),
        partial(usual, mc.FixedOptimum(alpha=0.5, optimum=1), alpha=None, delta=None),
    ),
    "four groups": (mc.Matching(), partial(usual, pairs=20, singles=10, shifts=range(4))),
    "two traits": (mc.Matching(), partial(usual, alpha=[0.25, 0], correlation=0.7)),
    "two classes": (
        mc.Matching(classes=2),
        partial(usual, pairs=40, singles=20, shifts=[0, 4], hidden=True),
    ),
    "trials": (mc.Matching(), partial(mc.simulate_trials, alpha=0.25, gamma=0.7, trials=200)),
}


def rows(replicates):
    for case, (name, (model, simulate)) in enumerate(CASES.items()):
        passed, alarms = 0, Counter()
        for seed in range(case * replicates, (case + 1) * replicates):
            fit = mc.sample(model, simulate(seed=seed), seed=seed, cores=1, progress=False)
            checks = mc.check(fit, progress=False)
            passed += checks.ok
            alarms.update(check.name.removesuffix(" (p)") for check in checks.failed)
        commonest = ", ".join(f"{check} ({count})" for check, count in alarms.most_common(2))
        yield {"Case": name, "Studies": replicates, "Pass": passed, "Commonest alarms": commonest}


if __name__ == "__main__":
    markdown("Checks of a right model", rows(*map(int, sys.argv[1:] or [100])))
