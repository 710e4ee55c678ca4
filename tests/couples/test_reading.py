import numpy as np
import pandas as pd
import pytest

import matechoice as mc

from .surveys import OPTIONS, read, survey, wide


def edited(row, columns, value):
    frame = survey(6, traits=2).astype(object)
    frame.loc[row, columns] = value
    return frame


IDEALS, TRAITS = ["ideal_t0", "ideal_t1"], ["self_t0", "self_t1"]


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (survey().drop(columns="self_t2"), {}, "'ideal_t2' has no matching trait.*'self_t2'"),
        (edited(3, "self_t1", 99), {}, "'self_t1', row 3, holds '99', which is off the scale"),
        (edited(4, "ideal_t0", -9), {}, "'ideal_t0', row 4, holds '-9'.*code for a missing"),
        (edited(4, "ideal_t0", "high"), {}, "row 4, holds 'high', which is not a number"),
        (survey().drop(index=5), {}, r"Couple 'c2' \(row 4\): a couple has two members, not 1"),
        (edited([2, 3], "couple", ["c0", None]), {}, r"'c0' \(rows 0, 1 and 2\).*not 3"),
        (edited(7, "person", 101), {}, "Person 101 is repeated, in rows 0 and 7"),
        (edited(7, "person", None), {}, "'person', row 7.*an id is needed"),
        (edited(2, IDEALS + TRAITS, None), {}, r"Person 103 \(row 2\): there are no ratings,"),
        (edited(2, IDEALS, None), {}, "103.*no ratings of ideals"),
        (edited(2, TRAITS, None), {}, "103.*no ratings of traits"),
        (edited(3, "sex", "F"), {}, "'c1'.*same-sex couple. The rules pair two sides.*\"drop\""),
        (edited(3, "sex", None), {}, "'sex', row 3.*needs a sex"),
        (survey().replace({"F": "1", "M": "2"}), {}, "female_code="),
        (survey(1), {}, "At least 2 couples"),
        (survey(), {"same_sex": "keep"}, "same_sex cannot be 'keep'"),
        (survey(), {"scale": (7, 1)}, "scale must be the lowest and the highest"),
        (survey(), {"scale": 10}, "scale must be"),
        (survey(), {"ideals": "want_*"}, r"No column matches ideals='want_\*'"),
        (survey(), {"ideals": "ideal_t0"}, "pattern with one"),
        (survey(), {"ideals": "self_*"}, "given twice"),
        (survey(), {"partner_ratings": "partner_*"}, "No column matches partner_ratings"),
        (survey().assign(partner_t0s=1), {"partner_ratings": "partner_*"}, "If it rates t0"),
        (survey().assign(partner_id=1), {"partner_ratings": "partner_*"}, "names a trait"),
        (survey().assign(self_t1=None), {}, "Nobody has a rating in self_t1"),
        (survey().assign(**{"Ideal T0": 1}), {}, "2 columns are named"),
        (survey(2, traits=501), {}, "501 traits, and the limit is 500"),
        (survey(2, 1, singles=(15_000, 0)), {}, "15,002 people of one sex.*limit is 15,000"),
        (survey(15_001, 1), {}, "30,002 people in the table"),
    ],
)
def test_bad_input_is_named(frame, options, message):
    with pytest.raises(mc.InputError, match=message):
        read(frame, **options)


def test_same_sex_couples_can_be_dropped_and_are_counted():
    couples = read(edited(3, "sex", "F"), same_sex="drop")
    assert couples.n_couples == 5 and couples.n_singles == 0
    assert couples.dropped["row"].tolist() == [2, 3]


def test_partners_are_lined_up_and_singles_follow():
    frame = survey(10, singles=(3, 1), missing=0.05)
    couples = read(frame.sample(frac=1, random_state=0))
    assert (len(couples.women), len(couples.men), couples.n_singles) == (13, 11, 4)
    assert (couples.women.ids[:10] + 1 == couples.men.ids[:10]).all()
    assert couples.rows == read(frame).rows
    back = couples.to_frame()
    pd.testing.assert_frame_equal(
        back[frame.columns[3:]], frame[frame.columns[3:]], check_index_type=False
    )


def test_a_trait_is_the_mean_of_the_two_ratings_that_there_are():
    frame = survey(3, traits=2, singles=(1, 0)).assign(
        self_t0=2.0, partner_t0=[8, 6, None, 4, 4, 4, 9]
    )
    frame.loc[4, "self_t0"] = None
    found = read(frame, partner_ratings="partner_*").to_frame()
    assert found["self_t0"].tolist() == [4, 5, 3, 2, 4, 3, 2]
    assert found["self_t1"].tolist() == frame["self_t1"].tolist()


def test_ratings_on_another_scale_give_the_same_mate_values():
    frame = survey()
    ratings = frame.columns[4:]
    rescaled = frame.assign(**{name: 1 + 0.6 * frame[name] for name in ratings})
    for kind in ("euclidean", "city_block", "linear", "tolerance"):
        expected = mc.mate_values(read(frame), integration=kind)
        found = mc.mate_values(read(rescaled, scale=(1, 7)), integration=kind)
        pd.testing.assert_frame_equal(found, expected)


def test_traits_may_have_bare_names():
    frame = survey()
    bare = frame.rename(columns=lambda name: name.removeprefix("self_"))
    assert read(bare, traits="*").rows == read(frame).rows


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    frame = survey(8, singles=(1, 1), missing=0.05).round(2)
    untidy = frame.rename(columns=lambda name: name.replace("_", " ").title())
    text = untidy.replace({"F": "Woman ", "M": "man"}).to_csv(
        index=False, sep=";", decimal=",", na_rep="NA"
    )
    (tmp_path / "a.csv").write_text(f"Wave 1\n\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    untidy.to_excel(tmp_path / "a.xlsx", index=False)
    for name in ("a.csv", "a.xlsx"):
        assert mc.Couples.from_long(tmp_path / name, **OPTIONS).rows == read(frame).rows


def test_a_row_per_couple_is_the_same_sample():
    frame = survey(12, missing=0.05)
    table = wide(frame).assign(years=np.arange(12.0))
    couples = mc.Couples.from_wide(table, scale=(0, 10), couple="couple", person="person")
    assert couples.rows == read(frame).rows
    found = couples.to_frame().set_index("person").sort_index()
    assert found["happy"].tolist() == frame["happy"].tolist()
    assert found["years"].tolist() == np.repeat(np.arange(12.0), 2).tolist()
    assert found["sex"].tolist() == ["female", "male"] * 12
    assert set(mc.Couples.from_wide(table, scale=(0, 10)).men.ids) == {f"{k}m" for k in range(12)}


def test_a_pattern_that_ends_another_takes_only_its_own_columns():
    table = wide(survey(5))
    renamed = table.rename(columns=lambda name: name.replace("_F", "female").replace("_M", "male"))
    found = mc.Couples.from_wide(renamed, scale=(0, 10), female="*female", male="*male")
    assert found.rows == read(survey(5)).rows


def test_a_half_empty_row_is_a_single_only_if_the_user_says_so():
    table = wide(survey(5))
    table.loc[2, [name for name in table if name.endswith("_M")]] = np.nan
    with pytest.raises(mc.InputError, match=r"row 2.*one_sided"):
        mc.Couples.from_wide(table, scale=(0, 10))
    couples = mc.Couples.from_wide(table, scale=(0, 10), one_sided="single", person="person")
    assert (couples.n_couples, len(couples.women), len(couples.men)) == (4, 5, 4)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (wide(survey(5)).drop(columns="self_t1_M"), {}, "no column 'self_t1_m'"),
        (wide(survey(5)).assign(self_t1_F=11), {}, "'self_t1_F', row 0.*off the scale"),
        (wide(survey(5)).assign(couple="c0"), {"couple": "couple"}, "as an earlier row does"),
        (wide(survey(5)).assign(person_M=7), {"person": "person"}, "Person 7 is repeated"),
        (wide(survey(5)), {"male": "*_f"}, "pattern of its own"),
        (survey(5), {}, "No column matches female"),
    ],
)
def test_bad_rows_of_couples_are_named(table, options, message):
    with pytest.raises(mc.InputError, match=message):
        mc.Couples.from_wide(table, scale=(0, 10), **options)
