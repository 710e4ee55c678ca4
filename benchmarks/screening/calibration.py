"""Simulation-based calibration: `python -m benchmarks.screening.calibration [replicates] [names]`.

The truth is drawn here, apart from the product's own priors. With two classes, each draw's classes
are sorted by share, and so are the truth's. "wrong" counts each row twice, and must fail.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

import matechoice as mc
from benchmarks.calibration import fractional_rank, rank_test
from benchmarks.screening.sites import markdown
from matechoice.models.screening.attributes import ramps

PRIORS = {
    "yes.intercept_at_means": mc.Prior("Normal", mu=0, sigma=1.5),
    "yes.x.slope": mc.Prior("StudentT", nu=3, mu=0, sigma=0.5),
    "yes.x.knot": mc.Prior("Uniform", lower=2, upper=9),
    "yes.z": mc.Prior("Normal", mu=0, sigma=1),
}
CLASSES = {"class.intercept_at_means": mc.Prior("Normal", mu=0, sigma=0.7)}
FORMULA = "yes ~ spline(x) + z"
MODELS = {
    "one class": mc.Screening(FORMULA, priors=PRIORS),
    "two classes": mc.Screening(FORMULA, classes=2, priors=PRIORS | CLASSES),
    "wrong": mc.Screening(FORMULA, priors=PRIORS),
    "chooser intercepts": mc.Screening(
        FORMULA,
        chooser_intercepts=True,
        priors=PRIORS | {"yes.chooser_sd": mc.Prior("HalfNormal", sigma=1.5)},
    ),
    "class predictors": mc.Screening(
        FORMULA,
        classes=2,
        class_predictors="age",
        priors=PRIORS | CLASSES | {"class.age": mc.Prior("Normal", mu=0, sigma=0.7)},
    ),
}
POINTS = np.array([2.0, 4, 8, 10])
# The most quantities of one model, times the models, for the correction of the tests.
TESTS = 8 + 13 + 9 + 14


def options():
    """40 choosers with 16 options each, rated in whole numbers from 1 to 10."""
    rng = np.random.default_rng(0)
    chooser, age = np.repeat(np.arange(40), 16), rng.normal(size=40)
    columns = {"x": rng.integers(1, 11, 640), "z": rng.integers(0, 2, 640), "twice": 2}
    return pd.DataFrame(columns | {"chooser": chooser, "age": (age - age.mean())[chooser]})


def draw_truth(model, frame, rng):
    k = model.classes
    slopes, knots = 0.5 * rng.standard_t(3, (k, 3)), np.sort(rng.uniform(2, 9, (k, 2)))
    truth = {f"yes.x.slope{n + 1}": slopes[:, n] for n in range(3)}
    truth |= {f"yes.x.knot{n + 1}": knots[:, n] for n in range(2)} | {"yes.z": rng.normal(0, 1, k)}
    at_mean = (ramps(np.array([frame["x"].mean()]), knots)[:, 0] * slopes).sum(axis=1)
    truth["yes.intercept"] = rng.normal(0, 1.5, k) - at_mean - truth["yes.z"] * frame["z"].mean()
    logits, effects = rng.normal(0, 0.7, (2, k))
    effects *= model.class_predictors is not None
    odds = np.exp(logits + np.outer(frame["age"], effects))
    shares = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0)
    if model.chooser_intercepts:
        truth["yes.chooser_sd"] = np.full(k, abs(rng.normal(0, 1.5)))
    if model.class_predictors:
        return truth | {"class.intercept": logits, "class.age": effects}, shares
    return truth | {"share": shares}, shares


def features(values, shares):
    """Quantities that no relabelling changes, from [draw, class] values."""
    order = np.argsort(-shares, axis=1)
    own = {name: np.take_along_axis(value, order, axis=1) for name, value in values.items()}
    slopes = np.stack([own[f"yes.x.slope{n}"] for n in (1, 2, 3)], axis=-1)
    knots = np.stack([own[f"yes.x.knot{n}"] for n in (1, 2)], axis=-1)
    curves = own["yes.intercept"][..., None] + (ramps(POINTS, knots) @ slopes[..., None])[..., 0]
    found = {"first knot": knots[:, 0, 0], "second knot": knots[:, 0, 1]}
    for k in range(shares.shape[1]):
        found |= {f"curve {k + 1} at {x:g}": curves[:, k, n] for n, x in enumerate(POINTS)}
        found[f"z {k + 1}"] = own["yes.z"][:, k]
    if shares.shape[1] > 1:
        found["larger share"] = shares.max(axis=1)
    else:
        found["middle slope"] = slopes[:, 0, 1]
    if "class.age" in own:
        found["age"] = own["class.age"][:, 0] - own["class.age"][:, 1]
    if "yes.chooser_sd" in own:
        found["chooser SD"] = own["yes.chooser_sd"][:, 0]
    return found


def replicate(name, log, number):
    model, rng = MODELS[name], np.random.default_rng([list(MODELS).index(name), number])
    truth, shares = draw_truth(model, log.frame, rng)
    data = mc.simulate_choices(model, log, parameters=truth, seed=int(rng.integers(2**32)))
    data = replace(data, weights="twice") if name == "wrong" else data
    fit = mc.sample(model, data, chains=2, tune=80, draws=150, seed=number, cores=1, progress=False)
    draws = fit.draws.isel(draw=slice(None, None, 3)).stack(n=("chain", "draw")).transpose("n", ...)
    values = {str(t): draws["coefficient"].sel(term=t).to_numpy() for t in draws["term"].to_numpy()}
    values |= {
        str(t): draws["knot"].sel(knot_name=t).to_numpy() for t in draws["knot_name"].to_numpy()
    }
    if model.chooser_intercepts:
        values["yes.chooser_sd"] = draws["chooser_sd"].to_numpy()
    real = features({key: value[None] for key, value in truth.items()}, shares[None])
    found = features(values, draws["share"].to_numpy())
    ranks = {key: fractional_rank(found[key], real[key][0], rng) for key in real}
    return ranks, int(fit.idata["sample_stats"]["diverging"].sum())


def main(replicates, names):
    log = mc.ChoiceLog.from_table(options(), chooser="chooser")
    rows = {}
    for name in names:
        ranks, divergences = zip(*(replicate(name, log, n) for n in range(replicates)), strict=True)
        tests = rank_test(ranks, TESTS)
        print(name, tests, sep="\n", file=sys.stderr, flush=True)
        rows[name] = {
            "replicates": replicates,
            "quantities that pass": f"{tests['ok'].sum()} of {len(tests)}",
            "worst excursion": tests["excursion"].max(),
            "90% coverage": tests["coverage_90"].mean(),
            "fits with a divergence": np.count_nonzero(divergences),
        }
        print(rows[name], file=sys.stderr, flush=True)
    print(markdown(pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200, sys.argv[2:] or MODELS)
