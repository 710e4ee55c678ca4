"""Simulation-based calibration of the quality model: `python -m benchmarks.couples.calibration`."""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import norm

import matechoice as mc
from benchmarks.calibration import fractional_rank, rank_test
from matechoice.models.quality import Rows

from .samples import OPTIONS, survey, with_outcome

COUPLES = 30
SAMPLING = {"draws": 250, "tune": 250, "chains": 2, "cores": 1, "progress": False}
NORMAL = {
    "intercept": mc.Prior("Normal", mu=5, sigma=1),
    "restored": mc.Prior("Normal", mu=0, sigma=0.5),
    "years": mc.Prior("Normal", mu=0, sigma=0.1),
    "couple_sd": mc.Prior("HalfNormal", sigma=1),
    "residual_sd": mc.Prior("HalfNormal", sigma=1),
}
# These take the graph's other path: variables of their own, one nested, and no polar coordinates.
OTHER = NORMAL | {
    "restored": mc.Prior("Uniform", lower=-1, upper=1),
    "years": mc.Prior("Normal", mu=0, sigma=mc.Prior("HalfNormal", sigma=0.1)),
    "couple_sd": mc.Prior("Uniform", lower=0, upper=1.5),
    "residual_sd": mc.Prior("LogUniform", lower=0.3, upper=2),
}


def ranks(priors, replicates):
    rng = np.random.default_rng(0)
    frame = survey(COUPLES, traits=2).assign(years=rng.uniform(0, 20, 2 * COUPLES))
    sample = mc.Couples.from_long(frame, **OPTIONS)
    restored = mc.restore_couples(
        sample, "resource_allocation", seed=0, progress=False
    ).restored.iloc[:, 0]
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
        fit = mc.sample(model, mc.Couples.from_long(table, **OPTIONS), seed=seed, **SAMPLING)
        draws = np.column_stack([fit.draws[name].values.ravel()[::5] for name in priors])
        values = np.vstack([truth, draws])
        # A posterior that ignores part of the data is calibrated for each parameter, but not this.
        likelihood = log_likelihood(values, columns[["restored", "years"]], table["y"])
        values = np.column_stack([values, likelihood])
        rows.append([fractional_rank(column[1:], column[0], rng) for column in values.T])
    return pd.DataFrame(rows, columns=[*priors, "log_likelihood"])


def log_likelihood(values, columns, outcome):
    """For each row of parameters: her outcome, and then his given hers if she has one."""
    errors = outcome.to_numpy() - values[:, :1] - values[:, 1:3] @ columns.to_numpy().T
    hers, his = errors[:, ::2], errors[:, 1::2]
    variance = values[:, 3:4] ** 2 + values[:, 4:] ** 2
    correlation = np.where(np.isnan(hers), 0, values[:, 3:4] ** 2 / variance)
    given = correlation * np.nan_to_num(hers), np.sqrt(variance * (1 - correlation**2))
    return np.nansum([norm.logpdf(hers, 0, np.sqrt(variance)), norm.logpdf(his, *given)], (0, 2))


def planted():
    """A wrong likelihood, in which partners are independent. It must fail."""
    with patch.object(Rows, "split", lambda _, values: [values[:0], values[:0], values]):
        return ranks(NORMAL, 100)


STUDIES = {
    "normal": lambda: ranks(NORMAL, 1000),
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
        for name, row in rank_test(found, tests=12).iterrows():
            figures = f"{row['replicates']} | {row['coverage_90']:.3f} | {row['excursion']:.2f}"
            print(f"| {study} | `{name}` | {figures} | {'yes' if row['ok'] else 'no'} |")


if __name__ == "__main__":
    main(sys.argv[1:] or STUDIES)
