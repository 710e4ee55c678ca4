"""The four studies of Clancey et al. (2022): `python -m benchmarks.matching.paper [replicates]`.

Unless a row says otherwise: α = 0.25, δ = 1, means of 10, SDs of 1, 100 pairs and 100 singles of
each sex.
"""

import sys
from functools import partial
from itertools import product

import numpy as np

import matechoice as mc
from benchmarks.matching.tables import markdown

USUAL = {"alpha": 0.25, "delta": 1.0, "means": (10, 10), "pairs": 100, "singles": 100}


def normal(seed, **options):
    return mc.simulate_pairs(**USUAL | options, seed=seed)


def skewed(seed, shape):
    """Gamma traits with the usual means and SDs, paired by rejection."""
    rng = np.random.default_rng(seed)
    x, y, females, males = 10 + (rng.gamma(shape, size=(4, 1000)) - shape) / shape**0.5
    mated = rng.random(1000) < np.exp(-0.25 * (x - y - 1) ** 2)
    return mc.MatedPairs.from_arrays(x[mated][:100], y[mated][:100], females[:100], males[:100])


def study(replicates, simulate, model=None, alpha=0.25, delta=1.0):
    truth = {"alpha": alpha} | ({} if model else {"delta": delta})
    options = {
        "replicates": replicates,
        "interval": "wald",
        "seed": 1,
        "cores": 1,
        "progress": False,
    }
    table = mc.recovery(simulate, model or mc.Matching(), truth=truth, **options)
    row = {"Mean α̂": table["mean"]["alpha"], "RMSE of α̂": table.rmse["alpha"]}
    return (
        row
        if model
        else row
        | {"Median δ̂": table["median"]["delta"], "Median width for δ": table.width["delta"]}
    )


def main(replicates=1000):
    run = partial(study, replicates)
    markdown(
        "Sample size",
        (
            {"α": a, "Pairs": n, "Singles of each sex": m}
            | run(partial(normal, alpha=a, pairs=n, singles=m), alpha=a)
            for a, (n, m) in product((0.25, 1.0), ((25, 25), (25, 400), (400, 25)))
        ),
    )
    markdown(
        "δ wrongly fixed at 0",
        (
            {"α": a, "True δ": d} | run(partial(normal, alpha=a, delta=d), mc.Matching(delta=0), a)
            for a, d in product((0.25, 1.0), (0, 1, 2))
        ),
    )
    markdown(
        "Skewed traits",
        ({"Skewness": 2 / k**0.5} | run(partial(skewed, shape=k)) for k in (64, 4, 1)),
    )
    markdown(
        "Three hidden subpopulations, each with 35 pairs and 35 singles of each sex",
        (
            {"SDs apart": gap}
            | run(partial(normal, shifts=[-gap, 0, gap], hidden=True, pairs=35, singles=35))
            for gap in (0, 0.5, 1, 3)
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
