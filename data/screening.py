"""Logs of who was shown whom, and what they did."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from .arguments import checked
from .columns import typed
from .errors import InputError, check_count, check_share
from .header import as_names
from .labels import alphabetical
from .reading import Source, read_table
from .readonly import ReadOnlyFrame
from .table import Table


@dataclass(frozen=True, eq=False, repr=False)
class ChoiceLog:
    """One row per chooser and option, with a column per stage that says whether it passed.

    Attributes:
        frame: The rows, indexed by their numbers in the user's table. It cannot be edited.
        chooser: The column of choosers' ids. With None, each row is its own chooser.
        trials: The column that counts the options in a row, if outcomes are counts.
        weights: The column that says how many rows each row stands for.
        file_rows: If the table was a file, the numbers of all its rows.
    """

    frame: pd.DataFrame
    chooser: str | None
    trials: str | None = None
    weights: str | None = None
    file_rows: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "frame", ReadOnlyFrame(self.frame.copy(deep=False)))

    @staticmethod
    @checked
    def from_table(
        table: Source,
        *,
        chooser: str | None,
        trials: str | None = None,
        weights: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "ChoiceLog":
        """Read a log.

        Args:
            table: A path or a data frame.
            chooser: The column of choosers' ids. None makes each row its own chooser.
            trials: For an aggregated log, the column that counts the options in each row. Each
                stage's outcome is then the number of them that passed.
            weights: The column that says how many rows each row stands for.
            encoding: The encoding of a text file; UTF-8 by default.
            decimal: "." or ",", where numbers such as 1,234 leave it open.
        """
        read = read_table(table, [chooser, trials, weights], encoding=encoding, decimal=decimal)
        chooser, trials, weights = (name and read.find(name) for name in (chooser, trials, weights))
        if trials:
            _counts(read, trials)
        if weights:
            read.refuse(read.numbers(weights) < 0, weights, "but a weight cannot be negative")
        frame = typed(read, [chooser] if chooser else [])
        columns = {name: _compact(column, name == chooser) for name, column in frame.items()}
        frame = pd.DataFrame(columns, copy=False)
        return ChoiceLog(frame, chooser, trials, weights, read.file_rows)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"ChoiceLog of {len(self):,} rows and {len(self.choosers()[1]):,} choosers"

    def choosers(self) -> tuple[np.ndarray, pd.Index]:
        """Each row's position among the sorted ids (-1 where it has none), and those ids."""
        if self.chooser is None:
            return np.arange(len(self)), self.frame.index.rename("row")
        codes, ids = pd.factorize(self.frame[self.chooser], sort=True)
        return codes, pd.Index(list(ids), name=self.chooser)

    def column(self, name: str | None) -> np.ndarray:
        """The `trials` or the `weights`, which are 1 where the log has none."""
        return np.ones(len(self)) if name is None else self.frame[name].to_numpy(dtype=float)

    def passes(self, outcome: str) -> np.ndarray:
        """How many of each row's options passed a stage; NaN where the cell is empty."""
        table = Table(self.frame)
        return _counts(table, table.find(outcome)) if self.trials else table.binary(outcome)

    @checked
    def take(self, rows: np.ndarray | pd.Series | Sequence[bool]) -> "ChoiceLog":
        """The log of the rows where a boolean array is true."""
        return replace(self, frame=self.frame.loc[rows])

    @checked
    def keeping(self, columns: str | Iterable[str]) -> "ChoiceLog":
        """The log with only its chooser, trials and weights, and these columns."""
        own = filter(None, [self.chooser, self.trials, self.weights])
        return replace(self, frame=Table(self.frame).only([*own, *as_names(columns)]))

    @checked
    def split(
        self, holdout: float = 0.2, *, seed: int | None = None
    ) -> tuple["ChoiceLog", "ChoiceLog"]:
        """Divide the choosers at random: a log to fit, and one with the share `holdout`."""
        check_share("holdout", holdout)
        if seed is not None:
            check_count("seed", seed, least=0)
        codes, ids = self.choosers()
        if len(ids) < 2:
            raise InputError("A log needs at least two choosers to be split.")
        count = min(max(round(holdout * len(ids)), 1), len(ids) - 1)
        held = np.isin(codes, np.random.default_rng(seed).permutation(len(ids))[:count])
        return self.take(~held), self.take(held)

    @checked
    def complete(self, *models: Any) -> "ChoiceLog":
        """The rows that all these models can use, so that their fits can be compared.

        A row that lacks a value only at a later stage stays, with that stage's outcome emptied:
        removing it would remove passes, and no rejections, from the earlier stages.
        """
        keep, emptied = np.ones(len(self), dtype=bool), {}
        for model in models:
            if not hasattr(model, "decisions") or isinstance(model, type):
                raise InputError(f"Each of the models must be a Screening, not {model!r}.")
            first, *later = model.decisions(self)[0]
            keep &= first.used
            for stage in later:
                name = Table(self.frame).find(stage.outcome)
                emptied[name] = np.where(stage.lost, np.nan, emptied.get(name, self.passes(name)))
        return replace(self, frame=self.frame.assign(**emptied)).take(keep)


def _compact(column: pd.Series, is_ids: bool) -> pd.Series:
    """Text as a Categorical, whose labels are then tidied once each, and not once a row."""
    if is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    column = column.astype("category")
    if is_ids:
        return column
    # In a formula's order, so that a copy of the frame that is read again gives the same fit.
    return column.cat.reorder_categories(sorted(column.cat.categories, key=alphabetical))


def _counts(table: Table, name: str) -> np.ndarray:
    values = table.numbers(name)
    table.refuse((values < 0) | (values % 1 > 0), name, "but a count is a whole number, 0 or more")
    return values
