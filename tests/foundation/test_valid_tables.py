"""Tables that resemble a faulty one, or have a fault in a column that nothing uses."""

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice import InputError
from matechoice.data.reading import read_table

from ..couples.surveys import OPTIONS, survey, wide
from .formats import design, design_of

SIDES = {"female_trait": "her", "male_trait": "him"}
# The last four are ordinary values, and none is near the mean or an extreme of those above it.
PAIRS = pd.DataFrame(
    {
        "her": [*np.linspace(20, 26, 16).round(1), 21.5, 24.5, 21.4, 24.6],
        "him": [*np.linspace(28, 22, 16).round(1), 26.5, 23.6, 23.5, 26.4],
    }
)
STATISTICS = {
    "Mean": lambda table: table.mean(),
    "Median": lambda table: table.median(),
    "SD": lambda table: table.std(),
    "SE": lambda table: table.sem(),
    "Var": lambda table: table.var(),
    "CV": lambda table: table.std() / table.mean(),
    "Min": lambda table: table.min(),
    "Max": lambda table: table.max(),
    "Range": lambda table: table.max() - table.min(),
    "N": lambda table: table.count(),
    "Total": lambda table: table.sum(),
}
UNUSABLE = {
    "an open decimal mark": ["1,234", "2,500"],
    "both marks": ["1.5", "2,5", "1,234"],
    "binary data": [b"\x01\xff", b"\x00"],
    "nested records": [(1, [2]), (3, [4])],
    "complex numbers": [1j, 2j],
}


@pytest.mark.parametrize("name", STATISTICS)
def test_a_person_or_a_site_may_have_the_name_of_a_statistic(name):
    people = PAIRS.assign(name=[*(f"p{n}" for n in range(19)), name], sex="F")
    # One of a site's rows may well be at the mean, or be the largest.
    sites = pd.concat([PAIRS, PAIRS.agg(["mean", "max"])]).assign(site=["a"] * 16 + [name] * 6)
    for table in (people[["name", "sex", *PAIRS]], sites[["site", *PAIRS]]):
        assert mc.MatedPairs.from_wide(table, **SIDES).sizes[0] == len(table)
    if name in ("Mean", "Median", "Total"):
        with pytest.raises(InputError, match=f"labelled '{name}'"):
            mc.MatedPairs.from_wide(people[["name", *PAIRS]], **SIDES)
    else:
        assert mc.MatedPairs.from_wide(people[["name", *PAIRS]], **SIDES).sizes[0] == 20


def test_a_list_of_names_may_end_with_max():
    table = {"him": [*"ABCDEFGHIJK", "Max"], "her": [*"LMOPQRSTUVW", "Ann"]}
    assert len(read_table(table)) == 12


@pytest.mark.parametrize("label", ["Mean", "Total"])
def test_a_mean_for_each_site_is_refused(label):
    table = PAIRS.assign(site=np.repeat(list("abcd"), 5))
    footers = table.groupby("site", as_index=False).mean().assign(nest=label)
    table = pd.concat([table.assign(nest=range(20)), footers], ignore_index=True)
    with pytest.raises(InputError, match=f"Row 20 is labelled '{label}'"):
        mc.MatedPairs.from_wide(table[["nest", "site", *PAIRS]], **SIDES)


@pytest.mark.parametrize("name", STATISTICS)
@pytest.mark.parametrize("by_site", [False, True])
@pytest.mark.parametrize("sites", [["north", "south"], [1, 2]])
def test_a_true_footer_is_refused_even_if_it_lies_among_the_values(name, by_site, sites, tmp_path):
    rng = np.random.default_rng(0)
    for mean, sd in [(0, 1), (2, 1), (23, 1), (20, 15), (0.5, 0.2)]:
        table = pd.DataFrame(rng.normal(mean, sd, (30, 2)), columns=["her", "him"])
        table[15:] += 3 * sd * by_site
        footer = STATISTICS[name](table[15:] if by_site else table).round(2)
        table.loc[30] = footer
        table.insert(0, "site", np.repeat(sites, [15, 16]))
        table.insert(0, "nest", [*range(30), name])
        table.to_csv(tmp_path / "a.csv", index=False, sep=";", decimal=",")
        with pytest.raises(InputError, match=f"Row 32 is labelled '{name}'"):
            mc.MatedPairs.from_wide(tmp_path / "a.csv", **SIDES)


@pytest.mark.parametrize("cells", UNUSABLE.values(), ids=UNUSABLE)
def test_an_unused_column_stops_no_reader(cells):
    table = survey(6)
    messy = table.assign(other=(cells * 6)[:12])
    for read in (
        lambda table: mc.Couples.from_long(table, **OPTIONS).rows,
        lambda table: mc.Couples.from_wide(wide(table), scale=(0, 10)).rows,
        lambda table: mc.MatedPairs.from_long(table, trait="happy", sex="sex", pair="couple").rows,
        lambda table: design("happy", table).to_numpy().tolist(),
    ):
        assert read(messy) == read(table)


def test_an_open_decimal_mark_is_asked_about_when_its_column_is_used(tmp_path):
    (path := tmp_path / "a.csv").write_text("y;pay\n1;1.234\n0;2.500\n1;980\n")
    frame = mc.ChoiceLog.from_table(path, chooser=None).frame
    for read in (lambda: design_of("pay", frame), lambda: design("pay", frame.copy())):
        with pytest.raises(InputError, match=r"'pay', row 2 .*decimal="):
            read()
    for source in (path, frame.copy()):
        assert design("pay", source, decimal=",")["pay"].tolist() == [1234, 2500, 980]


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pd.DataFrame, np.ma.array])
def test_complex_numbers_are_no_measurements(kind):
    with pytest.raises(InputError, match="male must hold numbers only"):
        mc.MatedPairs.from_arrays(PAIRS["her"], kind(PAIRS["him"].to_numpy() + 1j))


def test_complex_numbers_are_no_term():
    with pytest.raises(InputError, match="not a number"):
        design("x", {"x": [1j, 2j, 3 + 1j]})


def test_decades_are_categories_and_seconds_are_not():
    assert design("x", {"x": ["20s", "30s", "40s"]}).columns.tolist() == ["x[30s]", "x[40s]"]
    with pytest.raises(InputError, match="Remove its unit"):
        design("x", {"x": ["10s", "20s", "30s", "45s"]})


def test_an_index_may_repeat_a_column():
    table = PAIRS.set_index("her", drop=False).set_index("him", append=True)
    clean = mc.MatedPairs.from_wide(PAIRS, **SIDES)
    assert mc.MatedPairs.from_wide(table, **SIDES).rows == clean.rows
