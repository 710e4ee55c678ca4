"""Both methods, in the paper's world: `python -m benchmarks.rules.paper [csv]`."""

import sys
from functools import partial

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.rules.shared import chosen_sample, fit_ps, probabilities, show
from matechoice.inference.couples.study.classifier import confusion, train
from matechoice.inference.couples.study.proof import score
from matechoice.inference.couples.study.results import LEAST_FIT_P
from matechoice.inference.couples.study.simulations import Design, simulate_studies
from matechoice.inference.parallel import run_tasks
from matechoice.inference.settings import Run
from matechoice.models.couples import named_rules
from matechoice.simulators.couples.study.population import make_pool

SIZES, SIMULATIONS, POOLS, PER_POOL, RUNS = (50, 100, 200, 300), 2000, 40, 5, 100
RULES, MARKET = named_rules(), mc.Market.paper()


def fresh_pool(design, run, task):
    """[size, study] summaries, followed by each rule's best-likely accuracy."""
    rng, rules, form = run.rng(*task), list(RULES.values()), design.population.questionnaire
    pool = make_pool(design.population, rules[task[0]], MARKET, max(SIZES), rng)

    def both(study):
        scores = [score(rule, study, form, RUNS, rng)[1] for rule in rules]
        return np.append(design.summarizer(study, rng), scores)

    return [[both(pool.study(size, MARKET, rng)) for _ in range(PER_POOL)] for size in SIZES]


def main(like):
    design, run = Design.of(like, list(RULES.values()), SIZES), Run.of(2)
    table = simulate_studies(design, list(RULES.values()), MARKET, SIMULATIONS, Run.of(1))
    tasks = list(np.ndindex(len(RULES), POOLS))
    found = np.array(run_tasks(partial(fresh_pool, design, run), tasks, run, "Fresh studies"))
    by_size = found.swapaxes(0, 1).reshape(len(SIZES), len(RULES), POOLS * PER_POOL, -1)
    rows = {}
    for position, (size, studies) in enumerate(zip(SIZES, by_size, strict=True)):
        summaries, scores = np.split(studies, [-len(RULES)], axis=2)
        is_best = scores == scores.max(axis=2, keepdims=True)
        chances = probabilities(train(table, position), summaries)
        fitting = fit_ps(design, table, summaries, position) >= LEAST_FIT_P
        rows["compare_rules", size] = confusion(chances).diagonal()
        rows["accuracy", size] = (is_best / is_best.sum(2, keepdims=True)).mean(1).diagonal()
        rows["adequate", size] = fitting.any(axis=2).mean(axis=1)
    shares = pd.DataFrame(rows, list(RULES)).T.sort_index().rename_axis(["method", "couples"])
    show(f"Share of {POOLS * PER_POOL} fresh studies per rule in which the true rule wins", shares)


if __name__ == "__main__":
    main(chosen_sample(*sys.argv[1:]))
