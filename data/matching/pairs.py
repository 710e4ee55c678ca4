"""Mated pairs and singles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..arguments import checked
from ..errors import InputError
from ..reading import Source, read_table
from ..table import dropped_rows
from . import readers
from .arrays import as_measurements
from .groups import NO_GROUP
from .measured import Columns, Measured, nothing_dropped, reasons, trait_columns, unnamed
from .moments import Moments, Sample

KINDS = ("pair", "single female", "single male")


@dataclass(frozen=True, eq=False, repr=False)
class MatedPairs(Measured):
    """Measured individuals, some in pairs. Make it with one of the `from_` methods.

    Every trait option takes one column or a list of them. A pair with a missing measurement is
    left out whole and recorded in `dropped`: the partner does not become a single.

    Attributes:
        single_females: The [single, trait] measurements of the females in no pair.
        single_males: Those of the males.
        codes: The group of each pair, single female and single male, as a position in `groups`.
        ids: Their ids or row numbers; None if they are numbered from 0.
    """

    single_females: np.ndarray
    single_males: np.ndarray
    codes: tuple[np.ndarray, ...]
    ids: tuple[np.ndarray, ...] | None = None

    @staticmethod
    @checked
    def from_long(
        table: Source,
        *,
        trait: Columns | None = None,
        sex: str,
        pair: str,
        group: str | None = None,
        female_trait: Columns | None = None,
        male_trait: Columns | None = None,
        female_code: str | float | bool | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "MatedPairs":
        """Read a table with a row for each individual.

        Args:
            table: A path or a DataFrame.
            trait: The column of measurements.
            sex: The column of sexes.
            pair: The column in which partners share an id. It is empty for a single.
            group: The column of known populations, if there are several.
            female_trait: With `male_trait`, in place of `trait`: a different trait in each sex.
            male_trait: The male trait that is set against `female_trait`.
            female_code: The code for female, if sex is coded.
            encoding: The encoding of a text file; UTF-8 by default.
            decimal: "." or ",", where numbers such as 1,234 leave it open.
        """
        columns = _either(trait, female_trait, male_trait)
        wanted = [*columns[0], *columns[1], sex, pair, group]
        cells = read_table(table, wanted, encoding=encoding, decimal=decimal)
        return MatedPairs(**readers.long(cells, columns, sex, pair, group, female_code))

    @staticmethod
    @checked
    def from_wide(
        table: Source,
        *,
        female_trait: Columns,
        male_trait: Columns,
        group: str | None = None,
        one_sided: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "MatedPairs":
        """Read a table with a row for each pair.

        If a row has one side empty, `one_sided` must say whether that is a "single" or a
        "missing" measurement. The other options are as in `from_long`.
        """
        columns = trait_columns(female_trait, male_trait)
        wanted = [*columns[0], *columns[1], group]
        cells = read_table(table, wanted, encoding=encoding, decimal=decimal)
        return MatedPairs(**readers.wide(cells, columns, group, one_sided))

    @staticmethod
    @checked
    def from_register(
        individuals: Source,
        pairs: Source,
        *,
        id: str,
        trait: Columns | None = None,
        sex: str,
        female_id: str,
        male_id: str,
        group: str | None = None,
        repeats: str | None = None,
        female_trait: Columns | None = None,
        male_trait: Columns | None = None,
        female_code: str | float | bool | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "MatedPairs":
        """Read a register of individuals, and a list of pairs that names them by `id`.

        Whoever is in no listed pair is a single. If anyone is in several pairs, `repeats` must
        say whether to "keep" them all or only the "first". `female_id` and `male_id` are columns
        of `pairs`; the other options describe `individuals`, as in `from_long`.
        """
        columns = _either(trait, female_trait, male_trait)
        wanted = [*columns[0], *columns[1], id, sex, group]
        read = partial(read_table, encoding=encoding, decimal=decimal)
        register = read(individuals, wanted, argument="individuals")
        listing = read(pairs, [female_id, male_id], argument="pairs")
        animals = readers.Individuals.of(register, columns, sex, group, female_code)
        return MatedPairs(**readers.register(animals, id, listing, (female_id, male_id), repeats))

    @staticmethod
    @checked
    def from_arrays(
        female: Any,
        male: Any,
        single_females: Any = (),
        single_males: Any = (),
        *,
        traits: Columns | None = None,
    ) -> "MatedPairs":
        """Take arrays with a value, or a row of traits, for each individual.

        `female[i]` is paired with `male[i]`. NaN is a missing measurement. `traits` names the
        traits, for tables and figures.
        """
        arrays = {"female": as_measurements(female, "female")}
        width = arrays["female"].shape[1]
        others = {"male": male, "single_females": single_females, "single_males": single_males}
        arrays |= {name: as_measurements(values, name, width) for name, values in others.items()}
        sizes = [len(array) for array in arrays.values()]
        if sizes[0] != sizes[1]:
            raise InputError(
                f"female has {sizes[0]:,} values and male has {sizes[1]:,}. Give one of each for "
                "every pair, and the rest as single_females or single_males."
            )
        names = unnamed(width) if traits is None else traits
        columns = trait_columns(names, names)
        if len(columns[0]) != width:
            raise InputError(f"traits has {len(columns[0])} names for {width} columns.")
        x, y, females, males = arrays.values()
        codes = tuple(np.zeros(size, dtype=np.int8) for size in sizes[1:])
        data = MatedPairs(x, y, columns, (), nothing_dropped(), females, males, codes)
        if all(np.isfinite(array.sum()) for array in arrays.values()):
            return data
        for name, array in arrays.items():
            for row in np.flatnonzero(np.isinf(array).any(axis=1)):
                raise InputError(f"{name}[{row}] is infinite. Correct it, or make it NaN.")
        whole: list[Any] = [~np.isnan(array).any(axis=1) for array in (x + y, females, males)]
        rows = [np.flatnonzero(~kept) for kept in whole]
        why = np.repeat(
            [f"{kind} with a missing measurement" for kind in KINDS], list(map(len, rows))
        )
        return replace(data.subset(whole), dropped=dropped_rows(np.concatenate(rows), why.tolist()))

    @cached_property
    def sample(self) -> Sample:
        """The moments of each group."""
        parts = zip(self.parts, self.codes, strict=True)
        return Sample.of(*(Moments.of(part, codes, self.n_groups) for part, codes in parts))

    @property
    def parts(self) -> tuple[tuple[np.ndarray, ...], ...]:
        """The measurements of the pairs, of the single females and of the single males."""
        return (self.female, self.male), (self.single_females,), (self.single_males,)

    @property
    def units(self) -> pd.Index:
        """The kind and id of each pair, then each single female, then each single male."""
        kinds = pd.Categorical.from_codes(np.repeat([0, 1, 2], self.sizes), pd.Index(KINDS))
        return pd.MultiIndex.from_arrays([kinds, np.concatenate(self._ids)], names=["kind", "id"])

    @property
    def sizes(self) -> list[int]:
        """The numbers of pairs, single females and single males."""
        return [len(codes) for codes in self.codes]

    def counts(self) -> pd.DataFrame:
        """The numbers of pairs and singles in each group."""
        sample, names = self.sample, ("pairs", "single_females", "single_males")
        counts = [moments.count for moments in (sample.pairs, *sample.singles)]
        index = pd.Index(self.groups or ["all"], name="group")
        return pd.DataFrame(dict(zip(names, counts, strict=True)), index=index)

    @checked
    def subset(self, keep: Sequence[np.ndarray]) -> "MatedPairs":
        """The pairs, single females and single males that three masks select."""
        codes = [part[kept] for part, kept in zip(self.codes, keep, strict=True)]
        present, others = np.unique(np.concatenate(codes)), self.others
        if others is not None:
            parts = zip(self._rows_of_others, [keep[0], *keep], strict=True)
            others = others.iloc[np.concatenate([rows[kept] for rows, kept in parts])]
        return replace(
            self,
            female=self.female[keep[0]],
            male=self.male[keep[0]],
            single_females=self.single_females[keep[1]],
            single_males=self.single_males[keep[2]],
            groups=tuple(self.groups[code] for code in present) if self.groups else (),
            codes=tuple(np.searchsorted(present, part) for part in codes),
            ids=tuple(ids[kept] for ids, kept in zip(self._ids, keep, strict=True)),
            others=others,
        )

    @checked
    def regrouped(self, column: str) -> "MatedPairs":
        """The same data, grouped by one of its `others` as well as by any groups that it has.

        Whoever lacks a value there is left out, with any partner, and recorded in `dropped`.
        """
        table, groups, data = self._split_by(column, np.concatenate([self.codes[0], *self.codes]))
        hers, his, *singles = self._rows_of_others
        pairs = np.column_stack([hers, his])
        readers.check_partners(table, groups, pairs, self._ids[0], "group by another column")
        keep = [~groups.missing[pairs].any(axis=1), *(~groups.missing[rows] for rows in singles)]
        kept = np.concatenate([keep[0], *keep])
        why = reasons((groups.missing, NO_GROUP), (~kept, readers.PARTNER))
        names, codes = groups.coded(
            *(rows[k] for rows, k in zip([hers, *singles], keep, strict=True))
        )
        dropped = self._also_dropped(table.rows, why)
        return replace(data.subset(keep), groups=names, codes=codes, dropped=dropped)

    @property
    def _rows_of_others(self) -> list[np.ndarray]:
        """Those of the females of the pairs, their males, the single females and single males."""
        sizes = [self.sizes[0], *self.sizes]
        return np.split(np.arange(sum(sizes)), np.cumsum(sizes[:-1]))

    @property
    def _ids(self) -> tuple[np.ndarray, ...]:
        return self.ids or tuple(map(np.arange, self.sizes))

    def _arrays(self) -> list[np.ndarray]:
        return [self.female, self.male, self.single_females, self.single_males, *self.codes]

    def __repr__(self) -> str:
        pairs, females, males = self.sizes
        groups = f" in {len(self.groups)} groups" if self.groups else ""
        dropped = f"; {len(self.dropped):,} rows left out" if len(self.dropped) else ""
        return (
            f"MatedPairs({', '.join(self.traits)}: {pairs:,} pairs, {females:,} single females "
            f"and {males:,} single males{groups}{dropped})"
        )


def _either(
    trait: Columns | None, female: Columns | None, male: Columns | None
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if trait is not None and female is None and male is None:
        return trait_columns(trait, trait)
    if trait is None and female is not None and male is not None:
        return trait_columns(female, male)
    raise InputError(
        "Name the column of measurements with trait=, or one for each sex with female_trait= and "
        "male_trait=."
    )
