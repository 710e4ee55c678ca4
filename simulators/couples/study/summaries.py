"""What a study shows about who is with whom, as a vector of numbers.

The first summaries have names, and a rule must reproduce them. The rest serve only the classifier.
None describes one sex alone, since that would judge the made-up population and not the rule.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....data.couples import Couples, People, Questionnaire
from ....models.couples import DealBreakers, GaleShapley, PairingRule, ResourceAllocation
from ....models.couples.screens import SEXES, screens_of
from ..pairing import match
from ..screens import who_may_meet
from ..values import value_matrix
from .patterns import Directions, assortment, correlation, likeness

# Ranks take time in the square of the sample, so a large one is summarised in parts.
LARGEST_PART = 400
RANKS = ("mean rank", "median rank", "90th percentile of the rank", "mean log rank")
NAMES = (
    *(f"{what} of {sex}'s partners" for what in RANKS for sex in ("women", "men")),
    *(f"value of {sex}'s partners, beyond their desirability" for sex in ("women", "men")),
    "correlation of partners' desirability",
    "correlation of partners' ranks of each other",
    "share of pairs who would both rather switch",
    "accuracy of Gale-Shapley",
    "accuracy of resource allocation",
    "correlation of partners' traits",
    "correlation of partners' ideals",
    "correlation of ideals with the partner's traits",
    "share whose partner is their best match",
)
BY_INTEGRATION = ("value of partners beyond their desirability", "correlation of desirability")
RESTORERS = (GaleShapley(), ResourceAllocation())


@dataclass(frozen=True, eq=False)
class Summarizer:
    """Summarises real and simulated studies alike.

    Attributes:
        questionnaire: The traits and their scale.
        directions: The directions in which the real sample's ratings vary.
        integrations: Those of the candidate rules, apart from the Euclidean.
        deal_breakers: Those of the candidate rules, by sex.
    """

    questionnaire: Questionnaire
    directions: Directions
    integrations: tuple[Any, ...]
    deal_breakers: tuple[dict[str, list[DealBreakers]], ...]

    @staticmethod
    def of(like: Couples, rules: Sequence[PairingRule]) -> "Summarizer":
        """Rules that value or screen people in their own way add summaries that show it."""
        integrations, deal_breakers = [], []
        for rule in rules:
            if rule.integration not in ["euclidean", *integrations]:
                integrations.append(rule.integration)
            parts = [part for part in screens_of(rule.screen) if isinstance(part[0], DealBreakers)]
            by_sex = {sex: [screen for screen, sexes in parts if sex in sexes] for sex in SEXES}
            if parts and by_sex not in deal_breakers:
                deal_breakers.append(by_sex)
        directions = Directions.of(_centred(as_rows(like)))
        return Summarizer(like.questionnaire, directions, (*integrations,), (*deal_breakers,))

    @property
    def names(self) -> list[str]:
        """The labels of the first summaries."""
        names = list(NAMES)
        for number, way in enumerate(self.integrations, 1):
            kind = getattr(way, "__name__", None) or getattr(way, "kind", way)
            names += [f"{what}, by integration {number} ({kind})" for what in BY_INTEGRATION]
        sets = range(1, len(self.deal_breakers) + 1)
        return names + [f"share of couples who pass deal breakers {number}" for number in sets]

    def __call__(self, couples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The summaries of rows of couples: her ideals, her traits, his ideals, his traits."""
        parts = np.array_split(rng.permutation(couples), -(-len(couples) // LARGEST_PART))
        return np.mean([self._of_part(part, rng) for part in parts], axis=0)

    def _of_part(self, couples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, (her_ideals, her_traits, his_ideals, his_traits) = len(couples), _blocks(couples)
        # Rules break ties by position, so partners must not share theirs.
        wives = rng.permutation(count)
        husbands = wives.argsort()
        women, men = People(her_ideals, her_traits), People(his_ideals[wives], his_traits[wives])
        female, male = self._values(women, men, "euclidean")
        restored = [(match(r, female, male, None, rng) == husbands).mean() for r in RESTORERS]

        hers, his = Standing.of(female, husbands), Standing.of(male, wives)
        ranks = np.array([hers.ranks, his.ranks[husbands]])
        appeal = np.array([his.received, hers.received[husbands]])
        leniency = np.array([hers.given, his.given[husbands]])
        surplus = np.array([hers.surplus, his.surplus[husbands]])
        ratings = _centred(couples)
        between = correlation(ratings[:2, None], ratings[2:]).mean(axis=-1)
        named = [
            *ranks.mean(axis=1) / (count - 1),
            *_quantiles(ranks).ravel() / (count - 1),
            *np.log1p(ranks).mean(axis=1),
            *surplus.mean(axis=1),
            correlation(*appeal),
            correlation(*ranks),
            np.count_nonzero(hers.prefers & his.prefers.T) / (count * (count - 1)),
            *restored,
            between[1, 1],
            between[0, 0],
            (between[0, 1] + between[1, 0]) / 2,
            (1 - ranks).clip(0).mean(),
        ]
        for integration in self.integrations:
            she, he = map(Standing.of, self._values(women, men, integration), (husbands, wives))
            named.append((she.surplus + he.surplus).mean() / 2)
            named.append(correlation(he.received, she.received[husbands]))
        for screen in self.deal_breakers:
            allowed: Any = who_may_meet(screen, women, men, self.questionnaire, rng)
            named.append(allowed[np.arange(count), husbands].mean())
        scores = self.directions.scores(ratings)
        finer = assortment(
            scores, self.directions, (ranks + 0.5) / count, appeal, leniency, surplus
        )
        return np.concatenate([named, likeness(scores, self.directions), finer])

    def _values(
        self, women: People, men: People, integration: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        how = self.questionnaire, integration
        female = value_matrix(women.ideals, men.traits, *how)
        return female, value_matrix(men.ideals, women.traits, *how, by_target=True)


@dataclass(frozen=True, eq=False)
class Standing:
    """Where each judge's partner stands among all the targets.

    Attributes:
        prefers: [judge, target] Whether the target is valued above the partner.
        ranks: The number of those, plus half the number tied with the partner.
        given: Each judge's mean value for all targets.
        received: Each target's mean value to all judges, which is their desirability.
        surplus: The partner's value beyond those two means, in points of mate value.
    """

    prefers: np.ndarray
    ranks: np.ndarray
    given: np.ndarray
    received: np.ndarray
    surplus: np.ndarray

    @staticmethod
    def of(values: np.ndarray, partners: np.ndarray) -> "Standing":
        own = values[np.arange(len(values)), partners]
        prefers = values > own[:, None]
        halves = prefers.view(np.uint8) + (values >= own[:, None]).view(np.uint8)
        ranks = (halves.sum(axis=1, dtype=np.uint16) - 1) / 2
        weights = np.full(len(values), 1 / len(values))
        given, received = values @ weights, weights @ values
        return Standing(
            prefers, ranks, given, received, own - given - received[partners] + given.mean()
        )


def as_rows(couples: Couples) -> np.ndarray:
    """A row per couple: her ideals, her traits, his ideals, his traits."""
    sides = (couples.women, couples.men)
    return np.hstack([x[: couples.n_couples] for side in sides for x in (side.ideals, side.traits)])


def _blocks(couples: np.ndarray) -> np.ndarray:
    return couples.reshape(len(couples), 4, -1).transpose(1, 0, 2)


def _centred(couples: np.ndarray) -> np.ndarray:
    """[block, trait, couple] ratings less their means. Missing ones are zero."""
    rated = ~np.isnan(couples)
    filled = np.where(rated, couples, 0.0)
    centred = (filled - filled.sum(axis=0) / rated.sum(axis=0).clip(1)) * rated
    return np.ascontiguousarray(centred.T).reshape(4, -1, len(couples))


def _quantiles(ranks: np.ndarray) -> np.ndarray:
    """The median and the 90th percentile of each row. NumPy's own function is slow to start."""
    ordered = np.sort(ranks, axis=1)
    places, steps = np.array([0.5, 0.9]) * (ranks.shape[1] - 1), np.arange(ranks.shape[1])
    return np.array([np.interp(places, steps, row) for row in ordered]).T
