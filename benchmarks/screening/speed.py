"""The screening rows of the speed table."""

from dataclasses import replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import matechoice as mc
from benchmarks.screening.plain import flexmix, plain_gradient
from benchmarks.screening.sites import true_theta, worst_mixing
from benchmarks.timing import Row, best_time, cpu_clock, run_script
from matechoice.models.screening.choices import prepare
from matechoice.models.screening.likelihood import Likelihood, Problem
from matechoice.simulators.screening import site_model

SCALING = """
import time, matechoice as mc
from matechoice.simulators.screening import site_model
mc.mle(site_model(2), mc.simulate_site(100, 70_000, 2, seed=0), progress=False)
log = mc.simulate_site(1159 * {times}, 742_250 * {times}, seed=1)
start = time.process_time()
mc.sample(site_model(), log, chains=1, tune=10, draws=10, seed=1, cores=1, progress=False)
print(time.process_time() - start)
print(next(x for x in open('/proc/self/status') if 'VmHWM' in x).split()[1])
"""


def gradient_row(log):
    problem = Problem(site_model(), prepare(site_model(), log))
    theta, likelihood = true_theta(problem, 1), Likelihood(problem, exact=False)
    plain, gradient = plain_gradient(problem, log), np.zeros(problem.size)
    error = abs(plain(theta)[0] - likelihood.value(theta))
    ours = best_time(lambda: likelihood.value(theta, gradient), 20)
    job = "Screening: log density and gradient, paper scale"
    return Row(job, ours, best_time(lambda: plain(theta)), 50, note=f"values differ by {error:.0e}")


def posterior_row(log, plain_seconds):
    start = cpu_clock()
    fit = mc.sample(site_model(), replace(log), seed=1, progress=False)
    seconds, (ess, r_hat) = cpu_clock() - start, worst_mixing(fit)
    note = f"R-hat {r_hat:.4f}, ESS {ess:.0f}, {fit.n_draws:,} draws"
    job = "Screening: whole posterior, against 1,000 plain gradients"
    return Row(
        job, seconds if r_hat <= 1.01 and ess >= 400 else np.inf, 1000 * plain_seconds, 1, note=note
    )


def flexmix_row():
    """One stage, which is all that flexmix fits. It is given the knots of the one-class fit."""
    log = mc.simulate_site(696, 400_000, seed=2)
    model = site_model().changed(stages=site_model().stages[:1])
    found = []
    ours = best_time(lambda: found.append(mc.mle(model, replace(log), progress=False)), 1)
    knots = mc.mle(model.changed(classes=1), log, progress=False).estimates.filter(like=".knot")
    table = log.frame[model.formulas[0].columns].assign(
        **{name: (log.frame[name.split(".")[1]] - at).clip(lower=0) for name, at in knots.items()},
        chooser=log.frame["chooser"],
        y=log.frame["browse"],
    )
    seconds, theirs = flexmix(pd.DataFrame(table), model.classes)
    gain = found[-1].log_likelihood - theirs
    job = "Screening: maximum likelihood at 400,000 rows, against flexmix"
    return Row(job, ours if gain > -0.01 else np.inf, seconds, 20, note=f"{gain:,.0f} nats higher")


def scaling_rows():
    (usual, small), (tenfold, large) = (
        map(float, run_script(SCALING.format(times=times)).split()) for times in (1, 10)
    )
    yield Row("Screening: peak memory, paper scale", small * 1024 / 1e9, 1.5, 1, "GB")
    yield Row("Screening: peak memory, 10 times the rows", large * 1024 / 1e9, 8, 1, "GB")
    job = "Screening: search and 20 draws on 10 times the rows, against 10 times the time"
    yield Row(job, tenfold, 10 * usual, 1)


def rows():
    with threadpool_limits(1):
        log = mc.simulate_site(seed=1)
        yield (gradient := gradient_row(log))
        yield flexmix_row()
        yield posterior_row(log, gradient.baseline)
    yield from scaling_rows()
