from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats import summary as arviz_summary

import matechoice as mc
from matechoice.inference.couples.study import classifier
from matechoice.inference.couples.study.draws import central, uncertain_rules
from matechoice.inference.couples.study.neighbours import Reference, fit_p, normal_scores
from matechoice.models.couples import named_rules

from .conftest import SMALL

pytestmark = pytest.mark.xdist_group("rules_comparison")

QUICK = {"simulations": 200, "seed": 1, "cores": 1, "progress": False}
READ = {"couple": "couple", "sex": "sex", "scale": (0, 10)}


def worst_first(female_values, male_values, allowed, rng, noisiness=0.0):
    values = -female_values + rng.normal(0, noisiness, female_values.shape)
    partners = np.full(len(values), -1)
    for woman, row in enumerate(values):
        partners[woman] = row.argmax()
        values[:, partners[woman]] = -np.inf
    return partners


@pytest.fixture(scope="module")
def poor_matches():
    return mc.simulate_couples(mc.Rule(worst_first), couples=60, market=mc.Market(**SMALL), seed=1)


@pytest.fixture(scope="module")
def inadequate(poor_matches):
    rules = {"<b>$5 or $6</b>": mc.RandomPairing(), "=stable": mc.GaleShapley()}
    return mc.compare_rules(poor_matches, rules, market=mc.Market.uncertain(**SMALL), **QUICK)


def test_the_true_rule_wins(comparison):
    table = comparison.summary()
    assert comparison.adequate and comparison.best == "resource_allocation"
    assert table["probability"].sum() == pytest.approx(1)
    assert table.loc["random", "probability"] < 0.01
    np.testing.assert_allclose(comparison.confusion.sum(axis="columns"), 1)
    assert comparison.confusion.loc["resource_allocation", "resource_allocation"] > 0.7
    assert 10 < comparison.bayes_factors.loc["resource_allocation", "random"] <= 601
    assert mc.check(comparison).ok


def test_the_default_priors_are_centred_on_the_paper_s_rules(comparison):
    assert {name: central(rule) for name, rule in uncertain_rules().items()} == named_rules()
    rules = {name: central(fit.model.rule) for name, fit in comparison.fits.items()}
    alone = mc.restore_couples(comparison.data, rules, seed=comparison.seed, progress=False)
    assert comparison.summary()["accuracy"].to_dict() == alone.summary()["accuracy"].to_dict()


def test_the_fit_finds_the_drift(comparison):
    fit = comparison.fits["resource_allocation"]
    drift = fit.summary(0.99).loc["drift"]
    assert fit.kind == "approximate" and np.isnan(drift["r_hat"])
    assert drift["lower"] < 0.15 < drift["upper"] < drift["lower"] + 0.3
    assert list(arviz_summary(fit.idata, kind="stats").index) == ["drift"]
    assert mc.check(fit).ok
    assert not mc.check(comparison.fits["random"]).ok


def test_a_prior_that_the_data_rule_out_has_no_verdict(comparison):
    table = comparison.sensitivity
    assert table.loc["drift above 0.4"].drop("share").isna().all()
    assert table.loc["drift below 0.2"].drop("share").sum() == pytest.approx(1)


def test_drift_after_random_pairing_gives_accuracy_but_no_probability():
    table = mc.simulate_couples("random", couples=120, market=mc.Market(**SMALL), seed=2).to_frame()
    ideals = table.filter(like="ideal_")
    partners = table.filter(like="self_").to_numpy()[np.arange(len(table)) ^ 1]
    drifted = mc.Couples.from_long(table.assign(**(ideals + 0.45 * (partners - ideals))), **READ)
    market, rules = mc.Market.uncertain(**SMALL, halo=0), ["random", "resource_allocation"]
    result = mc.compare_rules(drifted, rules, market=market, **QUICK | {"simulations": 400})
    assert result.summary().loc["resource_allocation", "accuracy"] > 0.5
    assert result.summary().loc["resource_allocation", "probability"] < 0.2
    assert result.fits["random"].notes["noise"] == "no narrower than its prior"


def test_when_no_rule_fits_there_is_no_winner(inadequate, tmp_path):
    assert not inadequate.adequate and inadequate.best is None
    assert inadequate.summary()["probability"].isna().all()
    assert inadequate.fits["=stable"].summary()["mean"].isna().all()
    assert not mc.check(inadequate).ok
    page = mc.report(inadequate, tmp_path / "r.html", progress=False).read_text(encoding="utf-8")
    assert "<h1>None of these pairing rules" in page and "What each rule misses" in page
    assert "<b>$5" not in page and "&lt;b&gt;$5 or $6" in page


def test_a_rule_of_one_s_own_competes_with_its_priors(poor_matches):
    own = mc.Rule(worst_first, noisiness=mc.Prior("Uniform", lower=0, upper=1))
    composed = mc.GaleShapley(integration="city_block", screen=mc.Encounters(10), noise=0.1)
    market, options = mc.Market(**SMALL), QUICK | {"simulations": 600}
    result = mc.compare_rules(poor_matches, [own, composed], market=market, **options)
    assert result.summary().loc["worst_first", "probability"] > 0.95
    fit = result.fits["worst_first"]
    assert fit.summary().loc["noisiness", "mean"] < 0.5 and not fit.notes
    assert result.fits["gale_shapley"].details["coverage"] == {}


def test_the_reference_couples_are_not_of_the_paper_s_world(shared):
    couples = mc.Couples.from_long(shared / "couples" / "synth_300.csv", **READ)
    rules = ["gale_shapley", "resource_allocation"]
    assert not mc.compare_rules(couples, rules, market=mc.Market.paper(), **QUICK).adequate


def test_one_rule_on_one_trait_with_nothing_uncertain(tmp_path):
    table = mc.simulate_survey(30, seed=1)[["couple", "sex", "ideal_humor", "self_humor"]]
    market = mc.Market(**SMALL)
    like = mc.Couples.from_long(table, **READ)
    couples = mc.simulate_couples("gale_shapley", like=like, market=market, seed=1)
    result = mc.compare_rules(couples, mc.GaleShapley(), market=market, **QUICK)
    assert result.summary()["probability"].item() == 1
    assert result.fits["gale_shapley"].summary().loc["size", "note"] == "fixed"
    loaded = mc.load(result.save(tmp_path / "one.nc"))
    assert "only rule" in mc.report(loaded, tmp_path / "r.html").read_text(encoding="utf-8")


def test_results_are_saved_plotted_and_reported(comparison, tmp_path, capfd):
    loaded = mc.load(comparison.save(tmp_path / "rules.nc"))
    assert repr(loaded) == repr(comparison)
    pd.testing.assert_frame_equal(loaded.sensitivity, comparison.sensitivity)
    fit = mc.load(comparison.fits["resource_allocation"].save(tmp_path / "fit.nc"))
    assert repr(fit) == repr(loaded.fits["resource_allocation"])
    assert mc.plot(fit).axes[0].get_xlabel() == "drift"
    page = mc.report(loaded, tmp_path / "r.html", progress=False).read_text(encoding="utf-8")
    for text in ("resource allocation (", "rank by best", "How the verdict moves", "coverage"):
        assert text in page
    page = mc.report(fit, tmp_path / "f.html", progress=False).read_text(encoding="utf-8")
    assert "ResourceAllocation could have made your couples" in page
    assert capfd.readouterr() == ("", "")


def test_every_check_can_fire(comparison):
    def failed(result, **changes):
        return [check.name for check in mc.check(replace(result, **changes)).failed]

    table = comparison.table
    assert failed(comparison, calibration_error=0.2) == ["calibration error"]
    assert "classifier" in failed(comparison, familiarity=0.0)[0]
    assert failed(comparison, table=table.assign(mc_error=0.3)) == ["largest Monte Carlo error"]
    assert "most probable" in failed(comparison, table=table.assign(fit_p=[1, 0, 0, 0]))[0]
    fit = comparison.fits["resource_allocation"]
    assert "coverage" in failed(fit, details={**fit.details, "coverage": {"drift": 0.6}})[0]


def test_fit_p_is_uniform_for_studies_like_the_simulations():
    rng = np.random.default_rng(0)
    simulated, fresh = np.exp(rng.normal(size=(2, 2000, 3)))
    found = fit_p(simulated, np.arange(2000) // 10, fresh)
    assert (found < 0.1).mean() == pytest.approx(0.1, abs=0.035)
    assert fit_p(simulated, np.arange(2000) // 10, np.full((1, 3), -5.0)) < 0.02


def test_the_posterior_matches_one_that_is_known():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(20_000, 1))
    estimates = (truth + rng.normal(size=truth.shape)) / 2
    reference = Reference(truth, normal_scores(truth), estimates, np.arange(20_000))
    draws = reference.values(reference.posterior_scores(np.array([0.5])))
    assert (draws.mean(), draws.std()) == pytest.approx((0.5, 0.5**0.5), abs=0.07)
    assert reference.coverage() == pytest.approx(0.9, abs=0.05)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    log_odds = rng.normal([[2], [-2]], 2, (2, 5000))  # Of two normals, two SDs apart.
    evidence = np.stack([3 * log_odds, 0 * log_odds], axis=-1)[..., None] * [1, 0]
    assert classifier._calibrated(evidence)[0] == pytest.approx(1 / 3, rel=0.1)
    honest, bold = (1 / (1 + np.exp(-np.stack([x, -x], -1))) for x in (log_odds, 3 * log_odds))
    assert classifier.calibration_error(honest) < 0.02 < 0.08 < classifier.calibration_error(bold)


def test_ctrl_c_during_training_is_not_swallowed(made_by_allocation, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("sklearn.neural_network.MLPClassifier._backprop", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mc.compare_rules(made_by_allocation, ["random"] * 2, market=mc.Market(**SMALL), **QUICK)


def test_planning_shows_that_more_couples_tell_more():
    rules, market = ["random", "kalick_hamilton"], mc.Market(**SMALL)
    plan = mc.plan_study(rules=rules, couples=[20, 150], market=market, **QUICK)
    assert list(plan.columns) == [*rules, "all rules"]
    assert plan.loc[20, "all rules"] + 0.1 < plan.loc[150, "all rules"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"simulations": 10}, "at least 200"),
        ({"simulations": 10**9}, "the limit is"),
        ({"rules": ["random"] * 21}, "the limit is 20"),
        ({"rules": []}, "rules is empty"),
        ({"market": mc.Market(drift=mc.Prior("Uniform", lower=0, upper=2))}, "drawn from a prior"),
        ({"rules": [mc.AspirationThreshold(rate=mc.Prior("Uniform", lower=0, upper=2))]}, "rate"),
    ],
)
def test_bad_options_are_named(made_by_allocation, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.compare_rules(made_by_allocation, **QUICK | {"rules": ["random"]} | options)


def test_bad_samples_and_plans_are_named():
    with pytest.raises(mc.InputError, match="at least 20"):
        mc.compare_rules(mc.Couples.from_long(mc.simulate_survey(10, seed=1), **READ))
    wide = {f"{kind}_{k}": 5 for kind in ("ideal", "self") for k in range(200)}
    table = mc.simulate_survey(20, seed=1).join(pd.DataFrame(wide, range(40)))
    with pytest.raises(mc.InputError, match="212 traits to simulate"):
        mc.compare_rules(mc.Couples.from_long(table, **READ))
    with pytest.raises(mc.InputError, match="couples must be Couples"):
        mc.compare_rules(None)
    with pytest.raises(mc.InputError, match="at least two"):
        mc.plan_study(rules=["random"])
    with pytest.raises(mc.InputError, match="at least 20"):
        mc.plan_study(couples=[5])
