"""A sample of couples, with any singles who were surveyed beside them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..arguments import checked
from ..digest import digest
from ..errors import InputError
from ..header import as_names
from ..reading import Source, read_table
from ..table import Table
from .layouts import read_long, read_wide
from .people import People, Questionnaire
from .ratings import find_ratings


@dataclass(frozen=True, eq=False, repr=False)
class Couples:
    """Couples, each member with ideals and traits. Make it with `from_long` or `from_wide`.

    Attributes:
        women: The women: first those in couples, then the singles.
        men: The men, likewise. Woman `k` and man `k` are partners, for `k < n_couples`.
        couple_ids: The id of each couple.
        dropped: The rows that were left out, and why.
        questionnaire: The traits and their scale.
        structure: The columns of couples' ids, people's ids and sexes.
    """

    women: People
    men: People
    couple_ids: np.ndarray
    dropped: pd.DataFrame
    questionnaire: Questionnaire
    structure: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for side in (self.women, self.men):
            side.ideals.flags.writeable = side.traits.flags.writeable = False

    @staticmethod
    @checked
    def from_long(
        table: Source,
        *,
        couple: str,
        sex: str,
        scale: tuple[float, float],
        ideals: str = "ideal_*",
        traits: str = "self_*",
        partner_ratings: str | None = None,
        person: str | None = None,
        same_sex: str = "error",
        female_code: str | float | bool | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "Couples":
        """Read a table with a row per person. Ratings may be missing; other columns are kept.

        Args:
            table: A path or a DataFrame.
            couple: The column of couples' ids, which is empty for a single.
            sex: The column of sexes.
            scale: The lowest and the highest possible rating.
            ideals: The columns of what each wants in a partner; `*` is the trait's name.
            traits: The columns of each person's ratings of themselves.
            partner_ratings: The columns in which each rates their partner, such as "partner_*".
                A trait is then the mean of a person's own rating and their partner's.
            person: The column of people's ids. By default, people go by their row numbers.
            same_sex: The rules pair two sides, so same-sex couples are an "error", or "drop".
            female_code: The code for female, if sex is coded.
            encoding: The encoding of a text file; UTF-8 by default.
            decimal: "." or ",", for a table in which numbers such as 1,234 leave it open.
        """
        wanted = [couple, sex, person, *_patterns(ideals, traits)]
        cells = read_table(table, wanted, encoding=encoding, decimal=decimal)
        find = partial(
            find_ratings, scale=scale, ideals=ideals, traits=traits, partner_ratings=partner_ratings
        )
        roster, questionnaire = read_long(cells, find, couple, sex, person, female_code)
        structure = tuple(cells.find(name) for name in (couple, person, sex) if name)
        return Couples(*roster.sides(questionnaire, same_sex), questionnaire, structure)

    @staticmethod
    @checked
    def from_wide(
        table: Source,
        *,
        scale: tuple[float, float],
        female: str = "*_f",
        male: str = "*_m",
        ideals: str = "ideal_*",
        traits: str = "self_*",
        partner_ratings: str | None = None,
        couple: str | None = None,
        person: str | None = None,
        one_sided: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
    ) -> "Couples":
        """Read a table with a row per couple, and columns such as `ideal_humor_f`.

        Args:
            table: A path or a DataFrame.
            scale: The lowest and the highest possible rating.
            female: The woman's columns. What `*` stands for is the name that the options below,
                and formulas, use: `satisfaction_f` and `satisfaction_m` are `satisfaction`.
            male: The man's columns. A column that matches neither pattern is kept for both.
            ideals: As in `from_long`.
            traits: As in `from_long`.
            partner_ratings: As in `from_long`.
            couple: The column of couples' ids. By default, couples go by their row numbers.
            person: The name of the two columns of people's ids. By default "7f" and "7m" are
                the partners in row 7.
            one_sided: "single", if a row in which one side has no ratings is a single person.
            encoding: As in `from_long`.
            decimal: As in `from_long`.
        """
        wanted = [couple, *_patterns(female, male)]
        cells = read_table(table, wanted, encoding=encoding, decimal=decimal)
        find = partial(
            find_ratings, scale=scale, ideals=ideals, traits=traits, partner_ratings=partner_ratings
        )
        roster, questionnaire = read_wide(cells, find, (female, male), couple, person, one_sided)
        structure = tuple(
            Table(roster.table).find(name) for name in (couple, person, "sex") if name
        )
        return Couples(*roster.sides(questionnaire, "error"), questionnaire, structure)

    @property
    def n_couples(self) -> int:
        return len(self.couple_ids)

    @property
    def n_singles(self) -> int:
        return len(self.women) + len(self.men) - 2 * self.n_couples

    @cached_property
    def rows(self) -> str:
        """A digest of the ratings and of who is with whom, by which results know their sample."""
        ratings = [(side.ideals, side.traits) for side in (self.women, self.men)]
        return digest(ratings, self.n_couples, self.questionnaire.scale)

    @property
    def ratings(self) -> np.ndarray:
        """A row for each woman and then each man: ideals, then traits."""
        return np.block([[side.ideals, side.traits] for side in (self.women, self.men)])

    def to_frame(self) -> pd.DataFrame:
        """A row per person, in the order of the table that was read."""
        frames = [side.frame(self.questionnaire) for side in (self.women, self.men)]
        return pd.concat(frames).sort_index(kind="stable")

    @checked
    def keeping(self, columns: str | Iterable[str]) -> "Couples":
        """The sample with only its ids, sexes and ratings, and these columns."""
        everything = Table(self.women.take(slice(0)).frame(self.questionnaire))
        kept = everything.only([*self.structure, *as_names(columns)]).columns
        return replace(self, women=self.women.keeping(kept), men=self.men.keeping(kept))

    def __repr__(self) -> str:
        low, high = self.questionnaire.scale
        singles = f" and {self.n_singles:,} singles" if self.n_singles else ""
        left_out = f"; {len(self.dropped):,} rows left out: see .dropped" * bool(len(self.dropped))
        return (
            f"Couples({self.n_couples:,} couples{singles}, {len(self.questionnaire.traits)} "
            f"traits rated from {low:g} to {high:g}{left_out})"
        )


def check_couples(couples: object) -> None:
    """Refuse anything but `Couples`."""
    if not isinstance(couples, Couples):
        raise InputError(
            f"Couples are needed here, not a {type(couples).__name__}. Read the table with "
            "Couples.from_long or Couples.from_wide, and pass what that returns."
        )


def _patterns(*patterns: object) -> list[str]:
    """Those that can help to find the header. The others are refused later, by name."""
    return [pattern for pattern in patterns if isinstance(pattern, str) and "*" in pattern]
