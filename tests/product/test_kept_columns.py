"""A saved result holds the columns that it uses, and loses nothing by the others' absence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import matechoice as mc
from matechoice.inference.storage import save

from .results import FOLDER, RUN, SHORT

PRIVATE = "@example.org"


def with_private_columns(table):
    # "ip" is within "tips", which is used.
    emails = [f"person{row}{PRIVATE}" for row in range(len(table))]
    return table.assign(email=emails, ip=emails, shoe=np.arange(len(table)) % 9)


def log():
    rng = np.random.default_rng(1)
    user, gap = np.repeat(np.arange(20), 30), rng.normal(size=600)
    browse = rng.logistic(size=600) < 4 * (user % 2) - 1 + gap
    table = {"user": user, "Age gap": gap, "tips": user % 4, "kind": rng.choice(["a", "b"], 600)}
    table |= {"browse": browse, "write": browse & (rng.random(600) < 0.5)}
    return mc.ChoiceLog.from_table(with_private_columns(pd.DataFrame(table)), chooser="user")


def couples():
    table = with_private_columns(mc.simulate_survey(25, seed=1))
    ages, tips = np.random.default_rng(1).normal(size=(2, 50))
    table = table.assign(age=ages, tips=tips, **{"in town": tips > 0})
    return mc.Couples.from_long(table, couple="couple", sex="sex", scale=(0, 10))


def screening():
    stages = "browse ~ I(2 * `Age gap`)", "write ~ kind"
    return mc.mle(mc.Screening(*stages, classes=2, class_predictors="tips"), log(), **RUN)


def screened():
    fit = mc.sample(mc.Screening("browse ~ `Age gap` + tips"), log(), **SHORT)
    screen = fit.screen({"Age gap": "target.age - judge.age + 3", "tips": "judge.tips"})
    return mc.GaleShapley(screen={"female": [screen]})


def rule_comparison():
    """A released comparison, given couples with more columns: making one takes too long."""
    result, data = mc.load(FOLDER / "rule_comparison.nc"), couples()
    fits = {name: replace(fit, data=data) for name, fit in result.fits.items()}
    return replace(result, data=data, fits=fits)


CASES = {
    "screening": (screening, {"user", "Age gap", "tips", "kind", "browse", "write"}),
    "restoration": (
        lambda: mc.restore_couples(couples(), [screened()], runs=3, **RUN),
        {"couple", "sex", "age", "tips"},
    ),
    "quality": (
        lambda: mc.sample(
            mc.RelationshipQuality("satisfaction ~ restored + `in town`", screened(), runs=3),
            couples(),
            **SHORT,
        ),
        {"couple", "sex", "satisfaction", "in town", "age", "tips"},
    ),
    "quality_comparison": (
        lambda: mc.compare_quality(
            couples(), "commitment", "gale_shapley", controls=["in town", "I(age**2)"], **RUN
        ),
        {"couple", "sex", "commitment", "in town", "age"},
    ),
    "rule_comparison": (rule_comparison, {"couple", "sex"}),
}


def other_columns(result):
    frame = result.data.frame if isinstance(result.data, mc.ChoiceLog) else result.data.to_frame()
    return {name for name in frame if not name.startswith(("ideal_", "self_"))}


@pytest.mark.parametrize("kind", CASES)
def test_a_file_holds_the_columns_used_and_gives_the_same_answers(kind, tmp_path):
    make, used = CASES[kind]
    result = make()
    path = result.save(tmp_path / "result.nc")
    loaded = mc.load(path)
    assert other_columns(loaded) == used
    assert PRIVATE.encode() not in path.read_bytes()
    assert "email" in other_columns(result)
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
    if hasattr(result, "predict"):
        pd.testing.assert_frame_equal(loaded.predict(), result.predict())
    # A report holds the checks too.
    pages = [
        mc.report(one, tmp_path / "a.html", progress=False).read_text() for one in (result, loaded)
    ]
    assert pages[0] == pages[1]
    assert PRIVATE.encode() in save(result, path, keep=["email"]).read_bytes()
    assert other_columns(mc.load(path)) == used | {"email"}


def test_a_kept_column_describes_the_classes_of_a_loaded_result(tmp_path):
    result = screening()
    loaded = mc.load(save(result, tmp_path / "result.nc", keep="shoe"))
    pd.testing.assert_frame_equal(*(mc.class_profiles(one, "shoe") for one in (loaded, result)))
    with pytest.raises(mc.InputError, match="Did you mean 'shoe'"):
        save(result, tmp_path / "result.nc", keep="shoes")


def test_pairs_keep_no_other_column_unless_asked(tmp_path):
    sizes = np.random.default_rng(1).normal(10, 1, (2, 40))
    table = pd.DataFrame({"she": sizes[0], "he": sizes[1]})
    table["observer"] = [f"ann{PRIVATE}", f"bo{PRIVATE}"] * 20
    pairs = mc.MatedPairs.from_wide(table, female_trait="she", male_trait="he")
    result = mc.mle(mc.Matching(), pairs, **RUN)
    path = result.save(tmp_path / "result.nc")
    assert PRIVATE.encode() not in path.read_bytes()
    pages = [mc.report(one, tmp_path / "a.html").read_text() for one in (result, mc.load(path))]
    assert pages[0] == pages[1]
    assert PRIVATE.encode() in save(result, path, keep="observer").read_bytes()


@pytest.mark.parametrize("source", ["frame", "spss"])
def test_declared_types_survive_in_a_saved_log(source, tmp_path):
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"user": np.repeat(np.arange(20), 20), "rating": rng.integers(1, 4, 400)})
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 99, 400), "D")
    table["kind"], table["yes"] = rng.integers(1, 4, 400), rng.integers(0, 2, 400)
    if source == "spss":
        labels = {"kind": {1: "own", 2: "let", 3: "other"}, "yes": {0: "passed", 1: "liked"}}
        labels["rating"] = {1: "low", 3: "high"}
        pyreadstat.write_sav(table, tmp_path / "log.sav", variable_value_labels=labels)
        table = tmp_path / "log.sav"
    else:
        table["kind"] = pd.Categorical(table["kind"], [3, 1, 2], ordered=True)
        table["rating"] = table["rating"].astype("Int64").mask(table.index < 3)
    log = mc.ChoiceLog.from_table(table, chooser="user")
    result = mc.mle(mc.Screening("yes ~ rating + day + C(kind)"), log, **RUN)
    loaded = mc.load(result.save(tmp_path / "result.nc"))
    pd.testing.assert_frame_equal(loaded.data.frame, log.frame, check_exact=True)
    pd.testing.assert_frame_equal(loaded.predict(), result.predict())
    again = mc.mle(loaded.model, loaded.data, **RUN)
    pd.testing.assert_frame_equal(again.summary(), result.summary())
