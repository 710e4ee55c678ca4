"""`compare_rules` by default, on fresh studies: `python -m benchmarks.rules.uncertain [csv]`.

One table of simulations judges all the fresh studies, which come from other pools of the same
population.
"""

import sys
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.rules.shared import chosen_sample, confusion_frame, fit_ps, probabilities, show
from matechoice.diagnostics.checks import Statistic, predictive_checks
from matechoice.diagnostics.couples.study import checking
from matechoice.inference.couples.study.classifier import (
    calibration_error,
    confusion,
    monte_carlo_error,
    train,
)
from matechoice.inference.couples.study.comparison import familiarity
from matechoice.inference.couples.study.draws import Draws, uncertain_rules
from matechoice.inference.couples.study.posteriors import reference_for
from matechoice.inference.couples.study.results import LEAST_FIT_P
from matechoice.inference.couples.study.simulations import Design, Simulations, simulate_studies
from matechoice.inference.parallel import run_tasks
from matechoice.inference.settings import Run

SIMULATIONS, FRESH_POOLS, FRESH_PER_POOL = 5000, 250, 4
# Ranks, values, desirability, blocking pairs, two accuracies and the correlation of traits.
BASIC_SUMMARIES = 16
RULES = uncertain_rules()


def fresh_rule(design, run, task):
    stream, draws = task
    rng = run.rng(1, stream)
    return np.concatenate([design.simulate_pool(draws, i, rng) for i in range(FRESH_POOLS)], 1)


def simulate(like):
    rules, market = list(RULES.values()), mc.Market.uncertain()
    design = Design.of(like, rules, [300])
    table, run = simulate_studies(design, rules, market, SIMULATIONS, Run.of(1)), Run.of(2)
    draws = [Draws.of(r, market, FRESH_POOLS, FRESH_PER_POOL, run, i) for i, r in enumerate(rules)]
    found = run_tasks(
        partial(fresh_rule, design, run), list(enumerate(draws)), run, "Fresh studies"
    )
    return design, table, Simulations(np.stack(found, axis=1), draws, run)


def rules_found(table, fresh, networks):
    basic = replace(table, summaries=table.summaries[..., :BASIC_SUMMARIES])
    before = probabilities(train(basic, parameters=False), fresh[..., :BASIC_SUMMARIES])
    for name, found in (("Basic", before), ("All", probabilities(networks, fresh))):
        hits, error = confusion(found).diagonal().mean(), calibration_error(found)
        title = f"{name} summaries: right in {hits:.3f}, calibration error {error:.3f}"
        show(title, confusion_frame(found, RULES))


def repeatability(table, fresh):
    """Two halves of the table are two independent runs."""
    halves = [
        train(
            replace(table, summaries=half, draws=[d.pools(slice(250)) for d in table.draws]),
            parameters=False,
        ).probabilities(np.vstack(fresh))
        for half in np.split(table.summaries, 2, axis=2)
    ]
    actual = np.sqrt(((halves[0].mean(0) - halves[1].mean(0)) ** 2).mean() / 2)
    stated = np.sqrt(np.mean([monte_carlo_error(half) ** 2 for half in halves]))
    print(f"\nMonte Carlo error at half the simulations: stated {stated:.3f}, actual {actual:.3f}")


def intervals(table, fresh, networks):
    coverage, width = {}, {}
    for rule, name in enumerate(RULES):
        reference, truth = reference_for(table, rule, networks), fresh.parameters(rule)
        estimates = networks.estimates(fresh.summaries[0, rule], rule)
        bounds = [np.quantile(reference.posterior_scores(e), [0.05, 0.95], 0) for e in estimates]
        lower, upper = map(reference.values, np.transpose(bounds, (1, 0, 2)))
        prior = np.diff(np.quantile(reference.parameters, [0.05, 0.95], axis=0), axis=0)[0]
        labels = list(table.draws[rule].parameters)
        coverage[name] = pd.Series(((lower <= truth) & (truth <= upper)).mean(axis=0), labels)
        width[name] = pd.Series((upper - lower).mean(axis=0) / prior, labels)
    show("Coverage of 90% intervals", pd.DataFrame(coverage).rename_axis("parameter"), 3)
    show(
        "Their mean width, as a share of the prior's", pd.DataFrame(width).rename_axis("parameter")
    )


def checks_passed(design, table, fresh, networks):
    rows, named = {}, len(design.summarizer.names)
    usual = familiarity(table, np.vstack(fresh)).reshape(fresh.shape[:2])
    for rule, name in enumerate(RULES):
        own, reference = fresh[rule], reference_for(table, rule, networks)
        fitting, members = fit_ps(design, table, own) >= LEAST_FIT_P, networks.probabilities(own)
        passes = fitting[np.arange(len(own)), members.mean(axis=0).argmax(axis=1)]
        passes &= monte_carlo_error(members).max(axis=1) <= checking.HIGHEST_MONTE_CARLO_ERROR
        passes &= usual[rule] >= checking.LEAST_FAMILIARITY
        reproduced = []
        for study, estimate in zip(own[::4], networks.estimates(own[::4], rule), strict=True):
            replicated = reference.predictive(estimate, table.summaries[0, rule, :, :named]).T
            statistics = [Statistic("", *pair, "") for pair in zip(study, replicated, strict=False)]
            reproduced.append(all(check.ok for check in predictive_checks(statistics)))
        rows[name] = {
            "adequate": fitting.any(axis=1).mean(),
            "true rule fits": fitting[:, rule].mean(),
            "comparison passes check": passes.mean(),
            "true rule's fit passes check": (fitting[::4, rule] & reproduced).mean(),
        }
    show("Checks", pd.DataFrame.from_dict(rows, orient="index").rename_axis("true rule"), 3)


def assess(design, table, fresh):
    networks = train(table)
    rules_found(table, fresh.summaries[0], networks)
    repeatability(table, fresh.summaries[0])
    intervals(table, fresh, networks)
    checks_passed(design, table, fresh.summaries[0], networks)


if __name__ == "__main__":
    assess(*simulate(chosen_sample(*sys.argv[1:])))
    print(f"\nCPU seconds of this process: {time.process_time():.0f}")
