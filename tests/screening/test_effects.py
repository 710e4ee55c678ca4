"""Curves, verdicts and effects are about a column, whatever terms it is in."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import matechoice as mc
from matechoice import InputError, Screening
from matechoice.diagnostics.studies import assess
from matechoice.inference.screening import marginal

from .plain import QUIET, SHORT, read

BANDS = ["effect", "lower", "upper"]


def dates(rows=2400, seed=0):
    """Smoking steepens the liking for height, and is on average no drawback."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "id": np.arange(rows) // 30,
            "height": rng.normal(178, 7, rows).round(),
            "smokes": rng.binomial(1, 0.3, rows),
            "kind": rng.choice(["a", "b", "c"], rows),
            "age": rng.integers(20, 50, rows),
            "age_o": rng.integers(20, 50, rows),
        }
    )
    logit = (0.02 + 0.08 * table.smokes) * (table.height - 178) + 0.6 * (table.kind == "b")
    logit -= 0.5 * (table.age_o - table.age - 5).clip(0, 10)
    return table.assign(y=rng.binomial(1, expit(logit)))


def estimate_of(terms, table, **options):
    return mc.mle(Screening(f"y ~ {terms}"), read(table, **options), **QUIET)


def slow_effect(result, table, column, level, step=1e-2):
    """The difference between the predictions for two whole tables of new choosers."""
    table = table.drop(columns="id")
    if level:
        ends, width = (table[column].min(), level), 1
    elif table[column].nunique() == 2:
        ends, width = (0, 1), 1
    else:
        ends, width = (table[column] - step, table[column] + step), 2 * step
    before, after = (result.predict(table.assign(**{column: end})) for end in ends)
    return (after - before).mean() / width


@pytest.mark.parametrize(
    "terms",
    [
        "smokes * height + kind",
        "age + I(age**2) + log(height) * kind",
        "spline(I(age_o - age), at=[4.5, 14.5]) + poly(age, 2) + scale(height):smokes",
    ],
)
@pytest.mark.parametrize("some_rows", [4000, 300])
def test_effects_are_mean_differences_in_predictions(terms, some_rows, monkeypatch):
    monkeypatch.setattr(marginal, "SOME_ROWS", some_rows)
    table = dates()
    result = estimate_of(terms, table)
    found = mc.effects(result)
    assert list(found) == ["stage", "attribute", "level", *BANDS]
    assert set(found["attribute"]) == set(result.model.formulas[0].columns)
    for row in found.itertuples():
        expected = slow_effect(result, table, row.attribute, row.level)["y"]
        assert row.effect == pytest.approx(expected, rel=1e-4, abs=1e-7)


def test_effects_average_over_classes_and_pickiness(log):
    model = Screening(
        "browse ~ x + kind", "write ~ w", classes=2, class_predictors="age", chooser_intercepts=True
    )
    table = pd.DataFrame(log.frame).astype({"kind": str, "id": int})
    result = mc.mle(model, log.take(table["id"].to_numpy() < 40), **QUIET)
    # These choosers are equally picky, which would leave the average over intercepts untested.
    values = result.details["values"].assign(chooser_sd=lambda v: v["chooser_sd"] * 0 + [1.5, 0.8])
    result, table = replace(result, details=result.details | {"values": values}), table[:2000]
    for row in mc.effects(result).itertuples():
        reached = table if row.stage == "browse" else table[table["browse"] == 1]
        expected = slow_effect(result, reached, row.attribute, row.level)[row.stage]
        assert row.effect == pytest.approx(expected, rel=1e-4)


def test_an_estimates_intervals_are_those_of_the_delta_method():
    import statsmodels.formula.api as smf

    table = dates()
    theirs = smf.logit("y ~ height + age", table).fit(disp=0).get_margeff().summary_frame()
    ours = mc.effects(estimate_of("height + age", table))
    np.testing.assert_allclose(ours[BANDS], theirs.iloc[:, [0, 4, 5]], atol=1e-6)


def test_a_fit_and_an_estimate_agree_on_effects(fit, estimate):
    bayes, wald = mc.effects(fit), mc.effects(estimate)
    widths = bayes["upper"] - bayes["lower"]
    # A quantile of 400 independent draws has an error of 0.035 widths.
    gaps = (bayes[BANDS] - wald[BANDS]).abs().div(widths, axis=0)
    assert gaps.max(axis=None) < 0.15
    assert wald["lower"].isna().tolist() == [True, False, False, False]  # One knot is not located.


def test_counts_and_weights_give_the_effects_of_the_rows_that_they_stand_for():
    table = dates()[["smokes", "kind", "y"]]
    cells = table.groupby(["smokes", "kind"])["y"].agg(y="sum", n="size").reset_index()
    copies = table.value_counts().rename("n").reset_index()
    expected = mc.effects(estimate_of("smokes + kind", table, chooser=None))
    for short, option in ((cells, "trials"), (copies, "weights")):
        found = mc.effects(estimate_of("smokes + kind", short, chooser=None, **{option: "n"}))
        pd.testing.assert_frame_equal(found, expected, atol=1e-6)


def test_a_jump_counts_towards_a_columns_effect():
    table = dates()
    table["y"] = np.random.default_rng(1).binomial(1, np.where(table.age > 35, 0.2, 0.8))
    found = mc.effects(estimate_of("I(age > 35)", table))
    # A year more takes one option in 30 over the threshold.
    assert found["effect"].item() == pytest.approx(-0.6 / 30, rel=0.2)


def test_labels_that_a_formula_compares_are_levels():
    table = dates()
    found = mc.effects(estimate_of("I(kind == 'b')", table))
    rates = table.groupby(table.kind == "b")["y"].mean()
    assert found["level"].tolist() == ["b"]
    assert found["effect"].item() == pytest.approx(rates[True] - rates[False], abs=1e-6)


def test_other_families_are_refused():
    pairs = mc.MatedPairs.from_wide(dates(50), female_trait="age", male_trait="age_o")
    matching = replace(estimate_of("age", dates()), model=mc.Matching(), data=pairs)
    with pytest.raises(InputError, match="does not apply to Matching"):
        mc.effects(matching)


@pytest.mark.parametrize(
    ("terms", "names"),
    [
        ("age + I(age**2) + log(height)", ["age", "height"]),
        ("I(age_o - age) + I((age_o - age)**2)", ["age_o - age"]),
        ("spline(log(age_o / age), at=0) + age", ["log(age_o / age)", "age"]),
        ("age + age_o + I((age_o - age)**2)", ["age", "age_o"]),
        ("age + I(age * height)", ["age", "height"]),
    ],
)
def test_each_attribute_has_one_curve(terms, names):
    assert mc.curves(estimate_of(terms, dates()))["attribute"].unique().tolist() == names


@pytest.mark.parametrize(
    "terms",
    ["age + log(age)", "age * height * kind", "spline(I(age_o - age), at=[5, 15]) + age"],
)
def test_a_curve_is_the_mean_logit_with_the_column_set_in_every_row(terms):
    table = dates()
    result = estimate_of(terms, table)
    curve = mc.curves(result).query("attribute == 'age'").iloc[::7]
    chances = [result.predict(table.assign(age=value))["y"] for value in curve["value"]]
    logits = np.array([np.log(chance / (1 - chance)).mean() for chance in chances])
    np.testing.assert_allclose(np.diff(curve["effect"]), np.diff(logits), atol=1e-6)


def test_a_column_that_cannot_be_set_in_every_row_has_no_verdict(tmp_path):
    table = dates(600).assign(age_o=lambda t: t.age + t.age_o / 10)
    fit = mc.sample(Screening("y ~ log(age_o - age) + age"), read(table), **SHORT)
    kinds = mc.deal_breakers(fit).set_index("attribute")["kind"]
    assert kinds["age"] == "undefined" != kinds["log(age_o - age)"]
    assert mc.report(fit, tmp_path / "report.html", progress=False).exists()


def test_a_level_is_judged_at_the_real_values_of_what_it_interacts_with():
    table = dates()
    table.loc[table.kind == "c", "y"] *= np.arange(len(table))[table.kind == "c"] % 80 == 0
    fit = mc.sample(Screening("y ~ smokes * height + kind * age"), read(table), **SHORT)
    verdicts = mc.deal_breakers(fit).set_index("attribute")["probability"]
    assert verdicts["smokes[1]"] == 0 and verdicts["kind[c]"] > 0.95
    assert "treat kind[c] as a deal breaker" in assess(fit, False)[0][1].headline


@pytest.mark.parametrize(
    "terms",
    [
        "smokes * height * kind",
        "poly(height, 2) * smokes",
        "height + I(height**2) + spline(age_o, knots=1)",
    ],
)
def test_units_and_names_change_only_labels_and_scales(terms):
    table = dates(seed=2)
    table["y"] *= np.random.default_rng(0).random(len(table)) < expit(42 - table.age_o)
    rng = np.random.default_rng(len(terms))
    factor, shift = np.exp(rng.uniform(-3, 3)), rng.uniform(-300, 300)
    moved = table.assign(
        height=factor * (table.height + shift), age_o=factor * (table.age_o + shift)
    ).replace({"kind": {"b": "b]", "c": "share"}})
    names = {"height": "income_share", "age_o": "x.knot", "smokes": "intercept"}
    other_terms = terms
    for old, new in names.items():
        other_terms = other_terms.replace(old, new)
    first, second = estimate_of(terms, table), estimate_of(other_terms, moved.rename(columns=names))
    ours, theirs = mc.effects(first), mc.effects(second)
    scales = np.where(ours["attribute"].isin(["height", "age_o"]), factor, 1)[:, None]
    assert theirs["attribute"].tolist() == ours["attribute"].replace(names).tolist()
    np.testing.assert_allclose(theirs[BANDS] * scales, ours[BANDS], rtol=2e-3, atol=1e-5)
    for name, curve in mc.curves(first).groupby("attribute"):
        other = mc.curves(second).query(f"attribute == {names[name]!r}")
        heights = np.interp(factor * (curve["value"] + shift), other["value"], other["effect"])
        np.testing.assert_allclose(np.diff(heights), np.diff(curve["effect"]), atol=1e-3)


@pytest.mark.parametrize("terms", ["smokes * height + kind", "spline(height, knots=1) + kind"])
def test_a_posteriors_verdicts_ignore_units_and_names(terms):
    table = dates(seed=3)
    table["y"] *= np.random.default_rng(0).random(len(table)) < expit(0.8 * (table.height - 170))
    moved = table.assign(height=(table.height - 100) / 4).rename(columns={"height": "intercept"})
    first = mc.sample(Screening(f"y ~ {terms}"), read(table), **SHORT)
    second = mc.sample(
        Screening(f"y ~ {terms.replace('height', 'intercept')}"), read(moved), **SHORT
    )
    ours, theirs = mc.deal_breakers(first), mc.deal_breakers(second)
    assert theirs["attribute"].tolist() == ours["attribute"].replace("height", "intercept").tolist()
    assert theirs["kind"].tolist() == ours["kind"].tolist()
    np.testing.assert_allclose(theirs["accept_from"] * 4 + 100, ours["accept_from"], atol=1)
    ours, theirs = mc.effects(first), mc.effects(second)
    theirs.loc[theirs["attribute"] == "intercept", "effect"] /= 4
    # Rounding can set two chains apart. A mean of 150 independent draws errs by 0.021 widths.
    assert (
        (ours["effect"] - theirs["effect"]).abs() / (ours["upper"] - ours["lower"])
    ).max() < 0.12


@pytest.mark.parametrize("spelt", ["{}", "{}.0", "{:03d}"])
def test_ids_that_only_look_new_are_refused(spelt):
    table = dates(600)
    model = Screening("y ~ height", chooser_intercepts=True)
    result = mc.mle(model, read(table.assign(id=table.id.map("{:04d}".format))), **QUIET)
    with pytest.raises(InputError, match="is not in the fit, but '0000' is"):
        result.predict(table.assign(id=table.id.map(spelt.format)))
    strangers = result.predict(table.assign(id=table.id + 100))
    pd.testing.assert_frame_equal(strangers, result.predict(table.drop(columns="id")))


def test_class_profiles_keep_a_users_share_and_say_how_to_keep_a_column(estimate):
    log = replace(estimate.data, frame=estimate.data.frame.assign(share=7.0))
    profiles = mc.class_profiles(replace(estimate, data=log), "share")
    np.testing.assert_allclose(profiles.sum(), [1, 14])
    with pytest.raises(InputError, match=r"keep=\['income'\]"):
        mc.class_profiles(estimate, "income")
