"""What pairs and trials share: named traits, measured in both sexes, in known groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..digest import digest
from ..errors import InputError, check_limit, listed
from ..table import Table, dropped_rows
from .moments import Sample

SEXES = ("female", "male")
MOST_TRAITS = 20
MOST_GROUPS = 500

# One column's name, or several.
Columns = str | Sequence[str]


@dataclass(frozen=True, eq=False, repr=False)
class Measured:
    """Females beside males.

    Attributes:
        female: The [pair, trait] measurements of the females.
        male: Those of their partners.
        columns: The names of the female traits, and of the male traits.
        groups: The names of the groups; empty if there are none.
        dropped: The rows that were left out, and why.
    """

    female: np.ndarray
    male: np.ndarray
    columns: tuple[tuple[str, ...], ...]
    groups: tuple[str, ...]
    dropped: pd.DataFrame

    def __post_init__(self) -> None:
        check_limit("traits", self.female.shape[1], MOST_TRAITS)
        check_limit("groups", len(self.groups), MOST_GROUPS)
        for array in self._arrays():
            array.flags.writeable = False

    @cached_property
    def traits(self) -> tuple[str, ...]:
        """A name for each trait. One that differs between the sexes is "female's / male's"."""
        return tuple(f if f == m else f"{f} / {m}" for f, m in zip(*self.columns, strict=True))

    @property
    def n_groups(self) -> int:
        return max(len(self.groups), 1)

    @cached_property
    def sample(self) -> Sample:
        raise NotImplementedError

    @cached_property
    def rows(self) -> str:
        """A digest. The moments see every value, and a few hundred rows see the order."""
        spaced = [array[:: len(array) // 256 + 1] for array in self._arrays()]
        sexes = self.sample.sexes
        return digest(
            np.concatenate([*spaced, *self.sample.pairs, *sexes[0], *sexes[1]], axis=None)
        )

    def _arrays(self) -> list[np.ndarray]:
        return [self.female, self.male]

    def within(self, group: int | np.integer) -> str:
        """A phrase that names a group, if there are groups."""
        return f" in group {self.groups[group]!r}" if self.groups else ""

    def check_variation(self) -> None:
        """Refuse traits that do not vary, or that repeat one another."""
        for sex, names, moments in zip(SEXES, self.columns, self.sample.sexes, strict=True):
            constant = moments.squares <= 1e-24 * moments.count[:, None] * moments.mean**2
            for group, trait in np.argwhere(constant):
                raise InputError(
                    f"Column {names[trait]!r} is {moments.mean[group, trait]:g} for every {sex}"
                    f"{self.within(group)}. A trait must vary: check the column."
                )
            if len(names) > 1:
                size = np.sqrt(moments.squares)
                values, vectors = np.linalg.eigh(moments.scatter / size[:, None] / size[..., None])
                for group in np.flatnonzero(values[:, 0] < 1e-9):
                    tied = np.compress(np.abs(vectors[group, :, 0]) > 1e-3, names).tolist()
                    raise InputError(
                        f"Columns {listed(map(repr, tied))} are exact functions of one another in "
                        f"{sex}s{self.within(group)}. Leave one out."
                    )


def trait_columns(female: Columns, male: Columns) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The female and the male columns, which correspond one to one."""
    first, second = (
        (names,) if isinstance(names, str) else tuple(names) for names in (female, male)
    )
    if not first or len(first) != len(second):
        raise InputError(
            f"Give as many female traits as male ones, and at least one: {len(first)} and "
            f"{len(second)} were given."
        )
    check_limit("traits", len(first), MOST_TRAITS)
    if len(set(zip(first, second, strict=True))) < len(first):
        raise InputError(f"A trait is named twice in {listed(map(repr, first))}. Name it once.")
    return first, second


def unnamed(traits: int) -> tuple[str, ...]:
    """Names for traits that were given none."""
    return tuple(f"trait {n + 1}" for n in range(traits)) if traits > 1 else ("trait",)


def measurements(table: Table, names: Sequence[str]) -> np.ndarray:
    """The [row, trait] values of some columns."""
    return np.column_stack([table.numbers(name) for name in names])


def group_labels(table: Table, group: str | None) -> np.ndarray:
    """Each row's group, None where it is missing, and "" throughout if there are no groups."""
    return np.full(len(table), "", dtype=object) if group is None else table.labels(group)


def coded(*labels: np.ndarray) -> tuple[tuple[str, ...], tuple[Any, ...]]:
    """The sorted names of the groups, and each array of labels as positions among them."""
    codes, names = pd.factorize(np.concatenate(labels), sort=True)
    ends = np.cumsum([len(part) for part in labels])[:-1]
    return tuple(str(name) for name in names if name), tuple(np.split(codes, ends))


def reasons(*faults: tuple[Any, str]) -> np.ndarray:
    """For each row, the first of the reasons that applies to it, or ""."""
    found = np.full(len(faults[0][0]), "", dtype=object)
    for applies, reason in reversed(faults):
        found[applies] = reason
    return found


def left_out(table: Table, why: np.ndarray) -> pd.DataFrame:
    """The record of the rows that have a reason."""
    return dropped_rows(table.rows[why != ""], why[why != ""].tolist())


def nothing_dropped() -> pd.DataFrame:
    """An empty record. Copying one is ten times quicker than making one."""
    return _empty_record().copy(deep=False)


@cache
def _empty_record() -> pd.DataFrame:
    return dropped_rows()


def as_measurements(values: Any, name: str, traits: int | None = None) -> np.ndarray:
    """An array that the user gave, as a [row, trait] copy."""
    try:
        if isinstance(values, pd.Series | pd.DataFrame):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        array = np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only: {error}.") from None
    if array.ndim == 1:
        array = array.reshape(len(array), 1 if len(array) else traits or 1)
    if array.ndim != 2 or array.shape[1] != (traits or array.shape[1] or 1):
        raise InputError(
            f"{name} has shape {array.shape}. Give one value for each individual, or a row for "
            "each with the same traits as in the other arrays."
        )
    return array
