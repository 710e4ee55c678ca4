import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice import InputError, Prior, Screening

from .plain import QUIET, options, read


@pytest.fixture
def table():
    frame, rng = options(20, 10), np.random.default_rng(1)
    browse = rng.integers(0, 2, len(frame))
    return frame.assign(browse=browse, write=browse * rng.integers(0, 2, len(frame)))


def fitted(table, *stages, **keywords):
    return mc.mle(
        Screening(*stages or ["browse ~ x", "write ~ w"]), read(table, **keywords), **QUIET
    )


@pytest.mark.parametrize(
    ("change", "stages", "message"),
    [
        ({"write": 1}, [], r"'write', row \d+.*did not pass 'browse'"),
        ({"browse": lambda t: t.browse + 1}, [], "'browse'.*values are 1 and 2"),
        ({}, ["browse ~ agee"], "Did you mean 'age'"),
        ({"z": 1}, ["browse ~ z"], "z is constant"),
        ({}, ["browse ~ age + x + I(x - age)"], r"age, x and I\(x - age\) are collinear"),
        ({}, ["browse ~ log(z)"], "logarithm of zero"),
        ({"x": lambda t: t.x % 3 + 1}, ["browse ~ spline(x)"], "cannot locate its knots"),
        ({}, ["browse ~ spline(x, at=[4, 12])"], "too few values"),
        ({"write": 0}, [], "stage 'write'. No row passed"),
        ({"x": np.nan}, [], "x is missing"),
    ],
)
def test_bad_data_names_its_cause(table, change, stages, message):
    with pytest.raises(InputError, match=message):
        fitted(table.assign(**change), *stages)


@pytest.mark.parametrize(
    ("stages", "keywords", "message"),
    [
        ([], {}, "formula per stage"),
        (["x + w"], {}, "with its outcome"),
        (["browse ~ x", "browse ~ w"], {}, "same outcome"),
        (["browse ~ write", "write ~ w"], {}, "cannot predict"),
        (["browse ~ x"], {"classes": 0}, "at least 1"),
        (["browse ~ x"], {"classes": 21}, "limit is 20"),
        ([f"y{n} ~ x" for n in range(11)], {}, "limit is 10"),
        (["browse ~ x"], {"class_predictors": "age"}, "classes=2"),
        (["browse ~ x"], {"classes": 2, "class_predictors": "spline(age)"}, "no outcome or spline"),
        (["browse ~ x"], {"classes": 2, "class_predictors": "w"}, "describes the chooser"),
        (["browse ~ x"], {"classes": 11}, r"more classes \(11\) than choosers \(10\)"),
        (
            ["browse ~ x"],
            {"priors": {"browse.xx": Prior("Normal", mu=0, sigma=1)}},
            "mean 'browse.x'",
        ),
        (
            ["browse ~ x"],
            {"priors": {"browse.intercept": Prior("Normal", mu=0, sigma=1)}},
            "Give one for",
        ),
        (["browse ~ x"], {"priors": {"browse.x": 3}}, "each item a Prior"),
        (
            ["browse ~ spline(x)"],
            {"priors": {"browse.x.knot": Prior("Uniform", lower=20, upper=30)}},
            "no weight",
        ),
    ],
)
def test_bad_models_name_their_cause(table, stages, keywords, message):
    with pytest.raises(InputError, match=message):
        mc.sample(Screening(*stages, **keywords), read(table.head(100)), **QUIET)


def test_sizes_past_a_limit_are_refused(table):
    wide = read(pd.concat([table] * 3, ignore_index=True).assign(many=np.arange(600) % 199))
    with pytest.raises(InputError, match="limit is 3,000"):
        mc.mle(Screening("browse ~ C(many)", classes=20), wide)
    with pytest.raises(InputError, match="the limit is"):
        mc.sample(Screening("browse ~ C(many)"), wide, draws=2_000_000)
    for verb in (mc.sample, mc.sample_prior):
        with pytest.raises(InputError, match="limit for a model with 400 parameters"):
            verb(Screening("browse ~ C(many)"), wide, draws=200_000)
    with pytest.raises(InputError, match="limit is 50,000,000"):
        mc.simulate_site(rows=10**9)


def test_differences_between_choosers_need_repeated_rows(table):
    with pytest.raises(InputError, match="more than one row"):
        mc.mle(Screening("browse ~ x", chooser_intercepts=True), read(table, chooser=None))


@pytest.mark.parametrize(
    ("column", "keyword", "message"),
    [(1.5, "trials", "whole number"), (-1, "weights", "negative"), (0, "trials", "more than 'n'")],
)
def test_bad_counts_and_weights_are_refused(table, column, keyword, message):
    with pytest.raises(InputError, match=message):
        fitted(table.assign(n=column), **{keyword: "n"})


def test_outcomes_may_be_words_and_unreached_stages_empty(table, tmp_path):
    words = table.assign(
        browse=table["browse"].astype(bool),
        write=table["write"].map({0: "No", 1: "yes"}).where(table["browse"] == 1),
    )
    words.to_csv(tmp_path / "log.csv", sep=";", decimal=",", index=False)
    estimate = fitted(tmp_path / "log.csv")
    assert estimate.log_likelihood == pytest.approx(fitted(table).log_likelihood)
    assert estimate.dropped.empty


def test_a_row_that_lacks_a_later_value_still_counts_at_earlier_stages(table):
    row = table.index[table["write"] == 1][0]
    holed = table.copy()
    holed.loc[row, "w"], holed.loc[199, "id"] = np.nan, np.nan
    estimate = fitted(holed)
    assert estimate.dropped.to_numpy().tolist() == [
        [row, "w is missing (left out from stage write on)"],
        [199, "id is missing"],
    ]
    assert estimate.estimates["browse.x"] == pytest.approx(
        fitted(table.head(199)).estimates["browse.x"], abs=1e-4
    )
    models, log = [Screening("browse ~ x", f"write ~ {name}") for name in "wx"], read(holed)
    with pytest.raises(InputError, match="different rows"):
        mc.compare({str(m): mc.mle(m, log) for m in models})
    assert len(mc.compare({str(m): mc.mle(m, log.complete(*models)) for m in models})) == 2


def test_counts_and_weights_give_the_fit_of_the_rows_they_stand_for(table):
    stages = ["browse ~ spline(x, knots=1)", "write ~ x"]
    counts = table.assign(n=1).groupby(["id", "x"], as_index=False)[["n", "browse", "write"]].sum()
    weighted = table.value_counts(["id", "x", "browse", "write"]).reset_index()
    whole = fitted(table, *stages)
    for other in (fitted(counts, *stages, trials="n"), fitted(weighted, *stages, weights="count")):
        assert other.bic == pytest.approx(whole.bic, abs=1e-4)


def test_subsampled_rejections_give_the_right_rate_and_an_honest_error():
    table = pd.DataFrame({"id": np.arange(300) % 7, "yes": [1] * 200 + [0] * 100})
    estimate = fitted(table.assign(n=np.where(table["yes"], 1, 20)), "yes ~ 1", weights="n")
    assert estimate.estimates.iloc[0] == pytest.approx(np.log(200 / 2000), abs=1e-4)
    assert estimate.se.iloc[0] == pytest.approx(np.sqrt(1 / 200 + 1 / 100), rel=1e-3)
    assert estimate.predict()["yes"].iloc[0] == pytest.approx(200 / 2200, abs=1e-4)


def test_a_split_keeps_choosers_whole(table):
    kept, held = read(table).split(0.25, seed=1)
    assert (len(kept), len(held)) == (150, 50)
    assert not set(kept.frame["id"]) & set(held.frame["id"])
    assert held.frame.equals(read(table).split(0.25, seed=1)[1].frame)


def test_predictions_line_up_with_the_users_table(table, tmp_path):
    table.to_csv(tmp_path / "log.csv", index=False)
    estimate = mc.mle(Screening("browse ~ x", classes=2), read(tmp_path / "log.csv"), **QUIET)
    expected = estimate.predict(table)
    pd.testing.assert_frame_equal(estimate.predict(), expected)
    pd.testing.assert_frame_equal(estimate.predict(table.rename(columns={"id": "ID"})), expected)
    np.testing.assert_array_equal(estimate.predict(table.set_index("id")), expected)
    holed = estimate.predict(pd.DataFrame({"x": [9, np.nan, 2]}, index=list("abc")))
    assert holed["browse"].isna().to_dict() == {"a": False, "b": True, "c": False}


def test_a_category_unseen_in_the_fit_is_refused(table):
    with pytest.raises(InputError, match="'d' in row 0, a category unseen"):
        fitted(table, "browse ~ kind").predict(table.assign(kind="d"))
