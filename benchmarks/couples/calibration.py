"""Simulation-based calibration of the quality model: `python -m benchmarks.couples.calibration`."""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.calibration import fractional_rank, rank_test
from matechoice.inference.quality import posterior
from matechoice.models.quality import graphs

from .samples import OPTIONS, survey, with_outcome

COUPLES = 30
NORMAL = {
    "intercept": mc.Prior("Normal", mu=5, sigma=1),
    "restored": mc.Prior("Normal", mu=0, sigma=0.5),
    "years": mc.Prior("Normal", mu=0, sigma=0.1),
    "couple_sd": mc.Prior("HalfNormal", sigma=1),
    "residual_sd": mc.Prior("HalfNormal", sigma=1),
}
# These take the sampler's other path, with no whitening and no polar coordinates.
OTHER = NORMAL | {
    "restored": mc.Prior("Uniform", lower=-1, upper=1),
    "couple_sd": mc.Prior("Uniform", lower=0, upper=1.5),
    "residual_sd": mc.Prior("LogUniform", lower=0.3, upper=2),
}


def ranks(priors, replicates):
    rng = np.random.default_rng(0)
    frame = survey(COUPLES, traits=4).assign(years=rng.uniform(0, 20, 2 * COUPLES))
    sample = mc.Couples.from_long(frame, **OPTIONS)
    restored = mc.restore_couples(sample, "resource_allocation", seed=0).restored.iloc[:, 0]
    columns = frame[["years"]].assign(restored=frame["couple"].map(restored).astype(float))
    observed = frame.index % 9 > 0
    model = mc.RelationshipQuality("y ~ restored + years", standardize=False, priors=priors)
    truths = pd.DataFrame({name: prior.draw(replicates, rng) for name, prior in priors.items()})
    # The intercept's prior is for the outcome at the predictors' means.
    means = columns[observed].mean()
    truths["intercept"] -= truths[means.index] @ means
    rows = []
    for seed, truth in truths.iterrows():
        expected = truth["intercept"] + columns @ truth[means.index]
        table = with_outcome(frame, expected.where(observed), *truth[-2:], rng)
        fit = mc.sample(
            model, mc.Couples.from_long(table, **OPTIONS), seed=seed, cores=1, progress=False
        )
        draws = fit.draws.isel(draw=slice(None, None, 10))
        rows.append(
            {name: fractional_rank(draws[name].values, truth[name], rng) for name in priors}
        )
    return pd.DataFrame(rows)


def planted():
    """A wrong likelihood, in which partners are independent. It must fail."""
    posterior._compiled.cache_clear()
    with patch.object(graphs, "variances", lambda couple, own: [couple**2 + own**2] * 3):
        return ranks(NORMAL, 400)


STUDIES = {
    "normal": lambda: ranks(NORMAL, 500),
    "other": lambda: ranks(OTHER, 300),
    "planted": planted,
}


def main(names):
    studies = {name: run() for name, run in STUDIES.items() if name in names}
    print(
        "| Study | Parameter | Replicates | 90% coverage | Excursion | Passes |\n"
        + "|---" * 6
        + "|"
    )
    for study, found in studies.items():
        for name, row in rank_test(found, tests=10).iterrows():
            figures = f"{row['replicates']} | {row['coverage_90']:.3f} | {row['excursion']:.2f}"
            print(f"| {study} | `{name}` | {figures} | {'yes' if row['ok'] else 'no'} |")


if __name__ == "__main__":
    main(sys.argv[1:] or STUDIES)
