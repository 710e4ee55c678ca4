"""Simulated couples, as data."""

import numpy as np
import pandas as pd

from ....data.arguments import checked
from ....data.couples import Couples
from ....data.errors import check_count, check_limit
from ....models.couples import PairingRule, ResourceAllocation, RuleLike, as_rule
from ....models.couples.market import Market
from ....simulators.couples.study.example import as_couples, as_table, outcomes
from ....simulators.couples.study.population import make_pool
from ...progress import progress_bar
from ...settings import Run
from .draws import Draws
from .options import checked_market, population_for, sample_like

MOST_COUPLES = 100_000
SURVEY_MARKET = {"size": 60, "noise": 0.2, "chance": 0.1, "drift": 0.2, "halo": 0.15}


@checked
def simulate_couples(
    rule: RuleLike,
    *,
    like: Couples | None = None,
    couples: int | None = None,
    market: Market | None = None,
    seed: int | None = None,
    progress: bool = True,
) -> Couples:
    """Let a rule pair a population, and sample couples from it as a study would.

    Args:
        rule: The pairing rule. A parameter with a prior is drawn from it once.
        like: The sample whose margins, correlations and missing cells the people have, by sex.
            By default they are made up, with 12 traits rated from 0 to 10.
        couples: How many to sample; by default as many as in `like`, or 300.
        market: The world in which the rule acts; by default `Market.paper()`.
        seed: Repeats the simulation.
        progress: False silences all output.
    """
    rule, like, run = as_rule(rule), sample_like(like), Run.of(seed, 1, progress)
    count = like.n_couples if couples is None else couples
    with progress_bar("Pairing the population", show=progress):
        return as_couples(_simulate(rule, like, count, market, run), like.questionnaire)


@checked
def simulate_survey(couples: int = 300, *, seed: int | None = None) -> pd.DataFrame:
    """A simulated survey of couples, with a row per person, for trying things out.

    Resource allocation paired these people, in markets of 60 with noise 0.2, chance 0.1, drift 0.2
    and halo 0.15. The columns are `person`, `couple`, `sex`, `ideal_*` and `self_*` (whole numbers
    from 0 to 10), `years_together`, and two outcomes from 1 to 7. `satisfaction` and `commitment`
    rise with how well the partners meet each other's ideals.

    Args:
        couples: The number of couples.
        seed: Repeats the simulation.
    """
    check_count("couples", couples)
    like, run = sample_like(None), Run.of(seed, 1, False)
    check_limit("couples in a simulated study", couples, MOST_COUPLES)
    market = Market(**SURVEY_MARKET, markets=max(100, couples // 40))
    rows = _simulate(ResourceAllocation(), like, couples, market, run)
    table = as_table(rows.astype(int), like.questionnaire)
    return table.assign(**outcomes(rows, run.rng(2)))


def _simulate(
    rule: PairingRule, like: Couples, count: int, market: Market | None, run: Run
) -> np.ndarray:
    check_count("couples", count, least=2)
    check_limit("couples in a simulated study", count, MOST_COUPLES)
    draws = Draws.of(rule, checked_market(market, Market.paper(), count), 1, 1, run)
    market, rng = draws.market_at(0), run.rng(1)
    pool = make_pool(population_for(like, [rule]), draws.rule_at(0), market, count, rng)
    return pool.study(count, market, rng)
