"""A built model in PyMC's and ArviZ's own hands, and back."""

import numpy as np
import pytest
from scipy import stats

import matechoice as mc

from .studies import GROUPED_TRAITS, HIDDEN, PLAIN, TRIALS, sample

pytestmark = pytest.mark.xdist_group("built")
QUIET = {"progressbar": False}


def test_a_changed_model_goes_through_pymc_and_arviz_and_back(tmp_path):
    import arviz as az
    import pymc as pm

    # Half of the pairs were measured late, and read 3 units larger: a false preference.
    rng = np.random.default_rng(1)
    late = np.arange(120) % 2
    data = mc.MatedPairs.from_arrays(*(rng.normal(10, 1, (2, 120)) + 3 * late))
    plain = mc.Matching(alpha=0)
    with mc.build(plain, data) as built:
        change = pm.Normal("late", 0, 5) * np.outer(late, [1, 1])
    model = pm.do(built, {"shift": change})
    idata = pm.sample(500, tune=500, chains=2, cores=1, model=model, random_seed=1, **QUIET)
    pm.sample_posterior_predictive(idata, model, extend_inferencedata=True, random_seed=1, **QUIET)
    pm.compute_log_likelihood(idata, model=model, **QUIET)
    others = {name: sample(m, data) for name, m in [("random", plain), ("matching", mc.Matching())]}
    ranks = az.compare({"late": idata} | {k: _for_arviz(f) for k, f in others.items()})
    assert ranks.index[0] == "late"
    (az.plot_ppc_dist if hasattr(az, "plot_ppc_dist") else az.plot_ppc)(idata)

    fit = mc.Fit.from_pymc(model, idata, like=(plain, data))
    row = fit.summary().loc["late"]
    assert row["mean"] == pytest.approx(3, abs=4 * row["sd"])
    ours, theirs = fit.idata["log_likelihood"]["observed"], idata["log_likelihood"]["measured"]
    np.testing.assert_allclose(ours, theirs, atol=1e-8)
    loaded = mc.load(fit.save(tmp_path / "late.nc"))
    table, loo = mc.compare({"late": loaded} | others), az.loo(idata)
    assert table.index[0] == "late"
    assert table.elpd["late"] == pytest.approx(getattr(loo, "elpd", None) or loo.elpd_loo, abs=0.2)
    name = "correlation within pairs (p)"
    assert mc.check(loaded).summary().ok[name] and not mc.check(others["random"]).summary().ok[name]
    assert "<td>late</td>" in mc.report(loaded, tmp_path / "late.html").read_text()
    with pytest.raises(mc.InputError, match="does not hold its graph"):
        mc.score(loaded, PLAIN)
    with pytest.raises(mc.InputError, match="does not observe these data"):
        mc.Fit.from_pymc(model, idata, like=(plain, PLAIN))


def _for_arviz(fit):
    import arviz as az

    tree = fit.with_log_likelihood().idata
    return az.from_datatree(tree) if hasattr(az, "from_datatree") else tree


@pytest.mark.parametrize(
    ("model", "data"),
    [(mc.Matching(), PLAIN), (mc.Matching(), GROUPED_TRAITS), (mc.Matching(classes=2), HIDDEN)],
    ids=["plain", "groups and traits", "classes"],
)
def test_the_graph_draws_what_the_simulator_does(model, data):
    from matechoice.inference.matching.reported import parameters_of
    from matechoice.simulators.matching import draw_pairs

    fit = sample(model, data, draws=200, chains=2).with_predictive()
    drawn, observed = (fit.idata[x]["measured"] for x in ("posterior_predictive", "observed_data"))
    assert (drawn.isnull() == observed.isnull()).all()
    pairs = drawn.values.reshape(400, *observed.shape)[:, : data.sizes[0]]
    simulated = draw_pairs(parameters_of(fit), data.codes, np.random.default_rng(0))[0]
    for feature in (lambda x: x[..., 0], lambda x: (x[..., 0] - x[..., len(data.traits)]) ** 2):
        assert stats.ks_2samp(*(feature(x).mean(axis=1) for x in (pairs, simulated))).pvalue > 1e-3


def test_predicted_trials_mate_as_often_as_real_ones():
    fit = sample(mc.Matching(), TRIALS, draws=200, chains=2).with_predictive()
    rates = fit.idata["posterior_predictive"]["mated"].mean("unit").values
    assert rates.mean() == pytest.approx(TRIALS.mated.mean(), abs=rates.std() / 2)
