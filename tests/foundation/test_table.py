import numpy as np
import pandas as pd
import polars
import pyreadstat
import pytest

from matechoice import InputError
from matechoice.data.columns import typed
from matechoice.data.reading import read_table
from matechoice.data.table import Table

CLEAN = "site,sex,id,bill\nforêt,F,007,23.5\nforêt,M,07,1025.25\npine,F,7,\npine,M,8,-4\n"
COLUMNS = ["site", "sex", "id", "bill"]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")

SAVED_AS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "thousands": SEMICOLONS.replace("1025", "1.025"),
    "quoted decimal commas": CLEAN.replace("23.5", '"23,5"').replace("1025.25", '"1025,25"'),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace("7,\n", "7,NA\n").replace(",", "   "),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Bill lengths; by site, sex and id\n\n" + CLEAN,
    "padded title": "bill;;;\n;;;\n" + SEMICOLONS,
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "empty rows": "\n" + CLEAN.replace("\npine", "\n\n , ,,\npine") + "\n\n",
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "trailing separators in rows alone": CLEAN.replace("5\n", "5,\n"),
    "short row": CLEAN.replace("7,\n", "7\n"),
    "row names": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "case and spaces": CLEAN.replace("site,sex", " Site , SEX").replace(",F,", ", female ,"),
    "decomposed accent": CLEAN.replace("ê", "e\u0302", 1),
    "true minus": CLEAN.replace("-", "−"),
    **{token: CLEAN.replace("7,\n", f"7,{token}\n") for token in ("NA", ".", " ", "n/a", "NaN")},
}


def assert_is_the_clean_table(table):
    assert table.labels("site").tolist() == ["forêt", "forêt", "pine", "pine"]
    assert table.females("sex").tolist() == [1, 0, 1, 0]
    assert table.ids("id").tolist() == ["007", "07", "7", "8"]
    np.testing.assert_array_equal(table.numbers("bill"), [23.5, 1025.25, np.nan, -4])


@pytest.fixture
def read(tmp_path):
    def read(text, columns=COLUMNS, saved_as="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(saved_as))
        return read_table(tmp_path / "table.csv", columns, **options)

    return read


@pytest.fixture
def frame():
    columns = {"site": ["forêt", "forêt", "pine", "pine"], "sex": list("FMFM")}
    return pd.DataFrame(
        columns | {"id": ["007", "07", "7", "8"], "bill": [23.5, 1025.25, None, -4]}
    )


@pytest.mark.parametrize("columns", [COLUMNS, ["id"], []], ids=["all", "one", "none"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_text_as_people_save_it(read, way, columns):
    assert_is_the_clean_table(read(SAVED_AS[way], columns))


WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2, startcol=1),
    "parquet": lambda frame, path: frame.set_index("id").to_parquet(path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_other_formats(frame, tmp_path, suffix):
    path = tmp_path / f"table.{suffix.upper() if suffix == 'parquet' else suffix}"
    WRITERS[suffix](frame, path)
    assert_is_the_clean_table(read_table(path, COLUMNS))
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot be read"):
        read_table(path, COLUMNS)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.astype(dict.fromkeys(["site", "sex", "id"], "category")),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(str),
        lambda frame: frame.set_index("site"),
        lambda frame: frame.set_axis([0, 0, 1, 1]),
        lambda frame: frame.to_dict("list"),
        polars.from_pandas,
    ],
)
def test_frames(frame, convert):
    table = read_table(convert(frame), COLUMNS)
    assert_is_the_clean_table(table)
    assert typed(table, ["id"])["bill"].dtype == float


def test_value_labels_give_sexes_and_leave_ratings_as_numbers(tmp_path):
    codes = pd.DataFrame({"sex": [1.0, 2.0], "rating": [1.0, 4.0]})
    labels = {"sex": {1: "Female", 2: "Male"}, "rating": {1: "not at all"}}
    pyreadstat.write_sav(codes, str(tmp_path / "a.sav"), variable_value_labels=labels)
    table = read_table(tmp_path / "a.sav")
    assert table.females("sex").tolist() == table.females("sex", 1).tolist() == [1, 0]
    assert typed(table).to_dict("list") == {"sex": ["Female", "Male"], "rating": [1, 4]}


def test_the_sheet_is_the_one_with_the_columns(frame, tmp_path):
    def write(sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, sheet in sheets.items():
                sheet.to_excel(book, sheet_name=name, index=False)
        return read_table(tmp_path / "book.xlsx", COLUMNS)

    assert_is_the_clean_table(write({"notes": pd.DataFrame({"about": ["jays"]}), "data": frame}))
    with pytest.raises(InputError, match="'2019' and '2020'"):
        write({"2019": frame, "2020": frame})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_asked_for_and_never_guessed(read, encoding):
    with pytest.raises(InputError, match="encoding="):
        read(CLEAN, saved_as=encoding)
    assert_is_the_clean_table(read(CLEAN, saved_as=encoding, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("bill", "bil"), "no column 'bill'. Did you mean 'bil'"),
        (CLEAN.replace("23.5", "23.5 mm"), "'bill', row 2, holds '23.5 mm'"),
        ("Title\n\n" + CLEAN.replace("-4", "inf"), "'bill', row 7, holds 'inf'"),
        (CLEAN.replace("23.5", "23,5"), "row 2 has more cells"),
        (CLEAN + "pine,M,9,3\n" * 200 + "pine,M,9,3,5\n", "row 206 has more cells"),
        (CLEAN.replace("pine", '"pine', 1), "quotation mark"),
        (CLEAN.replace(",", " "), "row 4 has too few cells"),
        (CLEAN.replace("bill", "bill,Bill,bill"), "2 columns are named 'bill'"),
        (CLEAN.replace(",M,", ",U,", 1), "'sex', row 3, holds 'U'"),
        (CLEAN.replace(",M,", ",0,").replace(",F,", ",1,"), "female_code="),
        (CLEAN + "Total,,,1044.75\n", "Row 6 is labelled 'Total'"),
        (CLEAN + "\n,,mean:,348.25\n,,SD,586\n", "Row 7 is labelled 'mean:'"),
        ("site,sex,id,bill\n", "no rows"),
        (" \n", "empty"),
    ],
)
def test_bad_input_names_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        assert_is_the_clean_table(read(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x;y\n1,234;1\n", None),
        ("x;y\n1.234;1\n", None),
        ('x,y\n"1,234",1\n', None),
        ("x,y\n1.234,1\n", 1.234),
        ("x;y\n1,234;1\n0,5;1\n", 1.234),
        ("x;y\n1,234;2,5\n", 1.234),
        ("x;y\n1.234;2,5\n", 1234),
        ('x,y\n"1,234",2.5\n', 1234),
        ("x;y\n1 234,5;1\n", 1234.5),
        ("x;y\n1,5E-03;1\n", 0.0015),
    ],
)
def test_a_mark_is_read_from_evidence_or_asked_for(read, text, expected):
    if expected is not None:
        assert read(text, ["x"]).numbers("x")[0] == expected
        return
    with pytest.raises(InputError, match="decimal="):
        read(text, ["x"]).numbers("x")
    with pytest.raises(InputError, match="decimal="):
        Table(typed(read(text, ["x"]))).numbers("x")
    assert {read(text, ["x"], decimal=mark).numbers("x")[0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize("seed", range(5))
def test_numbers_survive_any_dialect_to_the_last_digit(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(30, 3)) * 10.0 ** rng.integers(-8, 9, size=(30, 3))
    for separator, mark in (",.", ";,", ";.", "\t,", "\t.", ",,"):
        frame = pd.DataFrame(values, columns=list("abc"))
        frame.to_csv(tmp_path / "t.csv", sep=separator, decimal=mark, index=False)
        np.testing.assert_array_equal(typed(read_table(tmp_path / "t.csv")), values)


def test_labels_merge_by_case_but_genotypes_do_not():
    table = read_table({"site": ["Oak", "oak ", "oak", "PINE"], "locus": ["AA", "Aa", "aa", "aa"]})
    assert table.labels("site").tolist() == ["oak", "oak", "oak", "PINE"]
    assert table.labels("locus").tolist() == ["AA", "Aa", "aa", "aa"]


def test_a_category_is_no_summary_row():
    for builds in (["slim", "average", "average"], ["Average", *["slim"] * 20, "average"]):
        assert len(read_table({"build": builds, "height": range(len(builds))})) == len(builds)


def test_ids_keep_their_kind(read):
    assert read("id,x\n1.0,1\n,2\n0.0,3\n", ["id"]).ids("id").tolist() == [1, None, 0]
    assert read_table({"id": [1.0, np.nan], "x": [1, 2]}).ids("id").tolist() == [1, None]
    assert read_table({"id": ["1", "2"]}).ids("id").tolist() == ["1", "2"]


def test_codes_for_sex():
    table = read_table({"sex": [0, 1, 1, None], "x": [1, 2, 3, 4]})
    np.testing.assert_array_equal(table.females("sex", "0"), [1, 0, 0, np.nan])
    with pytest.raises(InputError, match="female_code=2"):
        table.females("sex", 2)
    with pytest.raises(InputError, match="row 3, holds '9'"):
        read_table({"sex": [0, 1, 1, 9]}).females("sex", 0)


def test_binary_outcomes():
    table = read_table({"a": ["Yes", "no", ""], "b": [True, False, None], "c": [1, 2, 2]})
    for name in "ab":
        np.testing.assert_array_equal(table.binary(name), [1, 0, np.nan])
    with pytest.raises(InputError, match=r"'c'.*values are 1 and 2"):
        table.binary("c")


def test_patterns():
    table = read_table({"Ideal Kindness": [1], "ideal_age": [2], "self_age": [3]})
    assert table.matching("ideal_*") == {"Ideal Kindness": "kindness", "ideal_age": "age"}
