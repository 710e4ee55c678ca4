"""The paper's proof of concept, beside its Table 2: `python -m benchmarks.rules.proof [csv]`."""

import sys

import pandas as pd

import matechoice as mc
from benchmarks.rules.shared import chosen_sample, show

TABLE_2 = {
    "gale_shapley": [0.51, 0.575, 0.685, 0.75, 0.81, 0.925, 0.935],
    "resource_allocation": [0.99, 1, 1, 1, 1, 1, 1],
}


def main(like):
    ours = mc.proof_of_concept(like, list(TABLE_2), samples=400, seed=1).head_to_head()
    paper = pd.DataFrame(TABLE_2, ours.columns).T
    both = pd.concat({"matechoice": ours, "paper": paper}, names=["source", "true rule"])
    show("Table 2, from 400 samples", both, 3)
    study = mc.proof_of_concept(like, samples=50, seed=2)
    show("All five rules, from 50 samples: the true rule scores best", study.summary())
    show("Confusion at 300 couples", study.confusion(300))
    show("Mean accuracy", study.accuracy(), 3)
    show(
        "Best-likely accuracy",
        study.scores["best_likely"].mean(["sample", "couples", "rule"]).to_pandas(),
        3,
    )
    return study


if __name__ == "__main__":
    main(chosen_sample(*sys.argv[1:]))
