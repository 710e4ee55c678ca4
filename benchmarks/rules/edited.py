"""Worlds that the simulator did not make: `python -m benchmarks.rules.edited [rule ...]`.

A rule pairs a population, and its ratings are then moved by hand, with none of the rescaling by
which `compare_rules` keeps simulated samples like the real one. Each world gets its own table of
simulations, from a population like its edited ratings.
"""

import sys

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.rules.shared import fit_ps, probabilities, show
from matechoice.inference.couples.study.classifier import train
from matechoice.inference.couples.study.draws import uncertain_rules
from matechoice.inference.couples.study.posteriors import reference_for
from matechoice.inference.couples.study.proof import score
from matechoice.inference.couples.study.simulations import Design, simulate_studies
from matechoice.inference.settings import Run
from matechoice.models.couples import as_rule
from matechoice.simulators.couples.study.example import as_couples, example_couples
from matechoice.simulators.couples.study.population import Population, make_pool

COUPLES, STUDIES, SIMULATIONS = 300, 100, 1000
# Each world's drift and halo.
WORLDS = {"random": (0.45, 0), "gale_shapley": (0.3, 0.2), "resource_allocation": (0.3, 0.2)}


def edited(couples, drift, halo, rng):
    shares = (rng.beta(8 * m, 8 - 8 * m, (len(couples), 1)) if m else 0 for m in (drift, halo))
    drift, halo = shares
    # What moves is an opinion, which the survey then rounds.
    her_ideals, hers, his_ideals, his = np.hsplit(
        couples + rng.uniform(-0.5, 0.5, couples.shape), 4
    )
    women = [her_ideals + drift * (his - her_ideals), hers + halo / 2 * (his - hers)]
    men = [his_ideals + drift * (hers - his_ideals), his + halo / 2 * (hers - his)]
    return np.hstack(women + men).round().clip(0, 10)


def world(name, run):
    rng, rules, origin = run.rng(9), uncertain_rules(), example_couples()
    market = mc.Market(size=50, markets=100, noise=0.3)
    population, questionnaire = Population.like(origin), origin.questionnaire

    def study(count):
        pool = make_pool(population, as_rule(name), market, count, rng).couples
        return edited(rng.permutation(pool)[:count], *WORLDS[name], rng)

    design = Design.of(as_couples(study(3000), questionnaire), list(rules.values()), [COUPLES])
    table = simulate_studies(design, list(rules.values()), mc.Market.uncertain(), SIMULATIONS, run)
    studies = [study(COUPLES) for _ in range(STUDIES)]
    summaries = np.array([design.summarizer(rows, rng) for rows in studies])
    networks, true = train(table), list(rules).index(name)
    reference, names = reference_for(table, true, networks), list(table.draws[true].parameters)
    estimates = networks.estimates(summaries, true)
    means = np.mean([reference.values(reference.posterior_scores(e)) for e in estimates], (0, 1))
    accuracy = [score(mc.ResourceAllocation(), s, questionnaire, 1, rng)[0] for s in studies]
    return {
        "drift, halo": "{}, {}".format(*WORLDS[name]),
        "estimated": f"{means[names.index('drift')]:.2f}, {means[names.index('halo')]:.2f}",
        "adequate": (fit_ps(design, table, summaries).max(axis=1) >= 0.02).mean(),
        "accuracy of resource allocation": np.mean(accuracy),
        **dict(zip(rules, probabilities(networks, summaries).mean(axis=0), strict=True)),
    }


if __name__ == "__main__":
    rows = {name: world(name, Run.of(1, progress=False)) for name in sys.argv[1:] or WORLDS}
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("true rule")
    show(f"Means of {STUDIES} studies; the last five columns are probabilities", table)
