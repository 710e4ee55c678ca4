"""The extensions on known truths: `python -m benchmarks.matching.extensions [replicates]`."""

import sys
from functools import partial

import numpy as np

import matechoice as mc
from benchmarks.matching.tables import markdown

sample = partial(mc.sample, draws=500, chains=2, cores=1, progress=False)
large = partial(mc.simulate_pairs, pairs=500, singles=500)

RULES = {
    "matching": (mc.Matching(), mc.Matching(0.5, 0)),
    "directional": (mc.Directional(), mc.Directional(slope=0.8)),
    "fixed optimum": (mc.FixedOptimum(), mc.FixedOptimum(alpha=0.5, optimum=0)),
    "random": (mc.Matching(alpha=0), mc.Matching(0, 0)),
}
# The rules that contain each truth. Directional choice is a fixed optimum that is far away.
CONTAINING = {"directional": {"fixed optimum"}, "random": set(RULES)}


def rivals(replicates):
    for truth, (_, rule) in RULES.items():
        wrong, found = sorted(set(RULES) - {truth} - CONTAINING.get(truth, set())), []
        for seed in range(replicates):
            data = large(rule, seed=seed)
            fits = {name: sample(model, data, seed=seed) for name, (model, _) in RULES.items()}
            table = mc.compare(fits, progress=False)
            trails = table.elpd_diff < -2 * table.diff_se
            found.append([table.index[0] == truth, not trails[truth], trails[wrong].all()])
        first, near, beaten = np.mean(found, axis=0)
        yield {
            "Truth": truth,
            "First": first,
            "First or within 2 SE": near,
            "Every wrong rule trails by 2 SE": beaten if wrong else "–",
        }


def hidden(replicates):
    for alpha in (0.1, 0.25):
        options = {
            "alpha": alpha,
            "delta": 1,
            "pairs": 100,
            "singles": 100,
            "shifts": [-3, 0, 3],
            "hidden": True,
        }
        studies = [mc.simulate_pairs(**options, seed=seed) for seed in range(replicates)]
        one, three = (
            np.array(
                [
                    mc.mle(mc.Matching(classes=k), data, progress=False).estimates["alpha"]
                    for data in studies
                ]
            )
            for k in (1, 3)
        )
        removed = 1 - abs(three.mean() - alpha) / abs(one.mean() - alpha)
        error = three.std() / replicates**0.5
        yield {
            "α": alpha,
            "Mean α̂, one class": one.mean(),
            "Three classes": three.mean(),
            "Its error": error,
            "Bias removed": removed,
        }


def traits(replicates):
    found = []
    for seed in range(replicates):
        data = large(alpha=[0.5, 0], correlation=0.7, singles=250, seed=seed)
        strength = sample(mc.Matching(), data, seed=seed).summary().filter(like="strength", axis=0)
        only = {
            t: mc.mle(mc.Matching(alpha={other: 0}), data)
            for t, other in (data.traits, data.traits[::-1])
        }
        alone = mc.MatedPairs.from_arrays(*(x[:, 1] for part in data.parts for x in part))
        naive = mc.likelihood_ratio(
            mc.mle(mc.Matching(alpha=0), alone), mc.mle(mc.Matching(), alone)
        )
        apart = strength.lower.iloc[0] > strength.upper.iloc[1]
        found.append(
            [*strength["mean"], apart, mc.compare(only).index[0] == "trait 1", naive.p_value < 0.05]
        )
    names = (
        "Mean αV, chosen",
        "Mean αV, other",
        "Intervals apart",
        "Right trait wins",
        "Other, fitted alone, seems chosen",
    )
    yield dict(zip(names, np.mean(found, axis=0), strict=True))


def trials(replicates):
    truth = {"alpha": 0.3, "delta": 0.5, "gamma": 0.7}

    def simulate(seed):
        return mc.simulate_trials(**truth, trials=400, seed=seed)

    table = mc.recovery(
        simulate,
        mc.Matching(),
        truth=truth,
        replicates=5 * replicates,
        seed=1,
        cores=1,
        progress=False,
    )
    return table[["truth", "mean", "rmse", "coverage"]].reset_index().to_dict("records")


def main(replicates=100):
    markdown("Rival rules: 500 pairs, and 500 singles of each sex", rivals(replicates))
    markdown("Three hidden subpopulations, 3 SDs apart", hidden(replicates))
    markdown(
        "Two traits correlated at 0.7, one chosen: 500 pairs and 500 singles", traits(replicates)
    )
    markdown("400 trials", trials(replicates))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
