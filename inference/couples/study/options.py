"""The arguments that every simulated study takes."""

from collections.abc import Collection, Iterable, Sequence

from ....data.couples import Couples
from ....data.errors import InputError, check_count, check_limit
from ....data.header import name_key
from ....models.couples import PairingRule
from ....models.couples.market import Market
from ....models.couples.screens import names_read
from ....models.priors import Prior
from ....simulators.couples.study.example import example_couples
from ....simulators.couples.study.population import Population
from ..restoration import check_traits

FEWEST_COUPLES = 20
MOST_TRAITS = 200


def sample_like(like: Couples | None) -> Couples:
    """The sample to resemble: the user's, or else a made-up one."""
    like = example_couples() if like is None else like
    if like.n_couples < FEWEST_COUPLES:
        raise InputError(
            f"There are {like.n_couples} couples, and simulating people like them takes at least "
            f"{FEWEST_COUPLES}."
        )
    check_limit("traits to simulate", len(like.questionnaire.traits), MOST_TRAITS)
    return like


def population_for(like: Couples, rules: Collection[PairingRule]) -> Population:
    """People like the sample's, with the other columns that the rules' screens read."""
    check_traits(rules, like)
    keys = {name_key(name) for rule in rules for name in names_read(rule.screen)}
    columns = [] if like.women.table is None else map(str, like.women.table.columns)
    read = [name for name in columns if name_key(name) in keys]
    return Population.like(like, sorted(read))


def checked_market(market: Market | None, default: Market, couples: int) -> Market:
    """The market, which must be able to hold a study of this many couples."""
    market = default if market is None else market
    size, markets = market.size, market.markets
    if not isinstance(size, Prior) and not isinstance(markets, Prior) and size * markets < couples:
        raise InputError(
            f"{markets:,} markets of size {size:,} cannot hold {couples:,} couples. Raise the "
            "market's size or markets."
        )
    return market


def checked_sizes(couples: int | Sequence[int], least: int, most: int) -> list[int]:
    """One sample size or several, in order."""
    sizes = list(couples) if isinstance(couples, Iterable) else [couples]
    if not sizes:
        raise InputError("couples is empty. Give at least one sample size.")
    for size in sizes:
        check_count("couples", size, least)
        check_limit("couples in a simulated study", size, most)
    return sorted(set(map(int, sizes)))
