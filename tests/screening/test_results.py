import json

import numpy as np
import pandas as pd
import pytest
import xarray
from scipy.special import expit

import matechoice as mc
from matechoice import InputError, Screening
from matechoice.cli.app import main
from matechoice.diagnostics.studies import assess
from matechoice.inference.encoding import Decoder, Encoder
from matechoice.inference.screening import SCREEN_TYPES, profiler, single_stage_rivals
from matechoice.inference.screening.shapes import KINDS, classify
from matechoice.inference.screening.values import problem_of, thetas
from matechoice.simulators.screening import site_model, site_rules

from .conftest import MODEL, RULES
from .plain import QUIET, SHORT, chooser_scores, options, read, simulate

PICKY = Screening("yes ~ x", chooser_intercepts=True)
PICKY_RULES = {"yes.intercept": -3, "yes.x": 0.5, "yes.chooser_sd": 1.5}


@pytest.fixture(scope="module")
def picky():
    return mc.mle(PICKY, simulate(PICKY, PICKY_RULES), **QUIET)


def test_the_truth_comes_back(fit, estimate):
    truth = {
        f"{name}[{k + 1}]": np.resize(value, 2)[k] for name, value in RULES.items() for k in (0, 1)
    }
    for table in (fit.summary()[["mean", "sd"]], estimate.summary()[["estimate", "se"]]):
        centre, error = (column for _, column in table.items())
        assert (abs(centre - pd.Series(truth)) / error).max() < 4
        assert np.isnan(centre["browse.x.knot1[2]"]) and error["browse.x.knot1[1]"] < 0.3
    own = fit.data.frame.groupby("id", observed=True)["true_class"].first()
    assert (mc.membership(fit).idxmax(axis=1).to_numpy() == own.to_numpy()).all()
    profiles = mc.class_profiles(fit, ["true_class", "kind"])
    np.testing.assert_allclose(profiles["true_class"], [1, 2], atol=0.01)
    np.testing.assert_allclose(profiles.filter(like="kind").sum(axis=1), 1)


def test_deal_breakers_are_found_and_bounded(fit, estimate):
    table = mc.deal_breakers(fit).set_index(["latent_class", "attribute"])
    assert set(table.index[table["probability"] > 0.5]) == {(1, "x"), (2, "kind[c]")}
    assert table.loc[(1, "x"), ["kind", "accept_from", "accept_to"]].tolist() == [
        "deal breaker",
        4,
        10,
    ]
    with pytest.raises(InputError, match="use sample"):
        mc.deal_breakers(estimate)


@pytest.mark.parametrize(
    ("heights", "kind"),
    [
        ([0, 5, 10, 15], "linear"),
        ([0, 1.5, 1.5, 0], "nonlinear"),
        ([-5, 0, 0, -5], "deal breaker"),
        ([-5, 0, 0, 0], "deal breaker"),
        ([0, 0, 0, 5], "deal maker"),
    ],
)
def test_the_papers_four_shapes_get_their_names(heights, kind):
    grid, rng = np.linspace(0, 3, 51), np.random.default_rng(0)
    curves = np.array([np.interp(grid, range(4), rng.normal(heights, 0.05)) for _ in range(50)])
    assert {KINDS[n] for n in classify(curves, np.ones(51))} == {kind}


def test_a_steep_line_is_no_screen():
    log = simulate(Screening("yes ~ w"), {"yes.intercept": -2, "yes.w": 4})
    table = mc.deal_breakers(mc.sample(Screening("yes ~ spline(w)"), log, **SHORT))
    assert table["probability"].item() < 0.1 < 10 < table["strength"].item()


def test_an_estimate_gives_no_band_around_a_knot_that_is_not_located():
    log = simulate(Screening("yes ~ w"), {"yes.intercept": -1, "yes.w": 1})
    free = mc.mle(Screening("yes ~ spline(w)"), log, **QUIET)
    assert any("knot" in name for name in free.unidentified)
    assert mc.curves(free)[["lower", "upper"]].isna().all(axis=None)
    assert mc.curves(free)["effect"].notna().all()
    assert mc.plot(free).axes
    assert mc.conclude(free, **QUIET).claims["subject"].tolist() == ["yes.w"]
    fixed = mc.mle(Screening("yes ~ spline(w, at=[0.5])"), log, **QUIET)
    assert mc.curves(fixed).notna().all(axis=None)


def test_the_curves_of_a_fit_and_an_estimate_agree(fit, estimate):
    bayes, wald = (mc.curves(result).query("attribute == 'w'") for result in (fit, estimate))
    np.testing.assert_allclose(
        bayes[["effect", "lower", "upper"]], wald[["effect", "lower", "upper"]], atol=0.08
    )
    first = wald.query("latent_class == 1")
    np.testing.assert_allclose(
        first["effect"], first["value"] * estimate.estimates["write.w[1]"], atol=1e-9
    )


def test_scores_of_new_choosers_are_the_plain_likelihood(estimate):
    new, problem = simulate(MODEL, RULES, choosers=7, seed=5), problem_of(estimate)
    expected = chooser_scores(problem, new, thetas(problem, estimate.details["values"])[0])
    np.testing.assert_allclose(mc.score(estimate, new), expected)
    assert mc.score(estimate, estimate.data).sum() == pytest.approx(estimate.log_likelihood)


def test_prediction_uses_a_known_choosers_class_and_a_new_ones_shares(estimate, fit):
    value = estimate.estimates
    browse = expit(
        [value[f"browse.intercept[{k}]"] + value[f"browse.x.slope1[{k}]"] for k in (1, 2)]
    )
    write, shares = (
        expit(value.filter(like="write.intercept").to_numpy()),
        value.filter(like="share").to_numpy(),
    )
    rows = pd.DataFrame({"id": ["0", "new", "new"], "x": 1, "kind": "a", "w": [0, 0, np.nan]})
    predicted = estimate.predict(rows)
    for row, weights in enumerate([mc.membership(estimate).loc[0].to_numpy(), shares]):
        reach = weights * browse
        np.testing.assert_allclose(
            predicted.iloc[row], [reach.sum(), reach @ write / reach.sum()], rtol=1e-6
        )
    assert predicted.iloc[2].isna().tolist() == [False, True]
    assert fit.predict()["browse"].mean() == pytest.approx(
        fit.data.frame["browse"].mean(), abs=0.005
    )


def test_prediction_follows_a_choosers_pickiness(picky):
    frame, (a, b, sd) = picky.data.frame, picky.estimates
    rates = frame.assign(p=picky.predict()["yes"]).groupby("id", observed=True)[["p", "yes"]].mean()
    assert rates.corr().iloc[0, 1] > 0.98
    expected = expit(a + 2 * b + sd * np.random.default_rng(0).normal(size=10**6)).mean()
    assert picky.predict(pd.DataFrame({"x": [2]}))["yes"].item() == pytest.approx(
        expected, abs=1e-3
    )


def test_profiles_agree_with_wald_on_ample_data(estimate, picky):
    for result, name in [
        (estimate, "write.w[2]"),
        (estimate, "write.intercept[1]"),
        (picky, "yes.intercept"),
    ]:
        profile, wald = (result.interval(name, interval=kind) for kind in ("profile", "wald"))
        np.testing.assert_allclose(profile, wald, atol=0.15 * result.se[name])


@pytest.mark.parametrize("seed", range(3))
def test_a_slopes_profile_lets_the_knot_cross_values(seed):
    truth = {"yes.intercept": -4, "yes.x.slope1": 0.9, "yes.x.slope2": 0, "yes.x.knot1": 5.4}
    log = simulate(Screening("yes ~ spline(x, knots=1)"), truth, seed=seed)
    free, *fixed = (
        profiler(mc.mle(Screening(f"yes ~ spline(x, {knot})"), log, **QUIET), "yes.x.slope1")
        for knot in ("knots=1", "at=3.5", "at=4.5", "at=5.5", "at=6.5")
    )
    for slope in np.linspace(0.6, 1.5, 7):
        best = max(rival.log_likelihood_at(slope) for rival in fixed)
        assert free.log_likelihood_at(slope) > best - 1e-3


def test_likelihood_ratios_are_given_only_where_they_hold(picky, estimate, log):
    plain, curved, other = (
        mc.mle(Screening(f"yes ~ {terms}"), picky.data) for terms in ("x", "poly(x, 3)", "w + z")
    )
    assert mc.likelihood_ratio(plain, picky).null_distribution == {0: 0.5, 1: 0.5}
    assert mc.likelihood_ratio(plain, curved).null_distribution == {2: 1}
    with pytest.raises(InputError, match="must contain"):
        mc.likelihood_ratio(plain, other)
    with pytest.raises(InputError, match="no χ²"):
        mc.likelihood_ratio(mc.mle(MODEL.changed(classes=1), log), estimate)


def test_class_predictors_are_recovered():
    model = Screening("yes ~ x", classes=2, class_predictors="age")
    truth = {
        "class.intercept": [0, -7],
        "class.age": [0, 0.2],
        "yes.intercept": [-3, 3],
        "yes.x": [0.5, -0.5],
    }
    log = simulate(model, truth, choosers=400, each=12)
    for result in (mc.mle(model, log, **QUIET), mc.sample(model, log, **SHORT)):
        centre, error = result.summary().loc["class.age[2]"].iloc[:2]
        assert abs(centre - 0.2) < 3 * error < 0.15


def test_choosers_who_differ_only_in_pickiness_are_one_class(picky):
    models = [
        PICKY.changed(classes=k, chooser_intercepts=own) for k in (1, 2) for own in (False, True)
    ]
    table = mc.compare({repr(model): mc.mle(model, picky.data, **QUIET) for model in models})
    assert table.index[0] == repr(PICKY)


def test_cross_validation_prefers_the_true_classes(fit, log):
    table = mc.compare(
        {"one": mc.sample(MODEL.changed(classes=1), log, **SHORT), "two": fit}, **QUIET
    )
    assert table.index[0] == "two" and table["reliable"].all()
    assert table.loc["one", "elpd_diff"] < -4 * table.loc["one", "diff_se"]


def test_table_one_picks_splines_and_the_true_classes(log):
    table = mc.compare_screenings(MODEL, log, classes=[1, 2], **QUIET)
    assert table.index[0] == ("spline", 2) and len(table) == 8
    assert table["elpd_diff"].iloc[0] >= -2 * table["diff_se"].iloc[0]
    assert table.loc[("spline", 2), "n_parameters"] == 17


def test_the_conventional_rival_fits_each_stage_alone(log):
    rivals = single_stage_rivals(MODEL, log, progress=False)
    assert rivals["browse"].model.stages == ("browse ~ poly(x, 3) + kind",)
    assert rivals["write"].n_observations == log.frame["browse"].sum()


def test_the_simulated_site_follows_its_stated_rules():
    site = mc.simulate_site(60, 40_000, 1, seed=3)
    estimate = mc.mle(site_model(1), site, **QUIET)
    truth = pd.Series({name: value[0] for name, value in site_rules(1, 3)[0].items()})
    assert (abs(estimate.estimates - truth) / estimate.se).filter(like="[").max() < 4
    assert estimate.estimates["browse.age_gap.knot2"] == pytest.approx(
        truth["browse.age_gap.knot2"], abs=0.02
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"write.ww": 1}, "Did you mean 'write.w'"),
        ({"write.w": [1, 2, 3]}, "list of 2 numbers"),
        ({"share": [0.5, 0.6]}, "sum to 1"),
        ({"write.w": None}, "needs a value for 'write.w'"),
    ],
)
def test_bad_parameters_name_their_cause(change, message):
    with pytest.raises(InputError, match=message):
        simulate(
            MODEL, {name: value for name, value in (RULES | change).items() if value is not None}
        )


def test_a_fit_simulates_choices_like_its_own(fit):
    again = mc.simulate_choices(fit, read(options(2000, 5)), seed=1).frame
    assert (again["write"] <= again["browse"]).all()
    assert again["browse"].mean() == pytest.approx(fit.data.frame["browse"].mean(), abs=0.03)


def test_a_fit_screens_people_as_it_predicts_and_can_be_saved(fit):
    screen = fit.screen({"x": "target.looks", "w": "target.wit - judge.wit"})
    assert screen.columns["kind"] == "target.kind"
    types = {cls.__name__: cls for cls in SCREEN_TYPES}
    encoder = Encoder(types)
    node = encoder.encode(screen)
    screen = Decoder(types, {"arrays": xarray.Dataset(encoder.arrays)}).decode(node)
    targets = pd.DataFrame({"looks": [1, 9], "wit": 2.0, "kind": ["a", "c"]})
    rng, judges = np.random.default_rng(0), pd.DataFrame({"wit": np.ones(200)})
    passed = np.mean([screen.passes(judges, targets, rng) for _ in range(25)], axis=(0, 1))
    expected = fit.predict(targets.assign(x=targets["looks"], w=1.0)).prod(axis=1)
    np.testing.assert_allclose(passed, expected, atol=0.035)
    with pytest.raises(InputError, match=r"judge\.<column>"):
        fit.screen({"x": "looks"})


def test_each_kind_of_result_is_saved_and_reported(fit, estimate, log, tmp_path):
    prior = mc.sample_prior(MODEL, log, draws=50, seed=1, **QUIET)
    for result, words in [
        (fit, "as a deal breaker"),
        (estimate, "2 kinds of chooser"),
        (prior, "priors expect"),
    ]:
        loaded = mc.load(result.save(tmp_path / "result.nc"))
        pd.testing.assert_frame_equal(mc.curves(loaded), mc.curves(result))
        assert loaded.model == result.model and loaded.rows == result.rows
        assert words in mc.report(loaded, tmp_path / "report.html", progress=False).read_text()


@pytest.mark.parametrize("terms", ["1", "z + kind", "z:kind + z"])
def test_a_model_with_no_curve_is_reported(picky, tmp_path, terms):
    model = Screening(f"yes ~ {terms}")
    results = {"fit": mc.sample(model, picky.data, **SHORT | {"draws": 20, "tune": 20})}
    page = mc.report(results, tmp_path / "report.html", progress=False).read_text()
    assert "1,600 choices by 80 choosers" in page and mc.curves(results["fit"]).empty


def test_the_headline_disowns_a_beaten_model(picky):
    plain = PICKY.changed(chooser_intercepts=False)
    fit = mc.sample(plain, picky.data, **SHORT | {"draws": 20, "tune": 20})
    [(_, answer)] = assess({"fit": fit, "plain": mc.mle(plain, picky.data), "picky": picky}, False)
    assert answer.headline == "Do not rely on this model: “picky” fits clearly better."


def test_splines_are_not_disowned_for_losing_to_their_own_straight_lines(picky):
    curved = mc.mle(PICKY.changed(stages=["yes ~ spline(x)"]), picky.data, **QUIET)
    fit = mc.sample(curved.model, picky.data, **SHORT | {"draws": 20, "tune": 20})
    [(_, answer)] = assess({"fit": fit, "curved": curved, "straight": picky}, False)
    assert "associated with x" in answer.headline and "Straight lines describe" in repr(answer)


def test_the_command_is_not_misled_by_pickiness(picky, tmp_path, capsys):
    picky.data.frame.to_csv(tmp_path / "log.csv", index=False)
    command = [
        "screening",
        str(tmp_path / "log.csv"),
        "--chooser",
        "id",
        "--stage",
        "yes ~ x",
        "--json",
    ]
    with pytest.raises(SystemExit, match="0"):
        main([*command, "--draws", "200", "--seed", "1", "--report", str(tmp_path / "r.html")])
    [study] = json.loads(capsys.readouterr().out)["studies"]
    assert study["lead"] == "posterior of 1 class, chooser intercepts"
    assert "3 classes" in [row["model"] for row in study["comparison"]]
    with pytest.raises(SystemExit, match="2"):
        main([*command, "--stage", "write ~ x", "--report", str(tmp_path / "r.html")])
    assert "no column 'write'" in capsys.readouterr().err
