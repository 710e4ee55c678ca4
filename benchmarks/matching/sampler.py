"""Does NUTS converge under default settings? `python -m benchmarks.matching.sampler [fits]`."""

import sys
import time
from itertools import product

import numpy as np

import matechoice as mc
from matechoice.inference.matching import quantities
from matechoice.inference.summaries import flatten, mixing


def pairs(strength, count, singles, **options):
    return lambda seed: mc.simulate_pairs(
        alpha=np.divide(strength, 2), delta=0.5, pairs=count, singles=singles, seed=seed, **options
    )


def trials(strength, count):
    return lambda seed: mc.simulate_trials(
        alpha=strength / 2, delta=0.5, gamma=0.7, trials=count, seed=seed
    )


def directional(seed):
    return mc.simulate_pairs(mc.Directional(slope=0.8), pairs=500, singles=500, seed=seed)


STRENGTHS = (0, 0.25, 1, 5)
CASES = {
    "matching, with singles": (
        mc.Matching(),
        [pairs(s, n, n) for s, n in product(STRENGTHS, (10, 100, 10_000))],
    ),
    "matching, pairs alone": (
        mc.Matching(),
        [pairs(s, n, 0) for s, n in product(STRENGTHS, (10, 100, 10_000))],
    ),
    "matching, few singles of one sex": (mc.Matching(), [pairs(s, 100, (5, 0)) for s in STRENGTHS]),
    "matching, on directional choice": (mc.Matching(), [directional]),
    "disassortative": (
        mc.Matching(disassortative=True),
        [pairs(s, n, m) for s, n, m in product((-0.4, 0, 1), (15, 200), (0, 200))],
    ),
    "directional": (mc.Directional(), [directional, pairs(1, 15, 15)]),
    "fixed optimum": (mc.FixedOptimum(), [directional, pairs(1, 15, 15), pairs(0, 200, 200)]),
    "partial pooling": (
        mc.Matching(pooling="partial"),
        [
            pairs(s, n, m, shifts=range(g))
            for s, (n, m, g) in product((0, 1), ((15, 15, 8), (300, 300, 3), (50, 0, 4)))
        ],
    ),
    "three traits": (
        mc.Matching(),
        [pairs([1, 0, 0], n, m, correlation=0.7) for n, m in ((30, 30), (500, 500), (100, 0))],
    ),
    "two classes": (
        mc.Matching(classes=2),
        [pairs(s, 60, m, shifts=[0, 4], hidden=True) for s, m in product((0, 1), (0, 40))],
    ),
    "trials": (mc.Matching(), [trials(s, n) for s, n in product((0, 1, 5), (60, 300))]),
}


def main(fits=4):
    print("| Model | Fits | With a divergence | R-hat > 1.01 | Least ESS | CPU s a fit |")
    print("|---|---|---|---|---|---|")
    for name, (model, simulators) in CASES.items():
        rows = []
        for simulate, seed in product(simulators, range(fits)):
            data, start = simulate(seed), time.process_time()
            fit = mc.sample(model, data, seed=seed, cores=1, progress=False)
            seconds, (ess, r_hat) = time.process_time() - start, mixing(flatten(quantities(fit))[1])
            rows.append(
                (
                    fit.idata["sample_stats"]["diverging"].any(),
                    r_hat.max() > 1.01,
                    ess.min(),
                    seconds,
                )
            )
        diverged, unmixed, ess, seconds = np.array(rows, dtype=float).T
        counts = f"{len(rows)} | {diverged.sum():.0f} | {unmixed.sum():.0f}"
        print(f"| {name} | {counts} | {ess.min():.0f} | {np.median(seconds):.2f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
