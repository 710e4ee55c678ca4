"""The people on one side of a market, and the questions that they answered."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_limit, suggest
from ..header import name_key

# A market holds three matrices of women by men: 5.4 GB at this size.
MOST_PEOPLE = 15_000
MOST_TRAITS = 500


@dataclass(frozen=True)
class Questionnaire:
    """What was rated, and on what scale.

    Attributes:
        traits: The name of each trait.
        scale: The lowest and the highest possible rating.
        ideal_columns: The column that holds each trait's ideal, if a table was read.
        trait_columns: The column that holds each trait's self-rating.
    """

    traits: tuple[str, ...]
    scale: tuple[float, float]
    ideal_columns: tuple[str, ...] = ()
    trait_columns: tuple[str, ...] = ()

    @property
    def range(self) -> float:
        return self.scale[1] - self.scale[0]

    @property
    def columns(self) -> list[str]:
        """The columns of the ideals, and then those of the traits."""
        ideals = self.ideal_columns or [f"ideal_{trait}" for trait in self.traits]
        return [*ideals, *(self.trait_columns or [f"self_{trait}" for trait in self.traits])]

    def position(self, trait: str) -> int:
        """Where a trait that the user names is among `traits`."""
        keys = list(map(name_key, self.traits))
        if name_key(trait) not in keys:
            raise InputError(f"There is no trait {trait!r}. {suggest(trait, self.traits)}")
        return keys.index(name_key(trait))


@dataclass(frozen=True, eq=False)
class People:
    """People of one sex.

    Attributes:
        ideals: What each wants in a partner, as [person, trait], with NaN for a missing rating.
        traits: What each is like.
        table: Their other columns, indexed by the user's row numbers. Agents need none.
        ids: Their ids.
    """

    ideals: np.ndarray
    traits: np.ndarray
    table: pd.DataFrame | None = None
    ids: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.ideals)

    def take(self, positions: Any) -> "People":
        """Some of the people, by a slice or an array of positions."""
        table = None if self.table is None else self.table.iloc[positions]
        ids = None if self.ids is None else self.ids[positions]
        return People(self.ideals[positions], self.traits[positions], table, ids)

    def keeping(self, columns: pd.Index) -> "People":
        """The same people, with only those of their other columns that are among these."""
        if self.table is None:
            return self
        return replace(self, table=self.table.loc[:, self.table.columns.isin(columns)])

    def frame(self, questionnaire: Questionnaire) -> pd.DataFrame:
        """A row per person: the other columns, then ideals and traits."""
        ratings = pd.DataFrame(
            np.hstack([self.ideals, self.traits]),
            index=None if self.table is None else self.table.index,
            columns=pd.Index(questionnaire.columns),
        )
        return ratings if self.table is None else pd.concat([self.table, ratings], axis="columns")


def check_market(women: int, men: int) -> None:
    """Refuse a market that would not fit in memory."""
    check_limit("people of one sex in a market", max(women, men), MOST_PEOPLE)
