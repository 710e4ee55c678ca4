"""Staged encounters, each of which ended in mating or did not."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..arguments import checked
from ..errors import InputError
from ..reading import Source, read_table
from .groups import NO_GROUP, Groups, other_columns
from .measured import (
    Columns,
    Measured,
    left_out,
    measurements,
    reasons,
    trait_columns,
)
from .moments import Moments, Sample


@dataclass(frozen=True, eq=False, repr=False)
class MatingTrials(Measured):
    """Encounters between one female and one male. Make it with `from_table`.

    Attributes:
        mated: Whether each encounter ended in mating.
        group: The group of each, as a position in `groups`.
        ids: Their row numbers.
        file_rows: The numbers of all the rows, if they were read from a file.
    """

    mated: np.ndarray
    group: np.ndarray
    ids: np.ndarray
    file_rows: np.ndarray | None = None

    @staticmethod
    @checked
    def from_table(
        table: Source,
        *,
        female_trait: Columns,
        male_trait: Columns,
        mated: str,
        group: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "MatingTrials":
        """Read a table with a row for each encounter.

        Args:
            table: A path or a DataFrame.
            female_trait: The column of the female's measurement, or a list of columns.
            male_trait: The same for the male.
            mated: The column of outcomes: 0/1, true/false or yes/no.
            group: The column of known populations, if there are several.
            encoding: The encoding of a text file; UTF-8 by default.
            decimal: "." or ",", where numbers such as 1,234 leave it open.
        """
        columns = trait_columns(female_trait, male_trait)
        wanted = [*columns[0], *columns[1], mated, group]
        cells = read_table(table, wanted, encoding=encoding, decimal=decimal)
        if set(map(cells.find, columns[0])) & set(map(cells.find, columns[1])):
            raise InputError("female_trait= and male_trait= name the same column. Name two.")
        female, male = (measurements(cells, names) for names in columns)
        outcome, labels = cells.binary(mated), Groups.of(cells, group)
        why = reasons(
            (np.isnan(female + male).any(axis=1), "missing measurement"),
            (np.isnan(outcome), "missing outcome"),
            (labels.missing, NO_GROUP),
        )
        kept = why == ""
        groups, (codes,) = labels.coded(kept)
        measured = female[kept], male[kept], columns, groups, left_out(cells, why)
        trials = outcome[kept] == 1, codes, cells.rows[kept], cells.file_rows
        return MatingTrials(*measured, *trials, others=other_columns(cells, wanted, kept))

    @checked
    def regrouped(self, column: str) -> "MatingTrials":
        """The same trials, grouped by one of their `others` as well as by any groups they have.

        A trial that lacks a value there is left out, and recorded in `dropped`.
        """
        table, groups, data = self._split_by(column, self.group)
        kept = ~groups.missing
        names, (codes,) = groups.coded(kept)
        return replace(
            data,
            **{name: getattr(self, name)[kept] for name in ("female", "male", "mated", "ids")},
            groups=names,
            group=codes,
            dropped=self._also_dropped(table.rows, reasons((groups.missing, NO_GROUP))),
            others=None if data.others is None else data.others.loc[kept],
        )

    @cached_property
    def sample(self) -> Sample:
        """The moments of each group, with those that did not mate as singles."""
        yes, no, count = self.mated, ~self.mated, self.n_groups
        return Sample.of(
            Moments.of((self.female[yes], self.male[yes]), self.group[yes], count),
            Moments.of((self.female[no],), self.group[no], count),
            Moments.of((self.male[no],), self.group[no], count),
        )

    @property
    def units(self) -> pd.Index:
        return pd.Index(self.ids, name="row")

    def counts(self) -> pd.DataFrame:
        """The numbers of trials and of matings in each group."""
        counts = {"trials": self.sample.sexes[0].count, "matings": self.sample.pairs.count}
        return pd.DataFrame(counts, index=pd.Index(self.groups or ["all"], name="group"))

    def _arrays(self) -> list[np.ndarray]:
        return [self.female, self.male, self.mated, self.group]

    def __repr__(self) -> str:
        groups = f" in {len(self.groups)} groups" if self.groups else ""
        return (
            f"MatingTrials({', '.join(self.traits)}: {len(self.mated):,} trials and "
            f"{self.mated.sum():,} matings{groups})"
        )
