"""A column keeps what its source declares, all the way into a formula's design."""

import io
import pickle
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars
import pyarrow as pa
import pytest

import matechoice as mc
from matechoice import InputError
from matechoice.data.reading import read_table
from matechoice.inference.encoding import Decoder, Encoder
from matechoice.models.formula import Formula

from ..couples.surveys import OPTIONS, survey, wide
from .formats import design, design_of, saved, with_labels

CODE = np.tile([2, 0, 3, 1], 5)
SCHOOLING = ["none at all", "school", "college", "degree"]
FIVE = dict(enumerate(["very poor", "poor", "fair", "good", "very good"], 1))
DAYS = np.array([0, 3, 10, 366])[CODE]
DATES = pd.Timestamp("2020-01-01") + pd.to_timedelta(DAYS, "D")
DAY_OF_2020 = 18_262


def dummies(codes=CODE):
    return codes[:, None] == np.arange(1, 4)


@pytest.mark.parametrize("form", [None, "parquet", "dta", "enum", "arrow"])
def test_categories_keep_their_order(form, tmp_path):
    table = pd.DataFrame({"x": pd.Categorical.from_codes(CODE, SCHOOLING)})
    if form == "enum":
        table = polars.DataFrame({"x": table["x"].tolist()}, {"x": polars.Enum(SCHOOLING)})
    elif form == "arrow":
        table = pa.Table.from_pandas(table).to_pandas(types_mapper=pd.ArrowDtype)
    elif form:
        table = saved(table, form, tmp_path)
    found = design("x", table)
    assert list(found) == ["x[school]", "x[college]", "x[degree]"]
    np.testing.assert_array_equal(found, dummies())
    assert read_table(table).levels("x")[1] == SCHOOLING


def test_a_polars_categorical_has_no_order_of_its_own():
    table = polars.DataFrame({"x": list("cabcab")}, {"x": polars.Categorical})
    assert list(design("x", table)) == ["x[b]", "x[c]"]


@pytest.mark.parametrize("form", [None, "parquet"])
def test_a_category_of_numbers_is_no_line_unless_asked(form, tmp_path):
    table = pd.DataFrame({"x": pd.Categorical(CODE + 1)})
    table = saved(table, form, tmp_path) if form else table
    np.testing.assert_array_equal(design("x", table), dummies())
    np.testing.assert_array_equal(design("I(x)", table).iloc[:, 0], CODE + 1)


def test_the_line_of_a_column_of_numbers_has_its_name():
    frame = mc.ChoiceLog.from_table({"x": CODE, "c": pd.Categorical(CODE)}, chooser=None).frame
    formula = Formula("y ~ spline(x) + spline(c) + spline(x * c)")
    assert formula.with_degree(1, frame).text == "y ~ x + I(c) + I(x * c)"


def test_a_spline_of_codes_is_compared_with_their_line():
    line = Formula("y ~ spline(x, at=[2])").with_degree(1).text
    np.testing.assert_array_equal(design(line, {"x": pd.Categorical(CODE)}), CODE[:, None])


@pytest.mark.parametrize("form", [None, "csv", "xlsx"])
def test_labels_that_are_one_number_stay_apart(form, tmp_path):
    table = pd.DataFrame({"x": np.array(["1.1", "1.10", "1.2", "2.1"])[CODE], "y": 1})
    found = design("C(x)", saved(table, form, tmp_path) if form else table)
    assert list(found) == ["C(x)[1.10]", "C(x)[1.2]", "C(x)[2.1]"]
    np.testing.assert_array_equal(found, dummies())
    learned = Formula("C(x)").learn(mc.ChoiceLog.from_table(table, chooser=None).frame)
    with pytest.raises(InputError, match=r"could be the level '1.1' and '1.10'"):
        learned.matrix(mc.ChoiceLog.from_table({"x": ["1.10"]}, chooser=None).frame)


@pytest.mark.parametrize("form", [None, "csv", "parquet", "polars", "dict"])
def test_long_whole_numbers_stay_apart(form, tmp_path):
    ids = [10**17 + int(code) for code in CODE] + [None]
    table = pd.DataFrame({"x": pd.array(ids), "y": 1})
    if form:
        table = {"x": ids, "y": [1] * 21} if form == "dict" else saved(table, form, tmp_path)
    assert read_table(table).ids("x").tolist() == ids
    np.testing.assert_array_equal(design("C(x)", table), dummies())


@pytest.mark.parametrize("cell", [1.2e17, "1.23457E+17"])
def test_ids_that_lost_their_digits_are_refused(cell):
    with pytest.raises(InputError, match=r"row 1.*lost its last digits"):
        mc.ChoiceLog.from_table({"id": [1, cell]}, chooser="id")


@pytest.mark.parametrize(
    "dates",
    [
        DATES,
        DATES.as_unit("s"),
        DATES.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        DATES.to_period("D"),
        DATES.date,
        DATES.strftime("%Y/%m/%d"),
        DATES.strftime("%d.%m.%Y"),
        DATES.strftime("%d %b %Y"),
        DATES.strftime("%Y-%m-%d 12:00 AM"),
        DATES - pd.Timestamp("1970-01-01"),
    ],
)
def test_a_date_is_a_trend_in_days(dates):
    table = pd.DataFrame({"x": dates, "y": CODE})
    table.loc[0, "x"] = None
    np.testing.assert_array_equal(design("x", table)["x"], DAY_OF_2020 + DAYS[1:])
    np.testing.assert_array_equal(read_table(table).numbers("x")[1:], DAY_OF_2020 + DAYS[1:])


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y %I:%M %p"])
def test_one_date_shows_the_order_of_day_and_month_for_all_rows(form):
    days = pd.to_datetime(["2020-01-02", "2020-02-01", "2020-01-31"]).strftime(form)
    frame = mc.ChoiceLog.from_table({"x": days}, chooser=None).frame
    assert design_of("x", frame.head(2))["x"].tolist() == [DAY_OF_2020 + 1, DAY_OF_2020 + 31]


def test_dates_can_be_categories():
    assert list(design("C(x)", {"x": DATES}))[:2] == ["C(x)[2020-01-04]", "C(x)[2020-01-11]"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$5", "$6", "$1,200", "$8"], "Remove its unit"),
        (["5%", "6.5 %", "7%", "8%"], "Remove its unit"),
        (["5 mm", "6 mm", "7", "small"], "Remove its unit"),
        (["03/04/2020", "04/04/2020", "05/04/2020", "06/04/2020"], "more than one way"),
        (["13/04/20", "14/04/20", "15/04/20", "16/04/20"], "more than one way"),
        (["13/04/2020", "04/14/2020", "15/04/2020", "16/04/2020"], "more than one way"),
        (["2020-01-01", "2020-01-02", "2020-02-30", "2020-01-04"], "no real date"),
        (["2020-01-01", "2020-01-02", "spring", "2020-01-04"], "'spring', which is not"),
        ([1, 2.5, True, 3], "'True', which is not a number"),
    ],
)
def test_what_is_meant_as_a_number_never_becomes_dummies(cells, message):
    table = {"x": np.array(cells, dtype=object)[CODE]}
    with pytest.raises(InputError, match=message):
        design("x", table)
    assert design("C(x)", table).sum().tolist() == [5, 5, 5]


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_codes_and_labels_are_both_kept(suffix, tmp_path):
    codes = pd.DataFrame({"looks": CODE + 2, "y": CODE % 2, "region": CODE}).astype("int32")
    labels = {"looks": FIVE, "y": {0: "refused", 1: "accepted"}}
    labels["region"] = {0: "north", 1: "other", 2: "other", 3: "east"}
    path = with_labels(codes, labels, tmp_path / f"a.{suffix}")
    assert list(design("looks", path)) == ["looks[fair]", "looks[good]", "looks[very good]"]
    assert next(iter(design("C(looks, base=3)", path))) == "C(looks, base=3)[poor]"
    np.testing.assert_array_equal(design("I(looks)", path).iloc[:, 0], CODE + 2)
    np.testing.assert_array_equal(design("I(looks == 'good')", path).iloc[:, 0], CODE == 2)
    np.testing.assert_array_equal(design("region", path), dummies())
    np.testing.assert_array_equal(mc.ChoiceLog.from_table(path, chooser=None).passes("y"), CODE % 2)


def test_labels_of_yes_and_no_outrank_their_codes(tmp_path):
    path = with_labels(pd.DataFrame({"y": [0, 1]}), {"y": {0: "yes", 1: "no"}}, tmp_path / "a.sav")
    assert read_table(path).binary("y").tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "labels", "is_refused"),
    [
        ([170.5, 165, 180, -99], {-99: "Refused"}, True),
        ([170.5, 165, 180, 999], {999: "verweigert"}, True),
        ([0, 1, 2, -1], {-1: "Don't know"}, True),
        ([1, 3, 5, 8], FIVE | {8: "No answer"}, True),
        ([1, 3, 5, -2], FIVE | {-2: "trifft nicht zu"}, True),
        ([-3, -1, 0, 3], {-3: "dislike", 3: "like"}, False),
        ([-2, -1, 0, 1], {-2: "bad", -1: "poor", 0: "fair", 1: "good"}, False),
        ([97, 98, 99, 60], {99: "oldest"}, False),
        ([20, 35, 99, 60], {99: "99 or older"}, False),
        ([20, 35, 60, 99], {99: "99. keine Angabe"}, True),
        ([170.5, 165, 180, 171], {-99: "Refused"}, False),
    ],
)
def test_a_code_for_no_answer_is_no_number(values, labels, is_refused, tmp_path):
    table = pd.DataFrame({"x": np.array(values, dtype=float)[CODE], "z": CODE})
    path = with_labels(table, {"x": labels}, tmp_path / "a.sav")
    assert design("z", path).shape == (20, 1)
    for read in (lambda: design("I(x)", path).iloc[:, 0], lambda: read_table(path).numbers("x")):
        if is_refused:
            with pytest.raises(InputError, match=r"row 3 .*seems to mean no answer"):
                read()
        else:
            np.testing.assert_array_equal(read(), table["x"])


def workbook(path, change):
    book = openpyxl.Workbook()
    book.active.append(["pair", "sex", "size", "site"])
    for row in range(12):
        book.active.append([row // 2, "FM"[row % 2], 20 + row**2 / 10, "ab"[row // 6]])
    change(book.active)
    book.save(path)
    return mc.MatedPairs.from_long(path, trait="size", sex="sex", pair="pair", group="site")


@pytest.mark.parametrize(
    ("cells", "value", "message"),
    [
        (["A2", "A3"], "#REF!", "'pair', row 2 .*'#REF!'"),
        (["A2", "A3"], "=ROW()", "'pair', row 2 .*no stored value"),
        (["D12", "D13"], "=D11", "'site', row 12 .*no stored value"),
        (["D2", "D3"], "#NAME?", "'site', row 2 .*spreadsheet's error"),
        (["C4"], "#DIV/0!", "'size', row 4, holds '#DIV/0!'"),
        (["C4"], True, "'size', row 4, holds 'True'"),
    ],
)
def test_broken_cells_of_a_workbook_are_refused(cells, value, message, tmp_path):
    with pytest.raises(InputError, match=message):
        workbook(tmp_path / "a.xlsx", lambda sheet: [sheet.__setitem__(c, value) for c in cells])


def test_a_broken_column_matters_only_if_it_is_used():
    table = {"x": ["a", "b", "#REF!", "a"], "y": [1, 2, 4, 3], "z": [[1], [2], [], [1]]}
    assert design("y", table).shape == (4, 1)
    with pytest.raises(InputError, match="row 2, holds '#REF!'"):
        design("C(x)", table)


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    def merge(sheet):
        for cells in [*(f"A{row}:A{row + 1}" for row in range(2, 14, 2)), "D2:D7", "D8:D13"]:
            sheet.merge_cells(cells)

    clean = workbook(tmp_path / "a.xlsx", lambda sheet: None)
    merged = workbook(tmp_path / "b.xlsx", merge)
    assert (merged.rows, merged.sizes, len(merged.dropped)) == (clean.rows, [6, 0, 0], 0)


def test_masked_values_are_missing():
    her, him = np.ma.masked_equal([21, -99, 23, 22], -99), np.array([24.0, 25, 27, 26])
    for data in (
        mc.MatedPairs.from_arrays(her, him),
        mc.MatedPairs.from_arrays(list(her[:, None]), him),
        *(
            mc.MatedPairs.from_wide(
                {"her": cells, "him": him},
                female_trait="her",
                male_trait="him",
                one_sided="missing",
            )
            for cells in (her, her / 1, list(her))
        ),
    ):
        assert (data.female.ravel().tolist(), data.dropped["row"].tolist()) == ([21, 23, 22], [1])


def test_arrays_keep_their_types_too():
    dates = np.array(["2020-01-01", "NaT", "2020-01-03"], dtype="datetime64[ns]")
    pairs = mc.MatedPairs.from_arrays(dates, [1, 2, 3])
    assert pairs.female.ravel().tolist() == [DAY_OF_2020, DAY_OF_2020 + 2]
    with pytest.raises(InputError, match=r"male.*'True'"):
        mc.MatedPairs.from_arrays([1, 2, 3], [20.5, True, 22])


def test_groups_come_in_their_declared_order():
    table = {"her": CODE, "him": -CODE, "site": pd.Categorical.from_codes(CODE, SCHOOLING)}
    pairs = mc.MatedPairs.from_wide(table, female_trait="her", male_trait="him", group="site")
    assert (pairs.groups, pairs.codes[0].tolist()) == (tuple(SCHOOLING), CODE.tolist())


@pytest.fixture
def declaring(tmp_path):
    """A survey with a column of each type."""
    table = survey(10).assign(looks=CODE + 1.0, day=DATES.date, cost=[f"${c}" for c in CODE])
    path = with_labels(table, {"looks": FIVE}, tmp_path / "a.sav")
    columns = {"looks": read_table(path).frame["looks"].array, "rank": pd.Categorical(CODE)}
    return table.assign(**columns, school=pd.Categorical.from_codes(CODE, SCHOOLING))


def assert_has_its_types(frame):
    code = design_of("I(rank)", frame).iloc[:, 0].to_numpy(dtype=int)
    for name in ("looks", "rank", "school"):
        np.testing.assert_array_equal(design_of(name, frame), dummies(code))
    np.testing.assert_array_equal(design_of("I(looks)", frame).iloc[:, 0], code + 1)
    assert np.ptp(design_of("day", frame)["day"]) == 366
    with pytest.raises(InputError, match="Remove its unit"):
        design_of("cost", frame)


def test_types_reach_every_reader_and_survive_saving(declaring):
    options = {name: value for name, value in OPTIONS.items() if name != "sex"}
    for frame in (
        mc.ChoiceLog.from_table(declaring, chooser="couple").frame,
        mc.Couples.from_long(declaring, **OPTIONS).to_frame(),
        mc.Couples.from_wide(wide(declaring), **options).to_frame(),
    ):
        assert_has_its_types(frame)
        assert_has_its_types(Decoder({}, {}).decode(Encoder({}).encode(frame)))
        assert_has_its_types(pickle.loads(pickle.dumps(frame)))
        assert_has_its_types(mc.ChoiceLog.from_table(frame, chooser=None).frame)


def test_a_loaded_estimate_predicts_as_it_did(declaring, tmp_path):
    table = pd.concat([declaring] * 3, ignore_index=True).assign(y=np.arange(60) % 7 < 3)
    log = mc.ChoiceLog.from_table(table, chooser="couple")
    for formula in ("y ~ school", "y ~ I(looks) + day"):
        estimate = mc.mle(mc.Screening(formula), log, cores=1, progress=False)
        loaded = mc.load(estimate.save(tmp_path / "a.nc"))
        pd.testing.assert_frame_equal(loaded.predict(), estimate.predict(table))


def test_the_released_files_keep_their_meaning():
    """They hold all text as a plain Categorical, whose levels a formula sorts."""
    old = pd.DataFrame({"x": ["b", "C", "a"], "cost": ["$1", "$2", "$3"]}, dtype="category")
    old["day"] = pd.Categorical([f"2020-01-0{day} 00:00:00" for day in (1, 2, 4)])
    assert list(design_of("x", old)) == ["x[b]", "x[C]"]
    assert design_of("cost", old).shape == design_of("day", old).shape == (3, 2)
    new = mc.ChoiceLog.from_table({"day": [pd.Timestamp("2020-01-04")]}, chooser=None).frame
    assert Formula("day").learn(old).matrix(new).tolist() == [[0, 1]]
    estimate = mc.load(Path(__file__).parents[1] / "product/format_1/screening_estimate.nc")
    names = design_of("kind", estimate.data.frame)
    assert all(any(name in saved for saved in estimate.estimates.index) for name in names)


def test_true_and_false_are_the_same_in_a_file_and_in_a_frame(tmp_path):
    path = saved(pd.DataFrame({"x": CODE > 1, "y": 1}), "csv", tmp_path)
    frames = [
        mc.ChoiceLog.from_table(table, chooser=None).frame
        for table in (path, pd.read_csv(io.StringIO(path.read_text())))
    ]
    for formula in map(Formula, ("x", "C(x)", "I(2 * x > 1)")):
        for fitted, new in (frames, frames[::-1]):
            np.testing.assert_array_equal(formula.learn(fitted).matrix(new)[:, 0], CODE > 1)
