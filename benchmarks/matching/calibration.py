"""Simulation-based calibration: `python -m benchmarks.matching.calibration [replicates]`.

The truth comes from `sample_prior`, and the data from a simulator that does not use the graph.
The priors of the means and SDs are fixed. The rest are the defaults, which depend only on those.
"""

import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np

import matechoice as mc
from benchmarks.calibration import fractional_rank, rank_test
from matechoice.inference.matching import posing, quantities
from matechoice.inference.matching.reported import parameters_of
from matechoice.inference.summaries import flatten
from matechoice.models.matching.inputs import inputs
from matechoice.simulators.matching import draw_pairs

FIXED = {
    "female_mean": mc.Prior("Normal", mu=10, sigma=1),
    "male_mean": mc.Prior("Normal", mu=9, sigma=1),
    "female_sd": mc.Prior("LogNormal", mu=0, sigma=0.3),
    "male_sd": mc.Prior("LogNormal", mu=0.3, sigma=0.3),
}
APART = FIXED | {
    "female_mean": mc.Prior("Normal", mu=10, sigma=4),
    "male_mean": mc.Prior("Normal", mu=9, sigma=4),
}
OWN = {
    "alpha": mc.Prior("Gamma", alpha=2, beta=8),
    "delta": mc.Prior("StudentT", nu=5, mu=1, sigma=1),
}
SPREAD = mc.Prior("HalfNormal", sigma=1)

design = partial(mc.simulate_pairs, alpha=0.2, pairs=30, singles=20, seed=0)
groups = design(shifts=[0, 0, 0])
VARIANTS = {
    "matching": (mc.Matching(**FIXED), design()),
    "pairs alone": (mc.Matching(**FIXED), design(singles=0)),
    "singles of one sex": (mc.Matching(**FIXED), design(singles=(0, 20))),
    "own priors on α and δ": (mc.Matching(**OWN, **FIXED), design()),
    "random mating": (mc.Matching(alpha=0, **FIXED), design()),
    "disassortative": (mc.Matching(disassortative=True, **FIXED), design()),
    "directional": (mc.Directional(**FIXED), design()),
    "fixed optimum": (mc.FixedOptimum("male", **FIXED), design()),
    "groups, shared": (mc.Matching(**FIXED), groups),
    "groups, separate": (mc.Matching(pooling="separate", **FIXED), design(shifts=[0, 0])),
    "groups, partial": (mc.Matching(pooling="partial", delta_spread=SPREAD, **FIXED), groups),
    "two traits": (mc.Matching(**FIXED), design(alpha=[0.2, 0.2])),
    "two classes": (mc.Matching(classes=2, **APART), design()),
    "trials": (mc.Matching(), mc.simulate_trials(alpha=0.2, trials=120, seed=0)),
}
PLANTED = "planted fault: every row counted twice"


def simulate(truth, template, rng):
    if isinstance(template, mc.MatingTrials):
        chance = np.exp(truth.log_acceptance(template.female, template.male, template.group)[0])
        return replace(template, mated=rng.random(len(chance)) < chance)
    pairs, females, males = (part[0] for part in draw_pairs(truth, template.codes, rng))
    female, male = np.hsplit(pairs, 2)
    return replace(template, female=female, male=male, single_females=females, single_males=males)


def judged(fit):
    """Each quantity's draws. Classes are sorted by their female means, in each draw."""
    found = quantities(fit)
    if fit.model.classes > 1:
        order = found["female_mean"].to_numpy().argsort(axis=-1)
        for name in [name for name in found if "latent_class" in found[name].dims]:
            found[name] = found[name].copy(
                data=np.take_along_axis(found[name].to_numpy(), order, -1)
            )
    labels, values = flatten(found)
    return dict(zip(labels, values.reshape(len(labels), -1), strict=True))


def ranks(model, template, replicates, seed=0):
    """The ranks, and the number of fits with a divergence."""
    prior = mc.sample_prior(model, template, draws=2 * replicates, seed=seed)
    truths, parameters = judged(prior), parameters_of(prior)
    rng, rows, diverged = np.random.default_rng(seed), [], 0
    for index in range(2 * replicates):
        data = simulate(parameters.take([index]), template, rng)
        try:
            fit = mc.sample(model, data, draws=400, chains=1, seed=index, cores=1, progress=False)
        except mc.InputError:  # Too few matings. To select by the data biases no rank.
            continue
        diverged += bool(fit.idata["sample_stats"]["diverging"].any())
        rows.append(
            {k: fractional_rank(x[::4], truths[k][index], rng) for k, x in judged(fit).items()}
        )
        if len(rows) == replicates:
            break
    return rows, diverged


def counting_twice():
    def doubled(*arguments):
        data = inputs(*arguments)
        sums = [f"{sex}_{name}" for sex in ("female", "male") for name in ("count", "scatter")]
        return data | {name: 2 * data[name] for name in [*sums, "pairs", "u_total", "u_products"]}

    return patch.object(posing, "inputs", doubled)


def main(replicates=300, *names):
    tests = sum(len(judged(mc.sample_prior(*variant, draws=4))) for variant in VARIANTS.values())
    print(f"{tests} quantities in all, for Bonferroni's correction.\n")
    print(
        "| Variant | Replicates | Quantities | Pass | 90% intervals cover | Worst ECDF | Diverged |"
    )
    print("|---|---|---|---|---|---|---|")
    for seed, (name, variant) in enumerate([*VARIANTS.items(), (PLANTED, VARIANTS["matching"])]):
        if names and name not in names:
            continue
        with counting_twice() if name == PLANTED else nullcontext():
            rows, diverged = ranks(*variant, int(replicates), seed)
        table = rank_test(rows, tests)
        cover = f"{table.coverage_90.min():.2f} to {table.coverage_90.max():.2f}"
        counts = f"{len(rows)} | {len(table)} | {table.ok.sum()}"
        print(
            f"| {name} | {counts} | {cover} | {table.excursion.max():.2f} | {diverged} |",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
