"""`sample` beside two PyMC models on one file: `python -m benchmarks.matching.agreement jays.csv`.

The file has the columns bill, sex and pair.
"""

import sys
import time

import numpy as np

import matechoice as mc
from benchmarks.matching import baselines
from benchmarks.matching.tables import markdown
from matechoice.inference.nuts import compile_model, run_nuts
from matechoice.inference.settings import Sampling
from matechoice.inference.summaries import summarize

NAMES = ["alpha", "delta", "female_mean", "male_mean", "female_sd", "male_sd"]


def rows(path):
    data = mc.MatedPairs.from_long(path, trait="bill", sex="sex", pair="pair")
    ours = mc.sample(mc.Matching(), data, draws=5000, seed=1, cores=1).summary().loc[NAMES]
    arrays = [x[:, 0] for part in data.parts for x in part]
    models = {
        "row by row": baselines.pymc_model(*arrays),
        "from `build`": mc.build(mc.Matching(), data),
    }
    for name, model in models.items():
        start = time.process_time()
        compiled = compile_model(model)
        seconds = time.process_time() - start
        tree = run_nuts(compiled, Sampling(1, draws=5000, target_accept=0.95).with_defaults())
        theirs = summarize(tree["posterior"].to_dataset()[NAMES])
        error = np.sqrt(ours.sd**2 / ours.ess_bulk + theirs.sd**2 / theirs.ess_bulk)
        yield {
            "PyMC model": name,
            "Mean α": f"{theirs['mean']['alpha']:.4f} against {ours['mean']['alpha']:.4f}",
            "Largest gap in means, in Monte Carlo errors": (
                abs(ours["mean"] - theirs["mean"]) / error
            ).max(),
            "Largest ratio of SDs": np.maximum(ours.sd / theirs.sd, theirs.sd / ours.sd).max(),
            "CPU s to compile": seconds,
        }


if __name__ == "__main__":
    markdown("Agreement with PyMC", rows(sys.argv[1]))
