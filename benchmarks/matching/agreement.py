"""`sample` beside a row-by-row PyMC model: `python -m benchmarks.matching.agreement jays.csv`.

The file has the columns bill, sex and pair.
"""

import sys

import numpy as np
import nutpie
import xarray as xr

import matechoice as mc
from benchmarks.matching import baselines
from benchmarks.matching.tables import markdown
from matechoice.inference.summaries import flatten, mixing

NAMES = ["alpha", "delta", "female_mean", "male_mean", "female_sd", "male_sd"]
DRAWS = 15_000


def means_and_errors(draws):
    values = flatten(draws[NAMES])[1]
    return values.mean(axis=(1, 2)), values.std(axis=(1, 2)) / np.sqrt(mixing(values, "mean")[0])


def rows(path):
    data = mc.MatedPairs.from_long(path, trait="bill", sex="sex", pair="pair")
    fit = mc.sample(mc.Matching(), data, draws=DRAWS, seed=1, cores=1, progress=False)
    model = baselines.pymc_model(*(x[:, 0] for part in data.parts for x in part))
    options = {"chains": 4, "seed": 2, "target_accept": 0.95, "progress_bar": False}
    plain = nutpie.sample(nutpie.compile_pymc_model(model), draws=DRAWS, **options)["posterior"]
    found = (
        *means_and_errors(fit.draws),
        *means_and_errors(xr.Dataset({name: plain[name] for name in NAMES})),
    )
    for name, ours, our_error, theirs, their_error in zip(NAMES, *found, strict=True):
        means = {"`sample`": f"{ours:.4f}", "Row by row": f"{theirs:.4f}"}
        gap = (ours - theirs) / np.hypot(our_error, their_error)
        yield {"Posterior mean": name} | means | {"Gap, in Monte Carlo errors": f"{gap:.1f}"}


if __name__ == "__main__":
    markdown("Agreement with PyMC", rows(sys.argv[1]))
