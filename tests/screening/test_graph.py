"""The PyMC graph: its density and draws, its way through PyMC and ArviZ, and back."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.gradient import verify_grad
from scipy import stats
from scipy.special import expit, log_expit, softmax

import matechoice as mc
from matechoice import InputError, Prior, Screening
from matechoice.inference.screening.graph_priors import priors_of
from matechoice.inference.screening.step import ScreeningStep
from matechoice.models.screening.distribution import Scores
from matechoice.models.screening.likelihood import NO_GRADIENT, Likelihood

from .plain import QUIET, SHORT, chooser_scores, options, problem_for, read, simulate
from .test_kernel import random_case
from .test_posterior import assert_mean

PYMC = {"chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
PYMC["compute_convergence_checks"] = False
PRIORS = {
    "write.w": Prior("Laplace", mu=0.2, b=1),
    "browse.x.knot": Prior("StudentT", nu=4, mu=5, sigma=2),
    "browse.x.slope": Prior("Normal", mu=0, sigma=Prior("HalfNormal", sigma=1)),
    "write.chooser_sd": Prior("LogUniform", lower=0.1, upper=3),
}
STAGES = "browse ~ spline(x) + x:z + z", "write ~ w * kind + spline(x, at=[5])"
RICH = Screening(*STAGES, classes=2, class_predictors="age", chooser_intercepts=True, priors=PRIORS)


@pytest.fixture(scope="module")
def small(log):
    return log.take(np.arange(len(log)) < 1000)


def test_a_fit_holds_the_graphs_variables_and_has_its_density(small):
    graph, problem = mc.build(RICH, small), problem_for(RICH, small)
    fit = mc.sample(RICH, small, **SHORT | {"tune": 20, "draws": 5})
    named = [*graph.free_RVs, *graph.deterministics]
    for draws in (fit.draws, mc.sample_prior(RICH, small, draws=5, seed=1, **QUIET).draws):
        dims = {x.name: tuple(graph.named_vars_to_dims.get(x.name, ())) for x in named}
        assert {name: values.dims[2:] for name, values in draws.items()} == dims
        for dim, labels in graph.coords.items():
            assert list(draws[dim].to_numpy()) == list(labels)
        again = pm.compute_deterministics(
            draws, model=graph, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"}
        )
        for name, values in again.items():
            np.testing.assert_allclose(values, draws[name], atol=1e-9)

    plain = pm.model.transform.conditioning.remove_value_transforms(graph)
    density = plain.compile_logp(mode="FAST_COMPILE")
    priors, rng, gaps = priors_of(problem), np.random.default_rng(0), []
    for scale in (0.3, 0.6, 1.2):
        theta = np.sort(rng.uniform(0.15, 0.6, problem.size)).clip(
            priors.exact.low, priors.exact.high
        )
        others = np.array([scale])
        ours = Likelihood(problem).value(theta) + priors.exact.remainder(theta, others)[0]
        ours += replace(priors.exact, remainder=None).log_density(theta, NO_GRADIENT)
        gaps.append(density(priors.values(theta, others)) - ours)
    assert np.ptp(gaps) < 1e-6


def test_usual_priors_are_read_from_the_graph_and_compile_nothing(small):
    priors = {
        "browse.x.knot": Prior("StudentT", nu=4, mu=5, sigma=2),
        "browse.x.slope": Prior("HalfStudentT", nu=4, sigma=2),
        "write.w": Prior("Uniform", lower=-1, upper=2),
        "write.chooser_sd": Prior("Normal", mu=1, sigma=1),
    }
    problem = problem_for(RICH.changed(priors=priors), small)
    found, rng, gaps = priors_of(problem), np.random.default_rng(0), []
    assert found.exact.remainder is None
    plain = pm.model.transform.conditioning.remove_value_transforms(found.graph)
    density = plain.compile_logp(mode="FAST_COMPILE")
    for _ in range(3):
        theta = np.sort(rng.uniform(0.05, 0.6, problem.size)).clip(
            found.exact.low, found.exact.high
        )
        ours = found.exact.log_density(theta, NO_GRADIENT)
        gaps.append(density(found.values(theta, np.empty(0))) - ours)
    assert np.ptp(gaps) < 1e-6


def test_the_density_is_of_the_value_and_any_function_of_it_has_a_gradient():
    problem, log, theta = random_case(4, longest=30, size=0.3)
    other = read(log.frame.assign(y1=log.frame["y0"] - log.frame["y1"]), weights="weight")
    passes = np.concatenate([rows.passes for rows in problem.choices.stages])
    first, second = problem.choices.stages
    changed = np.append(first.passes, second.trials - second.passes)
    scores, none = Scores(problem, len(log)), np.empty(0)
    found = scores(changed, theta, none, none)[0].eval(mode="FAST_COMPILE")
    np.testing.assert_allclose(found, chooser_scores(problem, other, theta), atol=1e-6)
    rng = np.random.default_rng(0)
    for reduce in (pt.sum, lambda x: x):
        verify_grad(
            lambda theta, offset, reduce=reduce: reduce(scores(passes, theta, none, offset)[0]),
            [theta, rng.normal(size=len(log))],
            n_tests=1,
            rng=rng,
            mode="FAST_COMPILE",
        )


def test_draws_follow_the_logits_with_their_offsets():
    table = options(40, 10).assign(yes=[0, 1] * 200)
    graph = mc.build(Screening("yes ~ w"), read(table.sample(frac=1, random_state=0)))
    table = table.sample(frac=1, random_state=0)
    given = {"yes.intercept_at_means": np.array([0.5]), "yes.w": np.array([1.0])}
    changed = pm.do(graph, given | {"offset[yes]": -2.0 * table["z"].to_numpy()})
    draws = pm.draw(changed["passes"], 400, random_seed=1, mode="FAST_COMPILE")
    table = table.sort_values("id", kind="stable")
    chances = expit(0.5 + table["w"] - table["w"].mean() - 2 * table["z"]).to_numpy()
    distance = (400 * (draws.mean(axis=0) - chances) ** 2 / (chances * (1 - chances))).sum()
    assert 1e-3 < stats.chi2.cdf(distance, len(table)) < 1 - 1e-3
    with pytest.raises(InputError, match="each of the log's 400 rows"):
        pm.draw(pm.do(graph, {"offset[yes]": np.ones(3)})["passes"], mode="FAST_COMPILE")


def test_a_nested_prior_has_the_posterior_that_a_grid_gives():
    spread = Prior("LogNormal", mu=0, sigma=0.7)
    model = Screening(
        "yes ~ 1", priors={"yes.intercept_at_means": Prior("Normal", mu=0, sigma=spread)}
    )
    log = read({"id": range(30), "yes": [0] * 3 + [1] * 27})
    level, sigma = np.linspace(-2, 7, 500)[:, None], np.exp(np.linspace(-4, 4, 400))
    density = stats.norm.logpdf(level, 0, sigma) + stats.norm.logpdf(np.log(sigma), 0, 0.7)
    weights = softmax(density + 27 * log_expit(level) + 3 * log_expit(-level))
    draws = mc.sample(model, log, **SHORT | {"draws": 1000}).draws
    assert_mean(draws["yes.intercept_at_means"].to_numpy()[..., 0], (weights * level).sum())
    assert_mean(draws["yes.intercept_at_means_sigma"].to_numpy(), (weights * sigma).sum())


def test_the_step_method_has_the_posterior_that_a_grid_gives_with_an_offset_and_a_potential():
    table = pd.DataFrame({"id": range(60), "z": [0, 1] * 30, "yes": [0, 1, 1, 1, 0, 1] * 10})
    table.loc[:5, "yes"] = 0
    prior = Prior("HalfNormal", sigma=1)
    with mc.build(
        Screening("yes ~ 1", priors={"yes.intercept_at_means": prior}), read(table)
    ) as graph:
        effect = pm.Normal("effect", 0, 1)
        pm.Potential("belief", -2 * (graph["yes.intercept_at_means"][0] - effect) ** 2)
    graph = pm.do(graph, {"offset[yes]": effect * table["z"].to_numpy()})
    draws = pm.sample(1000, tune=200, step=ScreeningStep(graph), model=graph, **PYMC)["posterior"]
    a, b = np.linspace(0.0025, 3, 600)[:, None], np.linspace(-2, 4, 400)
    rows = table.itertuples()
    density = sum(log_expit((2 * row.yes - 1) * (a + b * row.z)) for row in rows)
    weights = softmax(density - a**2 / 2 - b**2 / 2 - 2 * (a - b) ** 2)
    assert_mean(draws["yes.intercept_at_means"].to_numpy()[..., 0], (weights * a).sum())
    assert_mean(draws["effect"].to_numpy(), (weights * b).sum())


def test_the_step_method_refuses_what_it_cannot_draw(small):
    graph = mc.build(Screening("browse ~ x"), small)
    with pytest.raises(InputError, match=r"cannot draw browse\.x"):
        ScreeningStep(pm.do(graph, {"browse.x": np.zeros(1)}))
    with pytest.raises(InputError, match="build made from a Screening"):
        ScreeningStep(pm.Model())


def test_a_built_model_goes_through_pymc_and_arviz_and_comes_back(tmp_path):
    import arviz as az
    import matplotlib.pyplot as plt

    model = Screening("yes ~ spline(x, knots=1)", classes=2)
    truth = {"share": [0.6, 0.4], "yes.intercept": [-4, 1], "yes.x.knot1": 5}
    truth |= {"yes.x.slope1": [1, -0.3], "yes.x.slope2": [0, -0.3]}
    log, trees = simulate(model, truth, choosers=50), {}
    for name, own in {"two": model, "one": model.changed(classes=1)}.items():
        with mc.build(own, log) as graph:
            trees[name] = tree = pm.sample(150, tune=150, step=ScreeningStep(), **PYMC)
            pm.compute_log_likelihood(tree, progressbar=False)
            if name == "two":
                pm.sample_posterior_predictive(tree, extend_inferencedata=True, progressbar=False)
                fit = mc.Fit.from_pymc(graph, tree, like=(own, log))
    assert trees["two"]["log_likelihood"]["passes"].shape == (2, 150, 50)
    assert az.compare(trees).index[0] == "two"
    (getattr(az, "plot_ppc_dist", None) or az.plot_ppc)(trees["two"])
    plt.close("all")

    ours = mc.sample(model, log, **SHORT)
    errors = ours.summary()["sd"] * np.sqrt(sum(1 / f.summary()["ess_bulk"] for f in (fit, ours)))
    assert (abs(fit.summary()["mean"] - ours.summary()["mean"]) / errors).max() < 4
    # PyMC 5 has its own type of tree.
    tree = az.from_datatree(ours.idata) if hasattr(az, "from_datatree") else ours.idata.copy()
    theirs = pm.compute_log_likelihood(tree, model=mc.build(model, log), progressbar=False)
    expected = ours.with_log_likelihood().idata["log_likelihood"]["observed"]
    np.testing.assert_allclose(theirs["log_likelihood"]["passes"], expected, atol=1e-8)

    table = mc.compare({"pymc": fit, "one": mc.sample(model.changed(classes=1), log, **SHORT)})
    loo = az.loo(trees["two"])
    assert table.index[0] == "pymc"
    assert table["elpd"].iloc[0] == pytest.approx(
        getattr(loo, "elpd", None) or loo.elpd_loo, abs=0.5
    )
    assert mc.check(fit, progress=False).summary().loc["yes: pass rate (p)", "ok"]
    mc.report(fit, tmp_path / "report.html", progress=False)
    assert "yes.x.slope1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    pd.testing.assert_frame_equal(mc.load(fit.save(tmp_path / "fit.nc")).summary(), fit.summary())
