"""Running a rule on a market: people perceive each other, screen each other, and pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.couples import People, Questionnaire, check_market
from ...data.errors import InputError
from ...models.couples import (
    AspirationThreshold,
    BanditSearch,
    GaleShapley,
    KalickHamilton,
    PairingRule,
    RandomPairing,
    ResourceAllocation,
    Rule,
)
from .allocation import resource_allocation
from .aspiration import aspiration_threshold
from .bandit import bandit_search
from .kalick_hamilton import kalick_hamilton
from .screens import who_may_meet
from .stable import gale_shapley, inverted
from .streams import stream_from
from .values import add_noise, value_matrix


@dataclass(frozen=True, eq=False)
class Meeting:
    """A market as its members perceive it, in a shuffled order, so that ties fall at random.

    Attributes:
        women: Each woman's place in that order.
        men: The original position of the man in each place, and last a -1 for nobody.
        perceived: The arguments of `match`: two matrices of values, and the mask.
    """

    women: np.ndarray
    men: np.ndarray
    perceived: tuple[np.ndarray, np.ndarray, np.ndarray | None]

    def pair(self, rule: PairingRule, rng: np.random.Generator) -> np.ndarray:
        """Each woman's partner or -1, by original positions."""
        return self.men[match(rule, *self.perceived, rng)[self.women]]


def meet(
    rule: PairingRule,
    women: People,
    men: People,
    questionnaire: Questionnaire,
    rng: np.random.Generator,
    noise: float = 0.0,
) -> Meeting:
    """Shuffle a market and find what its members perceive, for any number of runs."""
    check_market(len(women), len(men))
    first, second = rng.permutation(len(women)), rng.permutation(len(men))
    women, men = _lean(women, rule).take(first), _lean(men, rule).take(second)
    perceived = _perceive(rule, women, men, questionnaire, rng, noise)
    return Meeting(first.argsort(), np.append(second, -1), perceived)


def pair(
    rule: PairingRule,
    women: People,
    men: People,
    questionnaire: Questionnaire,
    rng: np.random.Generator,
    noise: float = 0.0,
) -> np.ndarray:
    """Each woman's partner, or -1. The rule has no priors left; its own noise overrides `noise`."""
    return meet(rule, women, men, questionnaire, rng, noise).pair(rule, rng)


def pair_markets(
    rule: PairingRule,
    women: People,
    men: People,
    questionnaire: Questionnaire,
    size: int,
    rng: np.random.Generator,
    noise: float = 0.0,
) -> np.ndarray:
    """As `pair`, where each `size` women and men in turn are a market. They are not shuffled."""
    check_market(size, size)
    women, men, partners = _lean(women, rule), _lean(men, rule), np.empty(len(women), np.int64)
    for first in range(0, len(women), size):
        market = slice(first, first + size)
        perceived = _perceive(rule, women.take(market), men.take(market), questionnaire, rng, noise)
        partners[market] = match(rule, *perceived, rng)
    return np.where(partners < 0, -1, partners + np.arange(len(women)) // size * size)


def match(
    rule: Any,
    female_values: np.ndarray,
    male_values: np.ndarray,
    allowed: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each woman's partner or -1, from [judge, target] values. Ties go by position.

    The published rules take no notice of `allowed`: their values are minus infinity there.
    """
    if isinstance(rule, Rule):
        return _own_rule(rule, female_values, male_values, allowed, rng)
    if _men_propose(rule):
        return gale_shapley(
            np.ascontiguousarray(male_values), np.ascontiguousarray(female_values.T)
        )
    hers, his = np.ascontiguousarray(female_values), np.ascontiguousarray(male_values.T)
    fixed: Any = rule  # Its parameters are numbers by now, not priors.
    if isinstance(rule, ResourceAllocation):
        return resource_allocation(hers, his, fixed.steps)
    if isinstance(rule, RandomPairing):
        return kalick_hamilton(hers, his, 0.0, 0, stream_from(rng))
    if isinstance(rule, KalickHamilton):
        return kalick_hamilton(hers, his, fixed.choosiness, fixed.dates, stream_from(rng))
    if isinstance(rule, AspirationThreshold):
        settings = fixed.threshold, fixed.rate, fixed.duration, fixed.rounds
        return aspiration_threshold(hers, his, *settings, stream_from(rng))
    if isinstance(rule, BanditSearch):
        settings = fixed.optimism, fixed.uncertainty, fixed.error, fixed.rounds
        return bandit_search(hers, his, *settings, rng)
    return inverted(gale_shapley(hers, his), len(hers))


def _men_propose(rule: PairingRule) -> bool:
    return isinstance(rule, GaleShapley) and rule.proposer == "male"


def _lean(people: People, rule: PairingRule) -> People:
    """Without the table, which is slow to reorder, unless a screen may need it."""
    return People(people.ideals, people.traits, None if rule.screen is None else people.table)


def _perceive(
    rule: Any,
    women: People,
    men: People,
    questionnaire: Questionnaire,
    rng: np.random.Generator,
    noise: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    allowed = who_may_meet(rule.screen, women, men, questionnaire, rng)
    noise = noise if rule.noise is None else rule.noise
    # Each matrix is laid out as the rule will read it.
    by_man, is_own = _men_propose(rule), isinstance(rule, Rule)
    if isinstance(rule, RandomPairing):
        female = np.zeros((len(women), len(men)))
        male, noise = female.T, 0.0
    else:
        integration = questionnaire, rule.integration
        female = value_matrix(women.ideals, men.traits, *integration, by_man)
        male = value_matrix(men.ideals, women.traits, *integration, not (by_man or is_own))
    for values in (female, male.T):
        if noise:
            add_noise(values, noise, rng)
        if allowed is not None and not is_own:
            np.copyto(values, -np.inf, where=~allowed)
    if isinstance(rule, AspirationThreshold):  # Here, so that many runs need one conversion.
        return female.astype(np.float32), male.astype(np.float32), allowed
    return female, male, allowed


def _own_rule(
    rule: Rule,
    female_values: np.ndarray,
    male_values: np.ndarray,
    allowed: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Call a user's function on copies, which it may change, and check what it returns."""
    n_women, n_men = female_values.shape
    mask = np.ones((n_women, n_men), dtype=bool) if allowed is None else allowed.copy()
    copies = female_values.copy(), male_values.copy(), mask
    found = np.asarray(rule.function(*copies, rng, **rule.parameters))
    name = f"The rule {rule.name!r}"
    is_positions = found.shape == (n_women,) and found.dtype.kind in "iuf"
    if not is_positions or not ((found >= -1) & (found < n_men) & (found % 1 == 0)).all():
        raise InputError(
            f"{name} must return a whole number for each of the {n_women} women: her partner's "
            f"position, from 0 to {n_men - 1}, or -1 if she has none."
        )
    partners = found.astype(np.int64)
    paired = np.flatnonzero(partners >= 0)
    if (np.bincount(partners[paired]) > 1).any():
        raise InputError(f"{name} gave one man to several women. Each may have one partner.")
    if allowed is not None and not allowed[paired, partners[paired]].all():
        raise InputError(f"{name} paired two people who may not meet. Respect `allowed`.")
    return partners
