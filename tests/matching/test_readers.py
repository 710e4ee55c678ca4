import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.data.matching.moments import Moments

LONG = {"trait": "bill", "sex": "sex", "pair": "nest"}
WIDE = {"female_trait": "hers", "male_trait": "his"}
REGISTER = {"id": "ring", "trait": "bill", "sex": "sex", "female_id": "she", "male_id": "he"}


@pytest.fixture
def birds():
    return pd.DataFrame(
        {
            "ring": list("abcdefgh"),
            "sex": list("FMMFFMFM"),
            "nest": [1, 1, 2, 2, 3, 3, None, None],
            "bill": [10.0, 11, 13, 12, 14, 15, 16, 17],
            "site": ["oak"] * 4 + ["pine"] * 4,
        }
    )


def edited(table, row, **cells):
    table = table.astype(object)
    table.loc[row, list(cells)] = list(cells.values())
    return table


def test_every_reader_gives_the_same_data(birds):
    wide = {"hers": [10, 12, 14, 16, None], "his": [11, 13, 15, None, 17]}
    listing = {"she": list("ade"), "he": list("bcf")}
    readings = [
        mc.MatedPairs.from_long(birds, **LONG),
        mc.MatedPairs.from_wide(wide, **WIDE, one_sided="single"),
        mc.MatedPairs.from_register(birds, listing, **REGISTER),
        mc.MatedPairs.from_arrays([10, 12, 14], [11, 13, 15], [16], [17]),
    ]
    for data in readings:
        assert np.hstack(data.parts[0]).tolist() == [[10, 11], [12, 13], [14, 15]]
        assert (data.single_females.item(), data.single_males.item()) == (16, 17)
        assert data.dropped.empty and not data.female.flags.writeable
    assert len({data.rows for data in readings}) == 1
    assert mc.MatedPairs.from_arrays([12, 10, 14], [13, 11, 15], [16], [17]).rows != data.rows


def test_groups_may_reuse_nest_numbers(birds):
    birds.loc[4:5, "nest"] = 1
    data = mc.MatedPairs.from_long(birds, **LONG, group="site")
    assert data.counts().to_dict("index") == {
        "oak": {"pairs": 2, "single_females": 0, "single_males": 0},
        "pine": {"pairs": 1, "single_females": 1, "single_males": 1},
    }


def test_each_sex_may_have_its_own_traits(birds):
    birds["song"] = np.where(birds.sex == "M", birds.bill * 100, np.nan)
    data = mc.MatedPairs.from_long(
        birds, female_trait="bill", male_trait="song", sex="sex", pair="nest"
    )
    assert data.male[:, 0].tolist() == [1100, 1300, 1500]
    assert data.traits == ("bill / song",) and data.dropped.empty


@pytest.mark.parametrize(
    ("column", "reason"),
    [("bill", "missing measurement"), ("sex", "missing sex"), ("site", "missing group")],
)
@pytest.mark.parametrize("row", [0, 1])
def test_a_missing_value_takes_the_partner_along(birds, row, column, reason):
    data = mc.MatedPairs.from_long(edited(birds, row, **{column: None}), **LONG, group="site")
    assert data.sizes == [2, 1, 1]
    assert dict(data.dropped.to_numpy()) == {row: reason, 1 - row: "partner left out"}


def test_a_blank_or_a_space_marks_a_single(birds, tmp_path):
    edited(birds, 6, nest=" ").to_csv(tmp_path / "birds.csv", index=False)
    assert mc.MatedPairs.from_long(tmp_path / "birds.csv", **LONG).sizes == [3, 1, 1]


@pytest.mark.parametrize(
    ("row", "cells", "message"),
    [
        (2, {"bill": "13 mm"}, "'bill', row 2.*not a number"),
        (2, {"bill": np.inf}, "'bill', row 2.*infinite"),
        (2, {"sex": "juvenile"}, "'sex', row 2.*female_code"),
        (2, {"sex": "F"}, r"'nest', pair 2 has two females \(row 2 and row 3\)"),
        (2, {"nest": None}, r"pair 2 has one member \(row 3\)"),
        (6, {"nest": 3}, "pair 3.* has 3 members"),
        (2, {"site": "pine"}, "Pair 2 joins the groups 'oak' and 'pine'"),
    ],
)
def test_a_bad_row_is_named(birds, row, cells, message):
    with pytest.raises(mc.InputError, match=message):
        mc.MatedPairs.from_long(edited(birds, row, **cells), **LONG, group="site")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trait": "bil"}, "no column 'bil'. Did you mean 'bill'"),
        ({"trait": None}, "with trait="),
        ({"trait": ["bill", "bill"]}, "named twice"),
        ({"trait": [f"t{n}" for n in range(60)]}, "60 traits, and the limit is 20"),
    ],
)
def test_bad_options_are_refused(birds, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.MatedPairs.from_long(birds, **LONG | options)


def test_a_one_sided_row_needs_its_meaning():
    wide = {"hers": [10, 12, 14], "his": [11, None, 15]}
    with pytest.raises(mc.InputError, match=r"'his', row 1.*one_sided"):
        mc.MatedPairs.from_wide(wide, **WIDE)
    data = mc.MatedPairs.from_wide(wide, **WIDE, one_sided="missing")
    assert data.sizes == [2, 0, 0] and data.dropped.row.tolist() == [1]
    with pytest.raises(mc.InputError, match="both sexes"):
        mc.MatedPairs.from_wide(wide, female_trait="his", male_trait="HIS")


def test_a_register_handles_repeats_and_unmeasured_partners(birds):
    listing = {"she": ["a", "a", "e", "g"], "he": ["b", "c", "f", "unringed"]}
    with pytest.raises(mc.InputError, match=r"several pairs \(a\).*repeats="):
        mc.MatedPairs.from_register(birds, listing, **REGISTER)
    kept, first = (
        mc.MatedPairs.from_register(birds, listing, **REGISTER, repeats=r)
        for r in ("keep", "first")
    )
    assert (kept.sizes, first.sizes) == ([3, 1, 1], [2, 1, 1])
    assert first.dropped.groupby("table").row.agg(list).to_dict() == {
        "individuals": [2, 6],
        "pairs": [1, 3],
    }


@pytest.mark.parametrize(
    ("rings", "she", "message"),
    [
        ("abcdefga", "ad", "'ring', row 7.*earlier row"),
        ("abcdefgh", "aD", "'she', row 1.*letter case"),
        ("abcdefgh", "xy", "no id in the register"),
        ("abcdefgh", "ah", "disagree on someone's sex in pairs 2,"),
    ],
)
def test_a_register_and_its_list_must_agree(birds, rings, she, message):
    with pytest.raises(mc.InputError, match=message):
        mc.MatedPairs.from_register(
            birds.assign(ring=list(rings)), {"she": list(she), "he": list("bc")}, **REGISTER
        )


def test_the_published_jay_tables(shared):
    birds, listing = shared / "pairs" / "jay_phenotypes.csv", shared / "pairs" / "jay_pairs.csv"
    options = {
        "id": "ID",
        "trait": "Ave_Nares_mm",
        "sex": "Sex",
        "female_id": "F_ID",
        "male_id": "M_ID",
    }
    with pytest.raises(mc.InputError, match="pairs 4, 41, 137 and 145"):
        mc.MatedPairs.from_register(birds, listing, **options)
    listing = pd.read_csv(listing).query("Obs not in [4, 41, 137, 145]")
    with pytest.raises(mc.InputError, match="repeats="):
        mc.MatedPairs.from_register(birds, listing, **options)
    data = mc.MatedPairs.from_register(birds, listing, **options, repeats="keep")
    assert data.sizes[0] == 121
    assert {*data.ids[1], *data.ids[2]} == set(pd.read_csv(birds).ID) - {
        *listing.F_ID,
        *listing.M_ID,
    }


def test_arrays_with_gaps_and_faults():
    data = mc.MatedPairs.from_arrays([1, np.nan, 3], pd.Series([4, 5, 6], dtype="Int64"), [None, 7])
    assert data.sizes == [2, 1, 0] and data.dropped.row.tolist() == [1, 0]
    for arrays, message in [
        (([1, 2], [1]), "female has 2 values and male has 1"),
        (([1, 2], [1, np.inf]), r"male\[1\] is infinite"),
        ((["a"], [1]), "numbers only"),
        (([[1, 2]], [1]), "same traits"),
    ]:
        with pytest.raises(mc.InputError, match=message):
            mc.MatedPairs.from_arrays(*arrays)


def test_trials_are_read_and_gaps_recorded():
    table = {"hers": [1, 2, None, 4], "his": [2, 2, 3, 4], "mated": ["yes", "No", "yes", ""]}
    trials = mc.MatingTrials.from_table(table, **WIDE, mated="mated")
    assert trials.mated.tolist() == [True, False]
    assert trials.dropped.reason.tolist() == ["missing measurement", "missing outcome"]
    with pytest.raises(mc.InputError, match=r"'mated'.*1 and 2"):
        mc.MatingTrials.from_table(table | {"mated": [1, 2, 1, 2]}, **WIDE, mated="mated")


def test_too_many_groups_are_refused():
    table = {"hers": range(501), "his": range(501), "site": range(501)}
    with pytest.raises(mc.InputError, match="501 groups"):
        mc.MatedPairs.from_wide(table, **WIDE, group="site")


def test_moments_are_exact_far_from_zero_and_across_blocks():
    rng = np.random.default_rng(0)
    values, codes = rng.normal(1e8, 1, (60_000, 3)), rng.choice([0, 2], 60_000)
    halves = [
        Moments.of([values[rows]], codes[rows], 3) for rows in (slice(50_000), slice(50_000, None))
    ]
    moments = halves[0].joined(halves[1])
    assert moments.count[1] == 0
    expected = np.cov(values[codes == 2].T - 1e8, bias=True)
    np.testing.assert_allclose(moments.scatter[2] / moments.count[2], expected, atol=1e-6)
