"""Each placebo study, and how a user would analyse it."""

from functools import cache, partial

import numpy as np

import matechoice as mc
from matechoice.inference.couples.study import comparison
from matechoice.inference.couples.study.classifier import train
from matechoice.inference.couples.study.draws import central
from matechoice.inference.couples.study.simulations import Design, simulate_studies
from matechoice.inference.matching import rivals as matching
from matechoice.inference.screening import rivals as screening
from matechoice.inference.settings import Run

from . import plain, worlds
from .harness import SEED, Study, Twin

QUIET = {"cores": 1, "progress": False}
SIZES = {"female_trait": "female_size", "male_trait": "male_size"}
SCREENING = mc.Screening("like ~ age + height + photo")
QUALITY = mc.RelationshipQuality("satisfaction ~ years + income + fulfilment", standardize=False)
CLARITY = 0.757
# No claim rests on a stochastic rule's accuracy, so it need not be precise.
ACCURACY_RUNS = 5

read_pairs = partial(mc.MatedPairs.from_wide, **SIZES, one_sided="single")
read_trials = partial(mc.MatingTrials.from_table, **SIZES, mated="mated")
read_log = partial(mc.ChoiceLog.from_table, chooser="chooser")
read_couples = partial(mc.Couples.from_long, couple="couple", sex="sex", scale=(0, 10))


def analyzed(read, model=None):
    return lambda table, seed: mc.analyze(read(table), model, seed=seed, **QUIET)


def interval_of(parameter):
    """A parameter's interval in the first result, which is of the user's own model."""

    def interval(results):
        result = next(iter(results.values()))
        if isinstance(result, mc.Estimate):
            return result.interval(parameter)
        return tuple(result.summary().loc[parameter, ["lower", "upper"]])

    return interval


def one_short_chain(table, seed):
    data = read_pairs(table, group="wood")
    return {"matching": mc.sample(mc.Matching(), data, chains=1, draws=400, seed=seed, **QUIET)}


def matching_maxima(read, table, seed):
    """The models that `analyze` would sample, by maximum likelihood."""
    data = read(table)
    models = matching.usual_rivals(mc.Matching(), data, Run.of(seed, **QUIET))
    return {name: matching.maximum(model, data, seed) for name, model in models.items()}


def screening_maxima(table, seed):
    """The estimates from which `analyze` would pick a model to sample."""
    return screening.usual_rivals(SCREENING, read_log(table), Run.of(seed, **QUIET))


def judged(rules=None, market=None):
    """As `compare_rules`, with one table of simulations for every replicate."""

    @cache
    def simulated():
        pilot = read_couples(worlds.couples(np.random.default_rng(SEED), 0))
        named, world, count = comparison.checked_comparison(pilot, rules, market, None)
        candidates, run = list(named.values()), Run.of(SEED, **QUIET)
        design = Design.of(pilot, candidates, [worlds.COUPLES])
        simulations = simulate_studies(design, candidates, world, count, run, None)
        return named, world, design, simulations, train(simulations)

    def analysis(table, seed):
        named, world, design, simulations, networks = simulated()
        couples = read_couples(table)
        fixed = {name: central(rule) for name, rule in named.items()}
        accuracy = mc.restore_couples(couples, fixed, ACCURACY_RUNS, seed=seed, **QUIET)
        scores = accuracy.summary().filter(["accuracy", "best_likely"])
        found = comparison.judge(couples, list(named), world, design, simulations, scores, networks)
        return {"accuracy": accuracy, "probabilities": found}

    return analysis


def matching_study(name, make, read, alpha, test):
    return Study(
        name,
        make,
        told=partial(matching_maxima, read),
        default=analyzed(read),
        interval=interval_of("alpha"),
        twin=Twin(("preference", "female_size / male_size"), alpha, test),
    )


STUDIES = [
    Study(
        "1: small groups",
        worlds.small_groups,
        told=one_short_chain,
        is_false=None,
        interval=interval_of("alpha"),
        effect=0.25,
    ),
    matching_study("pairs", worlds.pairs, read_pairs, 0.148, plain.correlation),
    matching_study(
        "pairs and singles", worlds.pairs_and_singles, read_pairs, 0.16, plain.pairs_and_singles
    ),
    matching_study("trials", worlds.trials, read_trials, 0.111, plain.trials),
    Study(
        "screening",
        worlds.choices,
        told=screening_maxima,
        default=analyzed(read_log, SCREENING),
        interval=interval_of("like.height"),
        twin=Twin(("effect", "like.height"), 0.0217, plain.height),
    ),
    Study(
        "quality",
        worlds.satisfaction,
        told=analyzed(read_couples, QUALITY),
        interval=interval_of("years"),
        twin=Twin(("effect", "years"), 0.0521, plain.years),
    ),
    Study(
        "pairing rules",
        worlds.couples,
        told=judged(
            ["random", "gale_shapley", "resource_allocation"],
            mc.Market(size=worlds.MARKET, noise=1 / CLARITY),
        ),
        untold=judged(),
        twin=Twin(("rule", "resource_allocation"), CLARITY, plain.allocation),
    ),
]
