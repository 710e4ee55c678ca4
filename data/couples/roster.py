"""Everyone in a survey, a row each, and how they are sorted into couples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError, check_choice, listed
from ..table import as_text, dropped_rows
from .people import People, Questionnaire, check_market

SAME_SEX = "in a same-sex couple, and the rules pair two sides"


@dataclass(frozen=True, eq=False)
class Roster:
    """A row per person, whichever way the table was laid out.

    Attributes:
        table: The columns that are not ratings, indexed by the user's row numbers.
        ids: Each person's id.
        couples: Each person's couple, or None for a single.
        is_female: Each person's sex.
        ratings: The [person, kind, trait] ideals, self-ratings and ratings of the partner.
    """

    table: pd.DataFrame
    ids: np.ndarray
    couples: np.ndarray
    is_female: np.ndarray
    ratings: np.ndarray

    def sides(
        self, questionnaire: Questionnaire, same_sex: str
    ) -> tuple[People, People, np.ndarray, pd.DataFrame]:
        """The women and the men, partners first; their couples' ids; and the rows left out."""
        check_choice("same_sex", same_sex, ["error", "drop"])
        check_market(int(self.is_female.sum()), int((~self.is_female).sum()))
        self._check_unique()
        members = self._members()
        alike = self.is_female[members[:, 0]] == self.is_female[members[:, 1]]
        if alike.any() and same_sex != "drop":
            raise InputError(
                f"{self._name_couples(members[alike])}: a same-sex couple. The rules pair two "
                "sides, women with men, so they cannot restore it. Correct the sex if it is a "
                'slip, or leave such couples out with same_sex="drop".'
            )
        left_out, members = np.sort(members[alike].ravel()), members[~alike]
        if len(members) < 2:
            raise InputError(
                f"At least 2 couples of a woman and a man are needed, and there are {len(members)}."
            )
        members = np.where(self.is_female[members[:, :1]], members, members[:, ::-1])
        singles = np.flatnonzero(pd.isna(self.couples))
        ideals, traits = self.ratings[:, 0], self._traits(members)
        if (empty := np.isnan(np.hstack([ideals, traits])).all(axis=0)).any():
            raise InputError(
                f"Nobody has a rating in {listed(np.array(questionnaire.columns)[empty])}. Fill "
                "it in, or remove that trait's columns."
            )
        self._check_rated(ideals, traits, np.append(members, singles))
        # An order that follows from the answers, so that the table's own order changes nothing.
        by_name = np.argsort(questionnaire.traits)
        answers = np.nan_to_num(np.hstack([ideals[:, by_name], traits[:, by_name]]), nan=np.inf)
        members = members[
            _order(answers[members].reshape(len(members), -1), self.couples[members[:, 0]])
        ]
        singles = singles[_order(answers[singles], self.ids[singles])]
        everyone = People(ideals, traits, self.table, self.ids)
        women = everyone.take(np.append(members[:, 0], singles[self.is_female[singles]]))
        men = everyone.take(np.append(members[:, 1], singles[~self.is_female[singles]]))
        dropped = dropped_rows(self.table.index[left_out], SAME_SEX)
        return women, men, self.couples[members[:, 0]], dropped

    def _members(self) -> np.ndarray:
        """The [couple, member] positions."""
        codes, _ = pd.factorize(self.couples)
        order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
        sizes = np.bincount(codes[order])
        if (sizes != 2).any():
            wrong = [np.flatnonzero(codes == code) for code in np.flatnonzero(sizes != 2)]
            counts = sorted({len(group) for group in wrong})
            raise InputError(
                f"{self._name_couples(wrong)}: a couple has two members, not "
                f"{' or '.join(map(str, counts))}. Correct the couple's id, or remove a repeated "
                "row. Leave the id empty for a single, and remove anyone whose partner did not "
                "take part."
            )
        return order.reshape(-1, 2)

    def _traits(self, members: np.ndarray) -> np.ndarray:
        """The mean of each self-rating and the partner's rating, or the one that there is."""
        own = self.ratings[:, 1]
        by_partner = np.full_like(own, np.nan)
        by_partner[members] = self.ratings[members[:, ::-1], 2]
        return (np.fmin(own, by_partner) + np.fmax(own, by_partner)) / 2

    def _check_unique(self) -> None:
        repeated = pd.Series(self.ids).duplicated().to_numpy()
        if repeated.any():
            person = self.ids[repeated.argmax()]
            others = len(set(self.ids[repeated])) - 1
            raise InputError(
                f"Person {person!r} is repeated, in rows "
                f"{listed(self.table.index[self.ids == person])}"
                f"{f' (and so are {others:,} more)' if others else ''}. Keep one row a person. If "
                "the ids only number people within a couple, leave out person=."
            )

    def _check_rated(self, ideals: np.ndarray, traits: np.ndarray, used: np.ndarray) -> None:
        no_ideals, no_traits = (np.isnan(values[used]).all(axis=1) for values in (ideals, traits))
        for what, unrated in [
            ("ratings", no_ideals & no_traits),
            ("ratings of ideals", no_ideals),
            ("ratings of traits", no_traits),
        ]:
            if unrated.any():
                people = [
                    f"{self.ids[at]!r} (row {self.table.index[at]})" for at in sorted(used[unrated])
                ]
                raise InputError(
                    f"Person {listed(people)}: there are no {what}, so mate values cannot be "
                    "found. Fill them in, or remove the person and any partner."
                )

    def _name_couples(self, groups: np.ndarray | list[np.ndarray]) -> str:
        names = [
            f"{self.couples[group[0]]!r} (row{'s' * (len(group) > 1)} "
            f"{listed(self.table.index[group], most=4)})"
            for group in groups
        ]
        return f"Couple{'s' * (len(names) > 1)} {listed(names)}"


def _order(answers: np.ndarray, ids: np.ndarray) -> np.ndarray:
    return np.lexsort([as_text(ids).factorize(sort=True)[0], *answers.T])
