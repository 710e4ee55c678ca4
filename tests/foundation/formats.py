"""One table, saved as each kind of file and held as each kind of frame."""

import pandas as pd
import polars
import pyreadstat

import matechoice as mc
from matechoice.models.formula import Formula

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
}
FORMATS = [*WRITERS, "polars"]


def saved(frame, form, folder, name="table"):
    if form == "polars":
        return polars.from_pandas(frame)
    WRITERS[form](frame, folder / f"{name}.{form}")
    return folder / f"{name}.{form}"


def with_labels(frame, labels, path):
    write = getattr(pyreadstat, f"write_{path.suffix[1:]}")
    write(frame, str(path), variable_value_labels=labels)
    return path


def design(formula, table, **options):
    """The design matrix of a formula, for a table that is read as a log."""
    frame = mc.ChoiceLog.from_table(table, chooser=None, **options).frame
    return design_of(formula, frame)


def design_of(formula, frame):
    formula = Formula(formula)
    learned, matrix = formula.learn_matrix(frame.loc[~formula.missing(frame)])
    return pd.DataFrame(matrix, columns=learned.names)
