"""Matching's speed targets, each beside its baseline."""

import logging
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from scipy.stats import norm

import matechoice as mc
from benchmarks.matching import baselines
from benchmarks.timing import Row, best_time, run_script

wall_time = partial(best_time, clock=time.perf_counter)

PREAMBLE = f"""
import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from benchmarks.matching import baselines
arrays = baselines.simulate(1, 100, 100)
"""
OUR_SCRIPT = """
import matechoice as mc
print(mc.sample(mc.Matching(), mc.MatedPairs.from_arrays(*arrays), seed=1).summary())
"""
PLAIN_SCRIPT = """
import arviz, pymc
print(arviz.summary(pymc.sample(model=baselines.pymc_model(*arrays), chains=4, progressbar=False)))
"""


def our_posterior(arrays):
    return mc.sample(mc.Matching(), mc.MatedPairs.from_arrays(*arrays), seed=1, progress=False)


def plain_posterior(arrays, chains=4):
    import pymc as pm
    from joblib import cpu_count

    logging.getLogger("pymc").setLevel(logging.ERROR)
    options = {"progressbar": False, "compute_convergence_checks": False, "random_seed": 1}
    return pm.sample(
        model=baselines.pymc_model(*arrays), chains=chains, cores=cpu_count(), **options
    )


def posteriors():
    small, large = baselines.simulate(1, 100, 100), baselines.simulate(2, 100_000, 100)
    ours, plain = partial(our_posterior, small), partial(plain_posterior, small)
    yield Row("Matching: posterior, 100 pairs (wall)", wall_time(ours, 7), wall_time(plain, 2), 4)
    plain = wall_time(partial(plain_posterior, large, chains=1), 1, warm_up=False)
    note = "the baseline runs only one of its four chains"
    yield Row(
        "Matching: posterior, 100,000 pairs (wall)",
        wall_time(partial(our_posterior, large), 7),
        plain,
        200,
        note=note,
    )


def scripts():
    ours, plain = (
        wall_time(partial(run_script, PREAMBLE + code), 1) for code in (OUR_SCRIPT, PLAIN_SCRIPT)
    )
    target = 1.5 if version("pymc").startswith("5") else 2
    yield Row("Matching: a whole script, warm caches (wall)", ours, plain, target)


def beside_scipy(job, ours, plain):
    usual, tuned = (
        best_time(partial(plain, f), 1, warm_up=False) for f in (norm.logpdf, baselines.by_hand)
    )
    note = f"{tuned / ours:.1f}× with the normal density written out in place of `norm.logpdf`"
    return Row(job, ours, usual, 20, note=note)


def maxima():
    arrays = baselines.simulate(3, 1_000_000, 1_000)

    def ours():
        return mc.mle(mc.Matching(), mc.MatedPairs.from_arrays(*arrays), progress=False)

    def plain(log_density):
        return baselines.scipy_mle(log_density, *arrays)

    assert ours().log_likelihood >= -plain(baselines.by_hand).fun - 1e-4
    yield beside_scipy("Matching: maximum likelihood, 1,000,000 pairs", best_time(ours, 5), plain)


def our_study(replicates):
    def simulate(seed):
        return mc.simulate_pairs(
            alpha=0.25, delta=1, means=(10, 9.5), pairs=100, singles=100, seed=seed
        )

    options = {
        "truth": {"alpha": 0.25, "delta": 1},
        "interval": "wald",
        "cores": 1,
        "progress": False,
    }
    return mc.recovery(simulate, mc.Matching(), replicates=replicates, seed=1, **options)


def plain_study(replicates, log_density):
    covered = []
    for seed in range(replicates):
        arrays = log_density, *baselines.simulate(seed, 100, 100)
        point = baselines.scipy_mle(*arrays).x
        covered.append(
            abs(point - [0.25, 1, 10, 9.5, 1, 1]) < 1.96 * baselines.wald_errors(point, *arrays)
        )
    return np.mean(covered, axis=0)


def studies():
    ours = best_time(partial(our_study, 1000), 2)
    yield beside_scipy(
        "Matching: study of 1,000 replicates, Wald intervals", ours, partial(plain_study, 1000)
    )


def rows():
    for group in (maxima, studies, posteriors, scripts):
        yield from group()
