"""Recovery on simulated sites of the paper's size: `python -m benchmarks.screening.sites [seeds]`.

Each site has its own true rules. The posterior is short here (2 chains of 150 + 250 draws), which
is enough for 90% bands; the speed table runs one to full convergence.
"""

import sys

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.timing import cpu_clock
from matechoice.inference.screening.labels import best_order
from matechoice.inference.screening.shapes import curve_values
from matechoice.inference.screening.values import identified, problem_of
from matechoice.inference.summaries import flatten, mixing
from matechoice.models.screening.likelihood import Likelihood
from matechoice.simulators.screening import site_model, site_rules


def true_values(problem, seed):
    rules = site_rules(problem.classes, seed)[0]
    rules["class.intercept"] = np.log(rules["share"])
    return np.array([rules[name] for name in problem.layout.names]).T


def true_theta(problem, seed):
    return problem.layout.from_user(true_values(problem, seed)).ravel()


def worst_mixing(fit):
    ess, r_hat = mixing(flatten(identified(problem_of(fit), fit.draws))[1])
    return np.nanmin(ess), np.nanmax(r_hat)


def markdown(table):
    table = table.reset_index()
    cells = table.map(
        lambda x: f"{x:,.{1 if abs(x) > 20 else 3}f}" if isinstance(x, float) else str(x)
    )
    lines = [table.columns.map(str), ["---"] * table.shape[1], *cells.to_numpy()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def one_site(seed):
    log, model, start = mc.simulate_site(seed=seed), site_model(), cpu_clock()
    estimate = mc.mle(model, log, seed=seed, progress=False)
    searched = cpu_clock()
    fit = mc.sample(model, log, chains=2, draws=250, seed=seed, cores=1, progress=False)
    problem, truth = problem_of(fit), Likelihood(problem_of(fit))
    gain = estimate.log_likelihood - truth.value(true_theta(problem, seed))
    order = best_order(truth.members, mc.membership(fit).to_numpy())
    values, bands, covered = true_values(problem, seed)[order], mc.curves(fit, 0.9), []
    for attribute in problem.layout.splines:
        stage, points = model.outcomes[attribute.stage], curve_values(attribute)
        own = bands[(bands["stage"] == stage) & (bands["attribute"] == attribute.name)]
        real = problem.layout.effect(attribute, points, values).ravel()
        covered += list(
            ((own["lower"] <= real) & (real <= own["upper"]))[own["value"] != attribute.reference]
        )
    rules = mc.deal_breakers(fit).dropna()
    shapes = site_rules(model.classes, seed)[1]
    keys = zip(
        order[rules["latent_class"] - 1] + 1, rules["stage"], rules["attribute"], strict=True
    )
    row = {
        "site": seed,
        "search (s)": searched - start,
        "gain over the truth": gain,
        "90% coverage": np.mean(covered),
        "divergences": int(fit.idata["sample_stats"]["diverging"].sum()),
        "posterior (s)": cpu_clock() - searched,
    }
    print(row, file=sys.stderr, flush=True)
    return row, rules.assign(planted=[shapes[key] for key in keys])


def main(seeds):
    rows, rules = zip(*map(one_site, seeds), strict=True)
    rules = pd.concat(rules)
    print(markdown(pd.DataFrame(rows).set_index("site")))
    named = pd.crosstab(rules["planted"].to_numpy(), rules["kind"].to_numpy()).rename_axis(
        "planted"
    )
    print(markdown(named.join(rules.groupby("planted")["probability"].agg(["min", "max"]))))


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or range(1, 6))
