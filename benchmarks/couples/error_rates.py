"""Coverage, test size and false alarms: `python -m benchmarks.couples.error_rates`."""

import numpy as np

import matechoice as mc

from .samples import OPTIONS, sample, survey, with_outcome

QUIET = {"cores": 1, "progress": False}


def intervals_and_tests(couples, replicates=400):
    """The traits are exchangeable, so two rules that each favour one are equally accurate."""
    rules = {
        f"{rule.__name__} {trait}": rule(integration=mc.Integration(weights={trait: 3}))
        for rule in (mc.GaleShapley, mc.AspirationThreshold)
        for trait in "01"
    }
    results = [
        mc.restore_couples(sample(couples, 8, seed), rules, 20, seed=seed, **QUIET)
        for seed in range(replicates)
    ]
    for name in ("GaleShapley", "AspirationThreshold"):
        accuracy, lower, upper = np.array([r.summary().loc[f"{name} 0"][:3] for r in results]).T
        covers = ((lower <= accuracy.mean()) & (accuracy.mean() <= upper)).mean()
        size = np.mean([r.tests.at[f"{name} 0", f"{name} 1"] < 0.05 for r in results])
        figures = f"{accuracy.mean():.3f} | {covers:.3f} | {size:.3f}"
        print(f"| {name} | {couples} | {replicates} | {figures} |")


def quality(couples, replicates=200):
    """Default priors, a true effect of `restored` of 0.5, and a partners' correlation of 0.5."""
    rng, passes, covers = np.random.default_rng(couples), [], []
    frame = survey(couples, traits=8)
    found = mc.restore_couples(sample(couples, 8), "resource_allocation", seed=0).restored
    expected = 0.5 * frame["couple"].map(found.iloc[:, 0])
    model = mc.RelationshipQuality("y ~ restored + fulfilment")
    for seed in range(replicates):
        table = with_outcome(frame, expected, 0.7, 0.7, rng)
        fit = mc.sample(model, mc.Couples.from_long(table, **OPTIONS), seed=seed, **QUIET)
        lower, upper = np.quantile(fit.draws["restored"], [0.025, 0.975]) * table["y"].std()
        passes.append(mc.check(fit, progress=False).ok)
        covers.append(lower <= 0.5 <= upper)
    print(f"| {couples} | {replicates} | {np.mean(covers):.3f} | {np.mean(passes):.3f} |")


def warning(rule, replicates=20):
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


def main():
    heading("Rule", "Couples", "Samples", "Mean accuracy", "95% coverage", "Size of the 5% test")
    for couples in (50, 200):
        intervals_and_tests(couples)
    heading("Couples", "Replicates", "95% coverage of `restored`", "`check` passes")
    for couples in (40, 300):
        quality(couples)
    heading("True rule", "Best accuracy, 100 couples", "Warned", "At 300 couples", "Warned")
    for rule in (
        "random",
        "kalick_hamilton",
        "aspiration_threshold",
        "gale_shapley",
        "resource_allocation",
    ):
        warning(rule)


if __name__ == "__main__":
    main()
