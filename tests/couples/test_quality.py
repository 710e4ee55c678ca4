import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import matechoice as mc
from matechoice.inference.quality.columns import prepared_of
from matechoice.inference.quality.prediction import log_likelihood, parameters

from .surveys import OPTIONS, read, restore, survey, wide

pytestmark = pytest.mark.xdist_group("couples")

RUN = {"seed": 1, "cores": 1, "progress": False}


def sample(formula, frame, **options):
    return mc.sample(mc.RelationshipQuality(formula, **options), read(frame), **RUN)


def failed(fit):
    return {check.name.removesuffix(" (p)") for check in mc.check(fit).failed}


@pytest.fixture(scope="module")
def frame():
    """Being restored by resource allocation adds 0.8 to `happy`, and nothing to `calm`."""
    frame = survey(300, traits=6, fit=1.3, singles=(3, 2))
    restored = restore(read(frame), "resource_allocation").restored["resource_allocation"]
    rng = np.random.default_rng(1)
    frame["truth"] = frame["couple"].map(restored).astype(float)
    frame["years"], frame["calm"] = rng.uniform(0, 30, len(frame)), rng.normal(size=len(frame))
    frame["happy"] += 20 + 0.8 * frame["truth"] - 0.03 * frame["years"]
    frame.loc[[0, 3, 4, 5], "happy"] = frame.loc[8, "years"] = np.nan
    return frame


@pytest.fixture(scope="module")
def fit(frame):
    return sample("happy ~ restored + years + sex", frame)


@pytest.fixture(scope="module")
def comparison(frame):
    rules = ["random", "gale_shapley", "resource_allocation"]
    return mc.compare_quality(read(frame), ["happy", "calm"], rules, controls="years", **RUN)


def test_a_planted_effect_is_recovered(frame, fit):
    table, sd = fit.summary(), frame["happy"][:600].std()
    planted = {"restored": 0.8, "years": -0.03, "sex[male]": 0, "couple_sd": 0.7, "residual_sd": 1}
    for name, value in planted.items():
        assert abs(table.at[name, "mean"] - value / sd) < 3.5 * table.at[name, "sd"]
    assert table.at["restored", "lower"] > 0 and not failed(fit)


def test_everyone_who_is_left_out_is_counted(fit):
    reasons = fit.dropped.groupby("reason")["row"].agg(list).to_dict()
    assert reasons == {
        "no happy": [0, 3, 4, 5],
        "a predictor is missing": [8],
        "single, so in no relationship": list(range(600, 605)),
    }


def test_the_posterior_agrees_with_a_frequentist_mixed_model(shared):
    frame = pd.read_csv(shared / "couples" / "synth_300.csv")
    found = sample("satisfaction ~ restored + fulfilment", frame)
    table = prepared_of(found).frame.assign(y=lambda f: stats.zscore(f["satisfaction"], ddof=1))
    mixed = smf.mixedlm("y ~ restored + fulfilment", table, groups=table["couple"]).fit()
    summary = found.summary()
    for name in ("restored", "fulfilment"):
        # The Monte Carlo error of a mean is 0.02 SD, and that of an SD is 2%.
        assert summary.at[name, "mean"] == pytest.approx(
            mixed.params[name], abs=0.1 * mixed.bse[name]
        )
        assert summary.at[name, "sd"] == pytest.approx(mixed.bse[name], rel=0.07)
    assert summary.at["residual_sd", "mean"] == pytest.approx(np.sqrt(mixed.scale), rel=0.01)


def dense_log_likelihood(rows, draw):
    means = rows.matrix @ draw[:-2]
    return [
        stats.multivariate_normal.logpdf(
            rows.outcome[at], means[at], draw[-2] ** 2 + draw[-1] ** 2 * np.eye(at.sum())
        )
        for at in rows.couples == np.unique(rows.couples)[:, None]
    ]


def test_each_couples_likelihood_is_a_bivariate_normal(fit):
    pointwise = log_likelihood(fit, fit.data)
    found = np.hstack([pointwise.block(slice(0, 100)), pointwise.block(slice(100, 299))])
    expected = dense_log_likelihood(prepared_of(fit).rows, parameters(fit)[7])
    np.testing.assert_allclose(found[7], expected)
    assert "c2" not in pointwise.units


def test_a_bounded_prior_and_the_outcomes_own_units(frame):
    priors = {"restored": mc.Prior("Uniform", lower=0, upper=0.5)}
    priors["couple_sd"] = mc.Prior("Exponential", lam=1)
    found = sample("happy ~ restored + I(years / 10)", frame, standardize=False, priors=priors)
    table = found.summary()
    assert 0.4 < table.at["restored", "mean"] < table.at["restored", "upper"] < 0.5
    assert table.at["couple_sd", "mean"] == pytest.approx(0.7, abs=0.2)
    assert table.at["intercept", "mean"] == pytest.approx(20.2, abs=0.5)
    assert table.at["I(years ÷ 10)", "mean"] == pytest.approx(-0.3, abs=0.2)


def test_the_order_of_rows_changes_nothing(frame, fit):
    shuffled = sample(fit.model.formula, frame.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.summary(), fit.summary())


def test_a_row_per_couple_gives_the_same_fit(frame, fit):
    couples = mc.Couples.from_wide(wide(frame.head(600)), scale=(0, 10))
    expected = sample(fit.model.formula, frame.head(600))
    found = mc.sample(fit.model, couples, **RUN)
    pd.testing.assert_frame_equal(found.summary(), expected.summary())
    np.testing.assert_allclose(found.predict(), expected.predict())


def test_predictions_are_in_the_outcomes_units_for_old_and_new_people(frame, fit):
    found = fit.predict()
    assert found.index.tolist() == list(range(101, 701)) and found.loc[109].isna().all()
    expected = 20 + 0.8 * frame["truth"][:600] - 0.03 * frame["years"][:600]
    assert np.nanmax(np.abs(found["mean"].to_numpy() - expected)) < 0.5
    new = read(frame.iloc[100:300].drop(columns="happy"))
    assert fit.predict(new).eval("lower < mean < upper").all()
    assert len(mc.score(fit, read(frame.iloc[100:300]))) == 100


def test_rules_are_compared_as_predictors(frame, comparison):
    table = comparison.summary().loc["happy"]
    assert table.index.tolist() == ["resource_allocation", "gale_shapley", "no rule", "random"]
    assert np.isnan(table.at["random", "effect"]) and "no couple" in table.at["random", "note"]
    fits = {rule: sample("happy ~ restored", frame, rule=rule) for rule in table.index[:2]}
    expected = mc.compare(fits)
    np.testing.assert_allclose(
        table[["elpd_diff", "diff_se"]][:2], expected[["elpd_diff", "diff_se"]]
    )
    assert table["effect"].iloc[0] == pytest.approx(
        fits[table.index[0]].summary().at["restored", "mean"]
    )
    assert comparison.controlled.at[("happy", "years"), "lower"] > 0
    assert comparison.rule == table["restored"].idxmax() and mc.check(comparison).ok


def test_the_report_says_when_a_control_explains_the_effect(frame, tmp_path):
    rng = np.random.default_rng(0)
    confounded = frame.assign(wealth=frame["truth"] + rng.normal(0, 0.3, len(frame)))
    confounded["glad"] = 3 * confounded["wealth"] + rng.normal(size=len(frame))
    found = mc.compare_quality(
        read(confounded), "glad", "resource_allocation", controls="wealth", **RUN
    )
    page = mc.report(found, tmp_path / "a.html").read_text("utf-8")
    assert "higher in glad, though a control may explain that" in page


def test_with_one_partner_a_couple_the_two_sds_are_not_identified(frame):
    found = sample(
        "happy ~ restored", frame.assign(happy=frame["happy"].where(frame["sex"] == "F"))
    )
    table = found.summary()
    assert table.loc[["couple_sd", "residual_sd"], "mean"].isna().all()
    assert table.at["restored", "lower"] > 0 and not failed(found)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("skewness of residuals", lambda f: np.exp(f["calm"] / 2)),
        ("largest residual", lambda f: f["calm"].where(f.index != 50, 9)),
        (
            "correlation of partners' residuals",
            lambda f: (
                f["calm"]
                + np.repeat(f["years"][::2] - 15, 2)[: len(f)].to_numpy() / 9 * (-1) ** f.index
            ),
        ),
        ("curvature in the predictions", lambda f: f["calm"] + (f["years"] / 10) ** 2),
        (
            "change in spread with the predictions",
            lambda f: f["years"] / 5 + f["calm"] * (1 + f["years"] / 15),
        ),
    ],
)
def test_each_check_fires(frame, name, outcome):
    assert name in failed(sample("y ~ years", frame.assign(y=outcome)))


def test_priors_that_cannot_give_the_data_fail_their_check(frame):
    couples = read(frame)
    assert not failed(mc.sample_prior(mc.RelationshipQuality("happy ~ restored"), couples, seed=1))
    priors = dict.fromkeys(["couple_sd", "residual_sd"], mc.Prior("HalfNormal", sigma=0.01))
    priors["intercept"] = mc.Prior("Normal", mu=0, sigma=1)
    model = mc.RelationshipQuality("happy ~ 1", standardize=False, priors=priors)
    assert failed(mc.sample_prior(model, couples, seed=1)) == {"mean outcome", "SD of the outcome"}


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("~ restored", {}, "needs an outcome"),
        ("hapy ~ restored", {}, "Did you mean 'happy'"),
        ("happy ~ fulfillment", {}, "Did you mean 'fulfilment'"),
        ("happy ~ happy", {}, "both sides"),
        ("sex ~ restored", {}, "not a number"),
        ("happy ~ restored", {"rule": mc.RandomPairing()}, "restores no couple"),
        ("happy ~ restored", {"rule": mc.GaleShapley}, "parentheses"),
        ("happy ~ mate_value + partner_mate_value + partner_self_gap", {}, "collinear"),
        ("happy ~ spline(years)", {}, "no splines"),
        ("happy ~ partner_percentile", {}, "Rename yours"),
        ("truth ~ years", {}, "keep it for one partner"),
        ("draw ~ years", {}, "follows exactly"),
        ("same ~ years", {}, "nothing to explain"),
        ("few ~ years", {}, "too few"),
        ("happy ~ years", {"priors": {"year": mc.Prior("Normal", mu=0, sigma=1)}}, "mean 'years'"),
        (
            "happy ~ 1",
            {"priors": {"couple_sd": mc.Prior("Uniform", lower=-1, upper=1)}},
            "negative",
        ),
    ],
)
def test_a_bad_model_is_named(frame, formula, options, message):
    extra = {"draw": 2 * frame["years"], "same": 1, "few": frame["calm"].head(4)}
    with pytest.raises(mc.InputError, match=message):
        sample(formula, frame.assign(partner_percentile=1, **extra), **options)


def test_a_comparison_is_limited_and_needs_a_rule_that_restores(frame):
    couples = mc.Couples.from_long(frame, **OPTIONS)
    with pytest.raises(mc.InputError, match="models to fit"):
        mc.compare_quality(couples, [f"y{k}" for k in range(100)])
    with pytest.raises(mc.InputError, match="no couple or every couple"):
        mc.compare_quality(couples, "happy", "random")


def test_results_are_saved_loaded_and_reported(frame, fit, comparison, tmp_path):
    prior = mc.sample_prior(fit.model, fit.data, draws=200, seed=1)
    loaded = {}
    for name, result in {"fit": fit, "prior": prior, "comparison": comparison}.items():
        loaded[name] = mc.load(result.save(tmp_path / f"{name}.nc"))
        assert repr(loaded[name]) == repr(result)
    pd.testing.assert_frame_equal(loaded["fit"].predict(), fit.predict())
    page = mc.report(loaded, tmp_path / "a.html", progress=False).read_text("utf-8")
    assert "resource allocation are higher in happy, given years and sex" in page
    assert page.count("<img") == 8 and "c299" not in page.split("<img")[0]


def test_couples_who_rated_other_traits_are_refused(frame):
    fit = sample("happy ~ fulfilment", frame)
    assert fit.summary().at["fulfilment", "note"] == "in SDs of the outcome"
    with pytest.raises(mc.InputError, match="the same traits"):
        fit.predict(read(frame.drop(columns="ideal_t1")))
