"""Populations that resemble a sample, and the pools of couples that a rule makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ....data.couples import Couples, People, Questionnaire
from ....data.errors import InputError, check_limit
from ....models.couples import PairingRule
from ....models.couples.market import Market
from ..pairing import pair_markets
from .aftermath import Moments, after_pairing
from .copula import Copula

MOST_RATINGS = 50_000_000
# A rule that leaves fewer than one in this many with a partner cannot fill a study.
SCARCEST = 50


@dataclass(frozen=True, eq=False)
class Sex:
    """The women or the men of a population.

    Attributes:
        copula: Over ideals, traits, and the codes of any other columns.
        levels: The values of each other column, by code.
    """

    copula: Copula
    levels: Mapping[str, np.ndarray]

    @staticmethod
    def like(people: People, scale: tuple[float, float], columns: Sequence[str] = ()) -> "Sex":
        values, levels = [people.ideals, people.traits], {}
        for name in columns:
            if people.table is not None and name in people.table:
                codes, distinct = pd.factorize(people.table[name], sort=True)
                if len(distinct):
                    values.append(np.where(codes < 0, np.nan, codes)[:, None])
                    levels[name] = np.asarray(distinct)
        return Sex(Copula.like(np.hstack(values), scale), levels)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, People]:
        """People, as [person, rating] and as a rule takes them."""
        values = self.copula.draw(count, rng)
        ratings, codes = np.hsplit(values, [values.shape[1] - len(self.levels)])
        others = {
            name: levels.take(np.rint(column).astype(int), mode="clip")
            for (name, levels), column in zip(self.levels.items(), codes.T, strict=True)
        }
        ideals, traits = np.hsplit(ratings, 2)
        return ratings, People(ideals, traits, pd.DataFrame(others) if others else None)


@dataclass(frozen=True, eq=False)
class Population:
    """Women and men with a sample's margins, correlations and missing cells."""

    women: Sex
    men: Sex
    questionnaire: Questionnaire

    @staticmethod
    def like(couples: Couples, columns: Sequence[str] = ()) -> "Population":
        """People like those in the sample's couples, with those other `columns` too."""
        scale, paired = couples.questionnaire.scale, slice(couples.n_couples)
        sides = (couples.women.take(paired), couples.men.take(paired))
        women, men = (Sex.like(side, scale, columns) for side in sides)
        return Population(women, men, couples.questionnaire)


@dataclass(frozen=True, eq=False)
class Pool:
    """The couples that a rule made in many markets.

    Attributes:
        population: Where they come from.
        couples: A row per couple: her ideals, her traits, his ideals, his traits.
        moments: Those of `couples`.
        wanted: The moments that a study should show, by sex.
    """

    population: Population
    couples: np.ndarray
    moments: Moments
    wanted: Moments

    def study(self, count: int, market: Market, rng: np.random.Generator) -> np.ndarray:
        """Rows of couples as a survey would record them. `market` has no priors."""
        sampled = self.couples[rng.choice(len(self.couples), count, replace=False)]
        women, men = np.hsplit(after_pairing(sampled, market, self.moments, self.wanted, rng), 2)
        sides = (self.population.women.copula, women), (self.population.men.copula, men)
        return np.hstack([sex.with_gaps(sex.on_scale(ratings), rng) for sex, ratings in sides])


def make_pool(
    population: Population,
    rule: PairingRule,
    market: Market,
    least: int,
    rng: np.random.Generator,
    *,
    like_everyone: bool = False,
) -> Pool:
    """Let a rule pair every market, and further ones while there are fewer than `least` couples.

    A rule that leaves people single leaves particular people, so its couples differ from the
    population. With `like_everyone`, studies are rescaled to hide that, as a real sample does.
    """
    size, markets, noise = (
        int(market.value("size")),
        int(market.value("markets")),
        market.value("noise"),
    )
    questionnaire = population.questionnaire
    width = 2 * len(questionnaire.traits)
    check_limit("simulated ratings of one sex", max(size * markets, least) * width, MOST_RATINGS)
    people, couples, drawn, found = [], [], 0, 0
    while found < least:
        if drawn > SCARCEST * max(found, size, least / 10):
            raise InputError(
                f"{rule!r} paired only {found:,} of {drawn:,} simulated women, in markets of "
                f"{size:,}. Loosen its screens or its parameters, or use larger markets."
            )
        hers, women = population.women.draw(size * markets, rng)
        his, men = population.men.draw(size * markets, rng)
        partners = pair_markets(rule, women, men, questionnaire, size, rng, noise)
        paired = partners >= 0
        people.append((hers, his))
        couples.append(np.hstack([hers[paired], his[partners[paired]]]))
        drawn, found = drawn + len(partners), found + len(couples[-1])
        markets = -(-(least - found) // size)
    pooled = np.vstack(couples)
    wanted = moments = Moments.of(pooled)
    if like_everyone and found < drawn:
        wanted = Moments.of(np.block([list(sides) for sides in people]))
    return Pool(population, pooled, moments, wanted)
