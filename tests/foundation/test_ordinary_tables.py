"""Files as other programs write them, and tables with the slips that people make."""

import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice import InputError
from matechoice.data.reading import read_table

from ..couples.surveys import OPTIONS, survey, wide
from .formats import design

RNG = np.random.default_rng(0)
PAIRS = pd.DataFrame(RNG.normal(23, 1, (12, 2)).round(2), columns=["her", "him"])
SIDES = {"female_trait": "her", "male_trait": "him"}
CLEAN = mc.MatedPairs.from_wide(PAIRS, **SIDES).rows


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return file


def grouped(labels):
    site = np.resize(labels, 12) if isinstance(labels, list) else labels
    return mc.MatedPairs.from_wide(PAIRS.assign(site=site), **SIDES, group="site").groups


@pytest.mark.parametrize(
    ("labels", "groups"),
    [
        (["AB", "Ab", "aB", "ab"], 4),
        (["ABC", "Abc", "aBc", "abc"], 4),
        (["AA", "Aa", "aa"], 3),
        (["Oak", "oak", "OAK", "pine"], 2),
        (["Site A", "site a", "Site B"], 2),
        (["F", "f", "M", "m"], 2),
        (pd.Categorical(["A", "a"] * 6), 2),
    ],
)
def test_letter_case_divides_codes_and_not_words(labels, groups):
    assert len(grouped(labels)) == groups
    assert design("x", {"x": pd.Series(labels)}).shape[1] == groups - 1


@pytest.mark.parametrize("labels", [["A", "a", "B"], ["AB", "ab"], ["type A", "type a"]])
def test_codes_that_may_be_one_are_asked_about(labels):
    for read in (grouped, lambda labels: design("x", {"x": labels})):
        with pytest.raises(InputError, match="spell them alike"):
            read(labels)


def test_a_named_label_is_matched_exactly_where_case_counts():
    table = read_table({"x": ["AB", "Ab", "aB", "ab"], "y": ["Oak", "oak", "pine", None]})
    assert table.holds("x", "Ab").tolist() == [False, True, False, False]
    assert table.holds("y", "OAK").tolist() == [True, True, False, False]
    assert not table.holds("y", "elm").any()


@pytest.mark.parametrize("slip", ["idael_t1", "ideals_t1", "idealt1", "partnr_t1"])
def test_a_misspelt_rating_is_refused(slip):
    table = survey(5).assign(partner_t0=5, partner_t1=5)
    table = table.rename(columns={"partner_t1" if "part" in slip else "ideal_t1": slip})
    with pytest.raises(InputError, match=f"{slip}' is nearly"):
        mc.Couples.from_long(table, **OPTIONS, partner_ratings="partner_*")
    with pytest.raises(InputError, match=f"{slip}' is nearly"):
        mc.Couples.from_wide(wide(table), scale=(0, 10), partner_ratings="partner_*")


def test_a_trait_may_have_no_ideal():
    table = survey(5).assign(self_age=5, real_age=30, partner_age=31)
    assert len(mc.Couples.from_long(table, **OPTIONS).questionnaire.traits) == 4


@pytest.mark.parametrize(
    "label", ["SD", "n", "N =", "Mean (mm)", "s.e.", "Std. Dev.", "mean ± SD", "Max", "Count"]
)
def test_a_footer_is_no_pair(file, label):
    with pytest.raises(InputError, match="Row 14 is labelled"):
        mc.MatedPairs.from_wide(file(f"nest{PAIRS.to_csv()}{label},1.2,1.1\n"), **SIDES)


def test_a_mean_for_each_sex_is_no_single(file):
    text = survey(8).to_csv(index=False) + "".join(f"Mean,,{sex}{',5' * 9}\n" for sex in "FM")
    with pytest.raises(InputError, match="labelled 'Mean'"):
        mc.MatedPairs.from_long(file(text), trait="happy", sex="sex", pair="couple")


@pytest.mark.parametrize("statistic", ["sum", "mean"])
def test_a_footer_with_no_label_is_no_pair(statistic):
    with pytest.raises(InputError, match=r"row 12, .*sum or the mean"):
        mc.MatedPairs.from_wide(pd.concat([PAIRS, PAIRS.agg([statistic])]), **SIDES)


@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_predictions_have_pandas_index_whatever_rows_are_empty(file, form):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(60, 2)), columns=["her", "him"])
    lines = table.assign(y=rng.integers(0, 2, 60)).to_csv(index=False).splitlines()
    lines[5:5], lines[20:20], lines[30:30] = [",,"], ["", "  "], [",,", ""]
    path = file("\n".join(lines) + "\n\n")
    theirs = pd.read_csv(path)
    if form == "xlsx":
        theirs.to_excel(path := path.with_suffix(".xlsx"), index=False)
        theirs = pd.read_excel(path)
    log = mc.ChoiceLog.from_table(path, chooser=None)
    estimate = mc.mle(mc.Screening("y ~ her"), log, cores=1, progress=False)
    expected = estimate.predict(theirs)
    assert expected["y"].isna().equals(theirs["her"].isna())
    pd.testing.assert_frame_equal(estimate.predict().dropna(), expected.dropna())
    trials = mc.MatingTrials.from_table(path, **SIDES, mated="y")
    found = mc.mle(mc.Matching(), trials, cores=1, progress=False).predict()
    assert found.dropna().index.equals(theirs.dropna().index)


@pytest.mark.parametrize(
    "edit",
    [
        "frame['her'] = 1",
        "frame.her = 1",
        "frame['her'] *= 2",
        "frame.loc[0, 'her'] = 1",
        "frame.iloc[0, 0] = 1",
        "frame.at[0, 'her'] = 1",
        "frame.columns = ['him', 'her']",
        "frame.drop(index=0, inplace=True)",
        "frame.replace(frame.iat[0, 0], 1, inplace=True)",
        "frame.update(frame * 2)",
        "del frame['her']",
    ],
)
def test_a_logs_frame_cannot_be_edited_and_its_copy_can(edit):
    log = mc.ChoiceLog.from_table(PAIRS, chooser=None)
    with pytest.raises(InputError, match=r"log.frame.copy\(\)"):
        exec(edit, {"frame": log.frame})
    exec(edit, {"frame": (copy := log.frame.copy())})
    assert not copy.equals(PAIRS)
    pd.testing.assert_frame_equal(log.frame, PAIRS)


@pytest.mark.parametrize("form", ["csv", "frame", "xlsx"])
def test_a_qualtrics_export(file, form):
    questions = 'Response ID,"Her size,\nin mm",His size\n'
    ids = ",".join(f'"{{""ImportId"":""QID{n}""}}"' for n in range(3)) + "\n"
    source = file("ResponseId,her,him\n" + questions + ids + PAIRS.to_csv(header=False))
    if form == "xlsx":  # Its workbooks have no row of ids.
        pd.read_csv(source).drop(index=1).to_excel(source.with_suffix(".xlsx"), index=False)
        source = source.with_suffix(".xlsx")
    pairs = mc.MatedPairs.from_wide(pd.read_csv(source) if form == "frame" else source, **SIDES)
    assert (pairs.rows, pairs.ids[0][0]) == (CLEAN, {"csv": 4, "frame": 2, "xlsx": 3}[form])


@pytest.mark.parametrize("suffix", ["csv.gz", "CSV.GZ", "tsv.bz2", "csv.xz", "zip"])
def test_compressed_text(tmp_path, suffix):
    PAIRS.to_csv(path := tmp_path / f"table.{suffix}", sep="\t", encoding="utf-16-le")
    assert mc.MatedPairs.from_wide(path, **SIDES, encoding="utf-16-le").rows == CLEAN
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="cannot be read"):
        mc.MatedPairs.from_wide(path, **SIDES, encoding="utf-16-le")


@pytest.mark.parametrize("separator", " \t,;")
@pytest.mark.parametrize("quote", ['"', ""])
def test_rs_row_names(file, separator, quote):
    lines = [["'her'", "'him'"], *([f"'{n + 1}'", *row] for n, *row in PAIRS.itertuples())]
    text = "".join(separator.join(map(str, line)) + "\n" for line in lines).replace("'", quote)
    assert mc.MatedPairs.from_wide(file(text), **SIDES).rows == CLEAN


@pytest.mark.parametrize(
    "text",
    ["her,him\n21,24,5\n22,25,1\n23,26,3\n", "nest,her,him\n1,21.5,24.1,2020\n2,22.5,25.1,2021\n"],
    ids=["decimal commas", "an unnamed last column"],
)
def test_an_extra_cell_that_may_be_no_row_name_is_refused(file, text):
    with pytest.raises(InputError, match="more cells than the header"):
        mc.MatedPairs.from_wide(file(text), **SIDES)


def test_one_long_id_does_not_lengthen_the_rest():
    table = survey(2000, traits=1).astype({"person": str})
    table.loc[0, "person"] = table.loc[:1, "couple"] = "x" * 5000
    listing = wide(table)[["person_F", "person_M"]]
    partners = {"id": "person", "female_id": "person_F", "male_id": "person_M"}
    tracemalloc.start()
    mc.Couples.from_long(table, **OPTIONS)
    mc.ChoiceLog.from_table(table, chooser="person").choosers()
    assert len(mc.MatedPairs.from_long(table, trait="happy", sex="sex", pair="couple").units)
    mc.MatedPairs.from_register(table, listing, trait="happy", sex="sex", **partners)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (
        peak < 2000 * 5000
    )  # At a fixed width, the couples' ids alone would take four times this.


def test_unused_columns_cost_little_more_than_loading_them(file):
    path = file(pd.DataFrame(RNG.integers(0, 70, (500, 300)) / 10).add_prefix("q").to_csv())
    times = [time.process_time()]
    pd.read_csv(path, dtype=str).apply(pd.to_numeric)
    times.append(time.process_time())
    mc.ChoiceLog.from_table(path, chooser=None)
    assert time.process_time() - times[1] < 15 * (times[1] - times[0])
