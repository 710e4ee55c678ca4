"""The quality model's one graph: its fast likelihood, its priors, and PyMC's tools on it."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import matechoice as mc
from matechoice import Prior
from matechoice.inference.quality.columns import prepared_of
from matechoice.inference.quality.prediction import parameters, replicate
from matechoice.inference.summaries import mixing
from matechoice.models.quality import graphs

from .surveys import read, survey
from .test_quality import RUN, dense_log_likelihood, failed

pytestmark = pytest.mark.xdist_group("couples")

NESTED = Prior("Normal", mu=0, sigma=Prior("HalfNormal", sigma=0.05))


@pytest.fixture(scope="module")
def frame():
    frame = survey(60, fit=1.3)
    frame["years"] = np.random.default_rng(1).uniform(0, 30, len(frame))
    frame.loc[[0, 3, 4, 5], "happy"] = np.nan
    return frame


@pytest.mark.parametrize(
    "priors",
    [
        {"years": Prior("Normal", mu=0.1, sigma=0.2)},
        {"intercept": NESTED, "years": NESTED, "couple_sd": Prior("Exponential", lam=1)},
    ],
)
def test_sums_of_squares_give_the_density_of_the_rows(frame, priors):
    model, couples = mc.RelationshipQuality("happy ~ sex * years", priors=priors), read(frame)
    prior = mc.sample_prior(model, couples, draws=4, seed=1)
    structure, data, _ = graphs.pose(prepared_of(prior))
    quick, built = graphs.on_sums_of_squares(structure, data).model, mc.build(model, couples)
    assert {x.name for x in (*built.free_RVs, *built.deterministics)} == set(prior.draws)
    quick, built = map(pm.model.transform.conditioning.remove_value_transforms, (quick, built))
    densities = [graph.compile_logp(mode="FAST_COMPILE") for graph in (quick, built)]
    by_couple = built.compile_logp(built.observed_RVs, sum=False, mode="FAST_COMPILE")
    for k, draw in enumerate(parameters(prior)):
        point = {x.name: prior.draws[x.name].to_numpy()[0, k] for x in built.free_RVs}
        assert densities[0](point) == pytest.approx(densities[1](point))
        expected = dense_log_likelihood(prepared_of(prior).rows, draw)
        np.testing.assert_allclose(by_couple(point)[0], expected)


def test_a_nested_prior_gives_the_posterior_found_by_quadrature(frame):
    couples, flat = read(frame), {"years": Prior("Normal", mu=0, sigma=10)}
    wide, nested = (
        mc.sample(mc.RelationshipQuality("happy ~ years", priors=priors), couples, **RUN)
        for priors in (flat, {"years": NESTED})
    )
    mean, sd = wide.summary().loc["years", ["mean", "sd"]]
    sigma = np.linspace(0, 0.4, 4001)
    weights = stats.norm.pdf(sigma, 0, 0.05) * stats.norm.pdf(mean, 0, np.hypot(sd, sigma))
    found = nested.draws["years_sigma"].to_numpy()
    error = found.std() / np.sqrt(mixing(found[None], "mean")[0][0])
    assert found.mean() == pytest.approx(np.average(sigma, weights=weights), abs=4 * error)
    assert "years_sigma" in nested.summary().index and not failed(nested)


def test_the_graph_draws_couples_as_the_checks_do(frame):
    model = mc.RelationshipQuality("happy ~ years")
    fit = mc.sample(model, read(frame), draws=250, **RUN).with_predictive()
    rows, draws = prepared_of(fit).rows, parameters(fit)
    stored = fit.idata["posterior_predictive"]["outcome"].to_numpy().reshape(len(draws), -1).T
    for outcomes in (stored, replicate(rows, draws, np.random.default_rng(0))):
        kinds = rows.split(outcomes - rows.matrix @ draws[:, :-2].T)
        for values, shared in zip(kinds, (2, 0, 1), strict=True):
            scores = values / np.sqrt(shared * draws[:, -2] ** 2 + draws[:, -1] ** 2)
            assert (scores**2).mean() == pytest.approx(1, abs=4 * np.sqrt(2 / scores.size))


def test_a_built_model_goes_through_pymc_and_arviz_and_comes_back(frame, tmp_path):
    model, couples = mc.RelationshipQuality("happy ~ restored + years"), read(frame)
    ours, graph = mc.sample(model, couples, **RUN | {"seed": 0}), mc.build(model, couples)
    quiet = {"progressbar": False}
    with graph:
        pm.Deterministic("decade", 10 * graph["years"])
        idata = pm.sample(700, tune=400, chains=2, cores=1, random_seed=1, **quiet)
        pm.sample_posterior_predictive(idata, extend_inferencedata=True, random_seed=1, **quiet)
        pm.compute_log_likelihood(idata, **quiet)
    assert idata.log_likelihood["outcome"].shape == (2, 700, 59)
    assert len(az.compare({"one": idata, "same": idata})) == 2
    if hasattr(az, "plot_ppc_dist"):
        assert (
            az.plot_ppc_dist(idata, num_samples=5, backend="matplotlib").viz["figure"].item().axes
        )
    else:
        assert az.plot_ppc(idata, num_pp_samples=5).lines

    fit = mc.Fit.from_pymc(graph, idata, like=(model, couples))
    theirs, expected = fit.summary(), ours.summary()
    assert set(theirs.index) == {*expected.index, "decade"}
    errors = expected["sd"] * np.sqrt(1 / theirs["ess_bulk"] + 1 / expected["ess_bulk"])
    assert ((theirs["mean"] - expected["mean"]).abs() / errors).max() < 4
    loaded = mc.load(fit.save(tmp_path / "fit.nc"))
    pd.testing.assert_frame_equal(loaded.summary(), theirs)
    table, loo = mc.compare({"changed": loaded, "plain": ours}), az.loo(idata)
    elpd = loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo
    assert table.at["changed", "elpd"] == pytest.approx(elpd, abs=0.05)
    assert not {name for name in failed(loaded) if "residual" in name}
    page = mc.report(loaded, tmp_path / "report.html", progress=False).read_text("utf-8")
    assert "decade" in page

    # The checks read the stored draws, which alone know a changed model.
    loaded.idata["posterior_predictive"]["outcome"][:] **= 2
    assert "skewness of residuals" in failed(loaded)
    with pytest.raises(mc.InputError, match="Deterministic"):
        mc.effects(loaded)
