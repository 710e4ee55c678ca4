"""The sampler against posteriors that can be integrated on a grid."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats
from scipy.special import log_expit, logsumexp, softmax

import matechoice as mc
from matechoice import Prior, Screening
from matechoice.inference.screening import chain, cross_validate
from matechoice.inference.settings import Run
from matechoice.inference.summaries import mixing

from .conftest import MODEL
from .plain import QUIET, SHORT, read, simulate

LONG = {"chains": 2, "tune": 150, "draws": 1200, "seed": 2, **QUIET}


def assert_mean(draws, expected):
    error = draws.std() / np.sqrt(mixing(draws[None])[0][0])
    assert abs(draws.mean() - expected) < 4 * error


def test_a_free_knot_has_the_posterior_that_a_grid_gives():
    priors = {
        "yes.x.slope": Prior("StudentT", nu=3, mu=0, sigma=0.5),
        "yes.intercept_at_means": Prior("Normal", mu=0, sigma=2),
    }
    model = Screening("yes ~ spline(x, knots=1)", priors=priors)
    truth = {"yes.intercept": -2, "yes.x.slope1": 0.5, "yes.x.slope2": 0, "yes.x.knot1": 5}
    log = simulate(model, truth, choosers=10)
    counts, mean = log.frame.groupby("x")["yes"].agg(["sum", "size"]), log.frame["x"].mean()
    slopes, knots = np.linspace(-2.5, 3.5, 81), 2 + (np.arange(35) + 0.5) / 5
    a, b, c, knot = np.meshgrid(
        np.linspace(-1.5, 2, 30), slopes, slopes, knots, sparse=True, indexing="ij"
    )
    height = (
        stats.norm.logpdf(a, 0, 2)
        + stats.t.logpdf(b, 3, 0, 0.5)
        + stats.t.logpdf(c, 3, 0, 0.5)
        + 0 * knot
    )
    for x, (passes, trials) in counts.iterrows():
        eta = a + b * (x - mean) + (c - b) * (np.maximum(x - knot, 0) - np.maximum(mean - knot, 0))
        height += passes * eta + trials * log_expit(-eta)
    weights, draws = softmax(height), mc.sample(model, log, **LONG).draws
    sampled = draws["knot"].to_numpy()[..., 0, 0]
    assert_mean(sampled, (weights * knot).sum())
    assert_mean((sampled < 4).astype(float), (weights * (knot < 4)).sum())
    assert_mean(
        draws["coefficient"].sel(term="yes.x.slope2").to_numpy()[..., 0], (weights * c).sum()
    )


@pytest.mark.parametrize(
    ("prior", "density"),
    [
        (Prior("HalfNormal", sigma=1), stats.halfnorm),
        (Prior("Uniform", lower=-0.1, upper=0.3), stats.uniform(-0.1, 0.4)),
        (Prior("Exponential", lam=2), stats.expon(scale=0.5)),
    ],
)
def test_bounded_and_unusual_priors_are_honoured(prior, density):
    log, grid = read({"id": range(30), "yes": [0, 1] * 15}), np.arange(-2, 3, 1e-3) + 5e-4
    weights = softmax(density.logpdf(grid) + 15 * (log_expit(grid) + log_expit(-grid)))
    fit = mc.sample(
        Screening("yes ~ 1", priors={"yes.intercept_at_means": prior}), log, **LONG | {"draws": 500}
    )
    assert_mean(fit.draws["coefficient"].to_numpy()[..., 0, 1], weights @ grid)
    assert not fit.idata["sample_stats"]["diverging"].any()


@pytest.mark.parametrize("names", ["abc", "cba"])
def test_a_category_has_the_posterior_that_a_grid_gives_whichever_level_is_first(names):
    passes, trials = np.array([0, 3, 5]), np.array([4, 8, 5])
    # Independent effects of the levels, and a t prior on the mean logit.
    logits = np.stack(np.meshgrid(*[np.linspace(-14, 14, 71)] * 3, indexing="ij"), axis=-1)
    density = stats.t.logpdf(logits @ trials / trials.sum(), 7, 0, 3) - 3 * logits.var(axis=-1) / 9
    weights = softmax(density + (passes * logits + trials * log_expit(-logits)).sum(axis=-1))
    log = read({"id": range(3), "kind": list(names), "yes": passes, "n": trials}, trials="n")
    draws = mc.sample(Screening("yes ~ kind"), log, **LONG).draws["coefficient"].squeeze()
    for n, name in enumerate(names):
        effect = 0 if name == "a" else draws.sel(term=f"yes.kind[{name}]")
        logit = draws.sel(term="yes.intercept") + effect
        assert_mean(logit.to_numpy(), (weights * logits[..., n]).sum())


def test_nutpie_finds_the_same_posterior_in_the_pymc_model():
    model = Screening("yes ~ spline(w, knots=1)", chooser_intercepts=True)
    truth = {"yes.intercept": 1, "yes.w.slope1": 2, "yes.w.slope2": -1, "yes.w.knot1": 0.2}
    log = simulate(model, truth | {"yes.chooser_sd": 0.7}, choosers=30)
    ours = mc.sample(model, log, **LONG | {"draws": 500}).summary()
    options = {"chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
    theirs = pm.sample(400, tune=200, model=mc.build(model, log), nuts_sampler="nutpie", **options)
    for name in ("yes.w.slope1", "yes.w.knot1", "yes.chooser_sd"):
        draws = theirs["posterior"][name.replace("knot1", "knots")].to_numpy().reshape(1, 2, -1)
        mean, sd, ess = ours.loc[name, ["mean", "sd", "ess_bulk"]]
        error = sd * np.sqrt(1 / ess + 1 / mixing(draws)[0][0])
        assert abs(draws.mean() - mean) < 4 * error and abs(draws.std() - sd) < 4 * error


def test_skipping_classes_leaves_the_posterior_as_it_is(log, fit, monkeypatch):
    monkeypatch.setattr(chain, "SKIPPING_WORK", 0)
    skipping, whole = mc.sample(MODEL, log, **SHORT).summary(), fit.summary()
    errors = whole["sd"] * np.sqrt(1 / skipping["ess_bulk"] + 1 / whole["ess_bulk"])
    assert (abs(skipping["mean"] - whole["mean"]) / errors).max() < 4


def test_one_seed_gives_one_answer_on_any_cores_and_in_silence(capfd):
    log, model = (
        mc.simulate_site(40, 20_000, 2, seed=1),
        Screening("browse ~ spline(age_gap)", classes=2),
    )
    options = SHORT | {"tune": 20, "draws": 10}
    one, two = (mc.sample(model, log, **options | {"cores": n}).draws for n in (1, 2))
    assert one.equals(two)
    assert capfd.readouterr() == ("", "")


def test_default_chains_are_lengthened_until_they_converge():
    log = read({"id": range(30), "yes": [0, 1] * 15})
    # One chain with a rash step size has too few independent draws in its first 750.
    fit = mc.sample(Screening("yes ~ 1"), log, chains=1, target_accept=0.3, seed=0, **QUIET)
    assert fit.n_draws > 750 and fit.summary()["ess_bulk"].min() >= 400


def test_refits_score_left_out_choosers_as_a_grid_does():
    passes, trials = np.array([2, 30, 3, 5]), np.array([10, 60, 10, 10])
    log = read({"id": range(4), "yes": passes, "n": trials}, trials="n")
    model = Screening("yes ~ 1", priors={"yes.intercept_at_means": Prior("Normal", mu=0, sigma=1)})
    grid = np.linspace(-4, 4, 801)[:, None]
    each = passes * grid + trials * log_expit(-grid)
    others = each.sum(axis=1, keepdims=True) - each - grid**2 / 2
    exact = logsumexp(others + each, axis=0) - logsumexp(others, axis=0)
    refitted = cross_validate(mc.sample(model, log, **SHORT), np.array([0, 1]), Run(1))
    # The relative SD of the larger chooser's likelihood is about 1.2, over 100 effective draws.
    np.testing.assert_allclose(refitted, exact[:2], atol=4 * 1.2 / 10)


def test_the_prior_has_the_stated_distribution(log):
    model = MODEL.changed(
        priors={"write.w": Prior("Normal", mu=3, sigma=0.1)}, chooser_intercepts=True
    )
    prior = mc.sample_prior(model, log, draws=500, seed=1, **QUIET)
    w, knot = prior.draws["coefficient"].sel(term="write.w"), prior.draws["knot"]
    assert stats.kstest(w.to_numpy().ravel(), stats.norm(3, 0.1).cdf).pvalue > 1e-3
    assert stats.kstest(knot.to_numpy().ravel(), stats.uniform(2, 7).cdf).pvalue > 1e-3
    assert prior.idata["prior_predictive"]["pass_rate"].shape == (1, 500, 2)
    assert mc.check(prior, progress=False).summary().loc["browse: pass rate (p)", "ok"]
