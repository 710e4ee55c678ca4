"""Small studies, each through its own `compare_rules`: `python -m benchmarks.rules.separate`.

The other studies share one table of simulations. Here each population is estimated from the
study's own few couples, as a user's would be.
"""

import pandas as pd

import matechoice as mc
from benchmarks.rules.shared import show
from matechoice.inference.couples.study.draws import uncertain_rules

COUPLES, PER_RULE, SIMULATIONS = 60, 8, 200
MARKET = mc.Market.uncertain(size=mc.Prior("LogUniform", lower=5, upper=60))


def study(name, rule, seed):
    couples = mc.simulate_couples(rule, couples=COUPLES, market=MARKET, seed=seed, progress=False)
    result = mc.compare_rules(
        couples, market=MARKET, simulations=SIMULATIONS, seed=1000 + seed, progress=False
    )
    return {
        "adequate": result.adequate,
        "true rule fits": result.table.at[name, "fit_p"] >= 0.02,
        "true rule wins": result.best == name,
        "top probability": result.table["probability"].max(),
        "familiar": result.familiarity >= 0.005,
    }


if __name__ == "__main__":
    worlds = list(uncertain_rules().items()) * PER_RULE
    found = pd.DataFrame([study(*world, seed) for seed, world in enumerate(worlds)])
    show(f"Means of {len(worlds)} studies", found.mean().rename_axis("measure").rename("mean"))
