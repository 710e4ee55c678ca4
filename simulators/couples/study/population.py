"""Populations that resemble a sample, and the pools of couples that a rule makes of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ....data.couples import Couples, People, Questionnaire
from ....data.errors import InputError, check_limit
from ....models.couples import PairingRule
from ....models.couples.market import Market
from ..pairing import pair_markets
from .aftermath import after_pairing
from .copula import Copula
from .moments import Moments

MOST_RATINGS = 50_000_000
# A rule that leaves fewer than one in this many with a partner cannot fill a study.
SCARCEST = 50
# The people of each sex on whom a rule is tried first, and the share of singles that matters.
PILOT_PEOPLE = 2000
FEW_SINGLES = 0.02


@dataclass(frozen=True, eq=False)
class Sex:
    """The women or the men of a population.

    Attributes:
        copula: Over ideals, traits, and the codes of any other columns.
        levels: The values of each other column, by position, with the type that it declares.
    """

    copula: Copula
    levels: Mapping[str, pd.Series]

    @staticmethod
    def like(people: People, scale: tuple[float, float], columns: Sequence[str] = ()) -> "Sex":
        values, levels = [people.ideals, people.traits], {}
        for name in columns:
            if people.table is not None and name in people.table:
                codes, distinct = pd.factorize(people.table[name], sort=True)
                if len(distinct):
                    values.append(np.where(codes < 0, np.nan, codes)[:, None])
                    levels[name] = pd.Series(distinct)
        return Sex(Copula.like(np.hstack(values), scale), levels)

    def people(self, scores: np.ndarray) -> tuple[np.ndarray, People]:
        """The people with these normal scores, as [person, rating] and as a rule takes them."""
        values = self.copula.values(scores)
        ratings, codes = np.hsplit(values, [values.shape[1] - len(self.levels)])
        others = {
            name: levels.array.take(np.rint(column).astype(int).clip(0, len(levels) - 1))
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
    """

    population: Population
    couples: np.ndarray
    moments: Moments

    def study(self, count: int, market: Market, rng: np.random.Generator) -> np.ndarray:
        """Rows of couples as a survey would record them. `market` has no priors."""
        sampled = self.couples[rng.choice(len(self.couples), count, replace=False)]
        traits = sampled.shape[1] // 4
        sexes = self.population.women.copula, self.population.men.copula
        sides = list(zip(sexes, (slice(2 * traits), slice(2 * traits, None)), strict=True))
        # Rounding must not crowd out drift. Traits move too little for it to matter.
        drifts = np.repeat([market.value("drift") > 0, False], traits)
        blur = np.hstack(
            [sex.blur(self.moments.covariance[own, own]) * drifts for sex, own in sides]
        )
        ratings = after_pairing(sampled, market, self.moments, rng, blur)
        for sex, own in sides:
            if market.drift or market.halo:
                ratings[:, own] = sex.as_rated(ratings[:, own], blur[own], rng)
            ratings[:, own] = sex.with_gaps(ratings[:, own], rng)
        return ratings


def make_pool(
    population: Population, rule: PairingRule, market: Market, least: int, rng: np.random.Generator
) -> Pool:
    """Let a rule pair every market, and further ones while there are fewer than `least` couples.

    A rule that leaves people single leaves particular people, and a sample shows only the rest. So
    the first markets are a pilot. If many stay single, the population is changed to make up for it.
    """
    size, markets = int(market.value("size")), int(market.value("markets"))
    questionnaire, sexes = population.questionnaire, [population.women, population.men]
    width = 2 * len(questionnaire.traits)
    check_limit("simulated ratings of one sex", max(size * markets, least) * width, MOST_RATINGS)

    def pair(count: int) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        """The couples of so many markets, and for each sex everyone's scores and who was paired."""
        scores = [sex.copula.scores(size * count, rng) for sex in sexes]
        (hers, women), (his, men) = map(Sex.people, sexes, scores)
        partners = pair_markets(rule, women, men, questionnaire, size, rng, market.value("noise"))
        chosen = np.flatnonzero(partners >= 0), partners[partners >= 0]
        return np.hstack([hers[chosen[0]], his[chosen[1]]]), list(zip(scores, chosen, strict=True))

    done = min(markets, -(-PILOT_PEOPLE // size))
    pilot, selections = pair(done)
    couples = [pilot]
    if width < len(pilot) < (1 - FEW_SINGLES) * size * done:
        sexes = [
            replace(sex, copula=sex.copula.before_selection(*selection))
            for sex, selection in zip(sexes, selections, strict=True)
        ]
        couples, done = [], 0
    while (found := sum(map(len, couples))) < least or done < markets:
        if done >= markets and size * done > SCARCEST * max(found, size, least / 10):
            raise InputError(
                f"{rule!r} paired only {found:,} of {size * done:,} simulated women, in markets of "
                f"{size:,}. Loosen its screens or its parameters, or use larger markets."
            )
        more = max(markets - done, -(-(least - found) // size))
        couples.append(pair(more)[0])
        done += more
    pooled = np.vstack(couples)
    return Pool(population, pooled, Moments.of(pooled))
