"""Coverage, test size and false alarms: `python -m benchmarks.couples.error_rates [part]`."""

import sys

import numpy as np

import matechoice as mc
from matechoice.models.couples import named_rules

from .samples import OPTIONS, part, sample, survey, with_outcome

QUIET = {"cores": 1, "progress": False}


def intervals_and_tests(name, population, couples, replicates=500):
    """The truth is a rule's mean accuracy over samples of that size."""
    rng, names = np.random.default_rng(0), ["gale_shapley", "resource_allocation", "aspiration"]
    rules = dict(zip(names, [*names[:2], mc.AspirationThreshold()], strict=True))
    # Two equally accurate rules. The screen lets everyone meet, but changes the noise drawn.
    rules["noisy"] = mc.ResourceAllocation(noise=0.2)
    rules["twin"] = mc.ResourceAllocation(noise=0.2, screen=mc.Encounters(couples))
    results = [
        mc.restore_couples(part(population, couples, rng), rules, 5, seed=seed, **QUIET)
        for seed in range(replicates)
    ]
    accuracy, lower, upper = np.array([r.summary().loc[names] for r in results]).T[:3]
    truth = accuracy.mean(axis=1, keepdims=True)
    covers = ((lower <= truth) & (truth <= upper)).mean(axis=1)
    cells = [f"{share:.3f} ({mean:.2f})" for share, mean in zip(covers, truth[:, 0], strict=True)]
    size = np.mean([result.tests.at["noisy", "twin"] < 0.05 for result in results])
    print(f"| {name} | {couples} | {' | '.join(cells)} | {size:.3f} |", flush=True)


def quality(couples, replicates=200):
    """Default priors, a true effect of `restored` of 0.5, and a partners' correlation of 0.5."""
    rng, passes, covers = np.random.default_rng(couples), [], []
    frame = survey(couples, traits=8)
    found = mc.restore_couples(
        sample(couples, 8), "resource_allocation", seed=0, progress=False
    ).restored
    expected = 0.5 * frame["couple"].map(found.iloc[:, 0])
    model = mc.RelationshipQuality("y ~ restored + fulfilment")
    for seed in range(replicates):
        table = with_outcome(frame, expected, 0.7, 0.7, rng)
        fit = mc.sample(model, mc.Couples.from_long(table, **OPTIONS), seed=seed, **QUIET)
        lower, upper = np.quantile(fit.draws["restored"], [0.025, 0.975]) * table["y"].std()
        passes.append(mc.check(fit, progress=False).ok)
        covers.append(lower <= 0.5 <= upper)
    print(f"| {couples} | {replicates} | {np.mean(covers):.3f} | {np.mean(passes):.3f} |")


def warning(rule, replicates=10):
    """How often a ranking is said to mean little, when a known rule paired the population."""
    cells = []
    for couples in (100, 300):
        results = [
            mc.restore_couples(
                mc.simulate_couples(rule, couples=couples, seed=seed, progress=False),
                seed=seed,
                **QUIET,
            )
            for seed in range(replicates)
        ]
        best = np.mean([result.summary()["accuracy"].max() for result in results])
        cells += [
            f"{best:.3f}",
            f"{sum(not result.informative for result in results)} of {replicates}",
        ]
    print(f"| `{rule}` | {' | '.join(cells)} |")


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def main(parts):
    if "intervals" in parts:
        rules = "Gale-Shapley", "Resource allocation", "Aspiration threshold"
        heading("Population", "Couples", *rules, "Size of the 5% test")
        allocated = mc.simulate_couples("resource_allocation", couples=8000, seed=0, progress=False)
        populations = {"ideals lean to the partner": sample(8000, 8), "paired by a rule": allocated}
        for name, population in populations.items():
            for couples in (50, 200):
                intervals_and_tests(name, population, couples)
    if "quality" in parts:
        heading("Couples", "Replicates", "95% coverage of `restored`", "`check` passes")
        for couples in (40, 300):
            quality(couples)
    if "warning" in parts:
        heading("True rule", "Best accuracy, 100 couples", "Warned", "At 300 couples", "Warned")
        for rule in named_rules():
            warning(rule)


if __name__ == "__main__":
    main(sys.argv[1:] or ["intervals", "quality", "warning"])
