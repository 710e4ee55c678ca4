"""One small result of each kind, from simulated data with awkward labels.

`python -m tests.product.results` adds those that the folder of the current format lacks. Files
that are there stay as they are: they stand for what users saved with a release.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import matechoice as mc
from matechoice.inference.storage import FORMAT_VERSION

FOLDER = Path(__file__).with_name(f"format_{FORMAT_VERSION}")
MARKUP = "<img src=x onerror=alert(1)>"
LABELS = [MARKUP, '="$5_{ to $10"']
# Every individual's id starts with this, and no report may hold it.
ID = "secret"
RUN = {"seed": 1, "cores": 1, "progress": False}
SHORT = {"draws": 40, "chains": 2, **RUN}


def pairs():
    rng = np.random.default_rng(1)
    size = np.repeat(rng.normal(20, 1, 50), 2) + rng.normal(0, 1, 100)
    size[0] = np.nan
    nests = [f"{ID}{i // 2}" if i < 72 else None for i in range(100)]
    table = {"$size$ <b>": size, "sex": ["F", "M"] * 50, "nest": nests}
    table["site"] = np.tile(np.repeat(LABELS, 2), 25)
    return mc.MatedPairs.from_long(table, trait="$size$ <b>", sex="sex", pair="nest", group="site")


def log():
    rng = np.random.default_rng(1)
    chooser = np.repeat(np.arange(20), 30)
    gap, kind = rng.integers(-10, 11, 600), rng.choice(["$plain$", *LABELS], 600)
    browse = rng.logistic(size=600) < 2 * (chooser % 2) - 0.4 * np.maximum(gap - 2, 0)
    table = {"user": [f"{ID}{i}" for i in chooser], "$age$ <b>": gap, "kind": kind}
    table |= {"browse": browse, "write": browse & (rng.random(600) < 0.4)}
    return mc.ChoiceLog.from_table(pd.DataFrame(table), chooser="user")


def couples():
    table = mc.simulate_survey(25, seed=1)
    for column in ("person", "couple"):
        table[column] = ID + table[column].astype(str)
    return mc.Couples.from_long(table, couple="couple", sex="sex", person="person", scale=(0, 10))


def in_order(female_values, male_values, allowed, rng):
    return np.arange(len(female_values))


SCREENING = mc.Screening("browse ~ spline(`$age$ <b>`, knots=1) + kind", "write ~ 1", classes=2)
RULES = {
    LABELS[0]: mc.GaleShapley(screen=mc.Encounters(20), noise=0.1),
    LABELS[1]: mc.ResourceAllocation(),
}
OWN = {"own": mc.Rule(in_order), "random": mc.RandomPairing()}

KINDS = {
    "matching_fit": lambda: mc.sample(
        mc.Matching(alpha=mc.Prior("HalfNormal", sigma=1), pooling="separate"), pairs(), **SHORT
    ),
    "matching_prior": lambda: mc.sample_prior(mc.FixedOptimum(), pairs(), draws=40, **RUN),
    "matching_estimate": lambda: mc.mle(mc.Directional(), pairs(), **RUN),
    "trials_estimate": lambda: mc.mle(
        mc.Matching(), mc.simulate_trials(alpha=0.5, gamma=0.7, trials=100, seed=1), **RUN
    ),
    "screening_fit": lambda: mc.sample(SCREENING, log(), **SHORT),
    "screening_prior": lambda: mc.sample_prior(SCREENING, log(), draws=40, **RUN),
    "screening_estimate": lambda: mc.mle(SCREENING, log(), **RUN),
    "restoration": lambda: mc.restore_couples(couples(), RULES | OWN, runs=10, **RUN),
    "quality_fit": lambda: mc.sample(
        mc.RelationshipQuality("satisfaction ~ restored", rule=mc.GaleShapley()), couples(), **SHORT
    ),
    "quality_comparison": lambda: mc.compare_quality(
        couples(), "satisfaction", RULES, controls=["years_together"], **RUN
    ),
    "rule_comparison": lambda: mc.compare_rules(couples(), RULES, simulations=200, **RUN),
    "rule_fit": lambda: mc.load(FOLDER / "rule_comparison.nc").fits[LABELS[1]],
    "proof_of_concept": lambda: mc.proof_of_concept(
        rules=RULES, couples=(20, 40), samples=4, runs=5, **RUN
    ),
}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for kind, make in KINDS.items():
        if not (FOLDER / f"{kind}.nc").exists():
            result = make()
            result.save(FOLDER / f"{kind}.nc")
            result.summary().to_csv(FOLDER / f"{kind}.csv")
            print(kind)
