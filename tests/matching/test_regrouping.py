"""Data keep the columns that could group their rows, and can be grouped by them later."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice import InputError
from matechoice.data.matching.groups import MOST_OTHERS

from ..couples.surveys import OPTIONS, survey, wide

SIDES = {"female_trait": "happy_F", "male_trait": "happy_M"}
ONE = {"trait": "happy", "sex": "sex"}


def people(seed=0):
    rng, table = np.random.default_rng(seed), survey(40, traits=1, seed=seed, singles=(6, 4))
    site = np.repeat(rng.choice(["oak", "Pine", "elm", None], 45, p=[0.3, 0.3, 0.3, 0.1]), 2)
    year = pd.Categorical(np.repeat(rng.integers(2019, 2021, 45), 2), [2020, 2019])
    table = table.assign(site=site, year=year, age=rng.integers(1, 4, 90))
    table.loc[3, "happy"] = table.loc[10, "site"] = None
    return table.assign(email=[f"{row}@example.org" for row in range(90)])


def by_pair(table):
    table = wide(table.dropna(subset="couple"))
    return table.rename(columns={"site_F": "site", "year_F": "year"})


READERS = {
    "long": lambda t: partial(mc.MatedPairs.from_long, t, **ONE, pair="couple"),
    "wide": lambda t: partial(mc.MatedPairs.from_wide, by_pair(t), **SIDES, one_sided="single"),
    "register": lambda t: partial(
        mc.MatedPairs.from_register,
        *(t, by_pair(t)),
        **ONE | {"id": "person", "female_id": "person_F", "male_id": "person_M"},
    ),
    "trials": lambda t: partial(
        mc.MatingTrials.from_table, by_pair(t).assign(y=[0, 1] * 20), **SIDES, mated="y"
    ),
}


def rows_left_out(data):
    rows = data.dropped.query("table != 'pairs'") if "table" in data.dropped else data.dropped
    return sorted(rows["row"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("column", ["site", "year"])
@pytest.mark.parametrize("reader", READERS)
def test_regrouping_is_reading_with_that_group(reader, column, seed):
    read = READERS[reader](people(seed).sample(frac=1, random_state=seed))
    found, expected = read().regrouped(column.upper()), read(group=column)
    assert (found.rows, found.groups) == (expected.rows, expected.groups)
    assert found.units.equals(expected.units)
    assert rows_left_out(found) == rows_left_out(expected)
    pd.testing.assert_frame_equal(found.others, expected.others)


def test_a_second_column_divides_the_groups():
    table = people()
    found = mc.MatedPairs.from_long(table, **ONE, pair="couple", group="year").regrouped("site")
    first = found.others.index[: found.sizes[0]]
    expected = table["year"].astype(str) + ", " + table["site"]
    assert [found.groups[code] for code in found.codes[0]] == expected[first].tolist()
    assert found.groups[:2] == ("2020, Pine", "2020, elm")


def test_the_columns_line_up_with_the_individuals_of_any_subset():
    table, rng = people(), np.random.default_rng(0)
    data = mc.MatedPairs.from_long(table, **ONE, pair="couple")
    assert list(data.others) == ["site", "year", "age"]
    part = data.subset([rng.random(size) < 0.6 for size in data.sizes])
    values = np.concatenate([part.female, part.male, part.single_females, part.single_males])
    rows = table.loc[part.others.index]
    np.testing.assert_array_equal(rows["happy"], values[:, 0])
    np.testing.assert_array_equal(rows["age"], part.others["age"].astype(int))


def test_what_cannot_be_a_group_is_refused():
    data = mc.MatedPairs.from_long(people(), **ONE, pair="couple")
    with pytest.raises(InputError, match=r"Pair c\d+ joins the groups"):
        data.regrouped("age")
    with pytest.raises(InputError, match="no column 'email'"):
        data.regrouped("email")
    with pytest.raises(InputError, match="no column 'site'"):
        mc.MatedPairs.from_arrays([1, 2], [3, 4]).regrouped("site")


def test_there_is_a_limit_to_the_columns_kept():
    table = pd.DataFrame(np.tile([[1], [2]], (5, MOST_OTHERS + 9))).add_prefix("q")
    data = mc.MatedPairs.from_wide(table, female_trait="q0", male_trait="q1")
    assert data.others.shape == (20, MOST_OTHERS)


@pytest.mark.parametrize("reader", READERS)
def test_pairs_and_trials_shed_their_other_columns(reader):
    data = READERS[reader](people())()
    assert (data.keeping([]).others, data.keeping([]).rows) == (None, data.rows)
    assert list(data.keeping(["Site"]).others) == ["site"]


def test_logs_and_couples_shed_their_other_columns():
    table = people()
    log = mc.ChoiceLog.from_table(table, chooser="couple", weights="age")
    assert list(log.keeping(["Site"]).frame) == ["couple", "site", "age"]
    couples = mc.Couples.from_long(table, **OPTIONS)
    kept = couples.keeping(["site", "self_t0"])
    assert list(kept.to_frame()) == ["person", "couple", "sex", "site", "ideal_t0", "self_t0"]
    assert kept.rows == couples.rows
    for data in (log, couples):
        with pytest.raises(InputError, match="Did you mean 'email'"):
            data.keeping(["emial"])
