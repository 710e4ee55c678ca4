"""Simulated studies beside the same in NumPy, and on two workers beside one."""

import time

import numpy as np

import matechoice as mc
from benchmarks.couples.samples import sample
from benchmarks.rules.baseline import in_numpy
from benchmarks.timing import Row, best_time
from matechoice.inference.couples.study.draws import Draws
from matechoice.inference.couples.study.simulations import Design, simulate_studies
from matechoice.inference.settings import Run
from matechoice.models.couples import named_rules

RULES, MARKET = named_rules(), mc.Market.paper()


def rows():
    design = Design.of(sample(300), list(RULES.values()), [300])
    yield pools(design)
    yield workers(design)


def pools(design):
    ours, theirs = {}, {}
    for name, rule in RULES.items():
        draws = Draws.of(rule, MARKET, 1, 20, Run(0))

        def job(draws=draws):
            return design.simulate_pool(draws, 0, np.random.default_rng(0))[0]

        ours[name], found = best_time(job), job()
        with in_numpy():
            theirs[name], expected = best_time(job, repeats=2, warm_up=False), job()
        # The two draw different random numbers, so they agree in distribution.
        error = np.sqrt((found.var(axis=0) + expected.var(axis=0)) / 20) + 1e-4
        assert (abs(found.mean(axis=0) - expected.mean(axis=0)) < 6 * error).all(), name
    note = ", ".join(f"{name} {theirs[name] / ours[name]:.0f}×" for name in RULES)
    job = "Couples: a pool and 20 studies of 300 couples, for each of five rules"
    return Row(job, sum(ours.values()), sum(theirs.values()), 10, note=note)


def workers(design):
    def seconds(cores):
        simulate_studies(design, [mc.RandomPairing()] * 2, MARKET, 200, Run(0, cores))
        start = time.perf_counter()
        simulate_studies(design, list(RULES.values()), MARKET, 1000, Run(0, cores))
        return time.perf_counter() - start

    job = "Couples: 5,000 simulated studies, two workers against one"
    return Row(job, seconds(2), seconds(1), 1.8, note="wall time, workers already started")
