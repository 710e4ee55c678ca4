"""The published pairing rules, with their published values as defaults."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from ...data.arguments import by_name, checked
from ...data.errors import InputError, check_choice, check_limit
from ..priors import Prior
from .ranges import Range
from .rule import PairingRule
from .screens import SEXES

MOST_RULES = 100
ROUNDS = Range(1, 10_000, whole=True)


@dataclass(frozen=True, repr=False, kw_only=True)
class RandomPairing(PairingRule):
    """Pair at random, whatever anyone wants. Like every rule, it takes `PairingRule`'s options."""

    default_name: ClassVar[str] = "random"


@dataclass(frozen=True, repr=False, kw_only=True)
class KalickHamilton(PairingRule):
    """Singles go on random dates, offer to commit by chance, and grow less choosy with each date.

    Attributes:
        choosiness: On the first date, the chance of an offer is (value / 10) to this power.
        dates: The number of dates over which that power falls to zero.
    """

    default_name: ClassVar[str] = "kalick_hamilton"
    ranges: ClassVar[Mapping[str, Range]] = {"choosiness": Range(), "dates": ROUNDS}

    choosiness: float | Prior = 3.0
    dates: int | Prior = 50


@dataclass(frozen=True, repr=False, kw_only=True)
class AspirationThreshold(PairingRule):
    """People learn from random dates how high to aim, and trade up until a pair has lasted.

    Attributes:
        threshold: The mate value that everyone demands at first.
        rate: The share of the gap to a date's value by which a surprise moves the threshold.
        duration: The rounds after which a provisional pair is permanent.
        rounds: The most rounds. Provisional pairs count when they end.
    """

    default_name: ClassVar[str] = "aspiration_threshold"
    ranges: ClassVar[Mapping[str, Range]] = {
        "threshold": Range(0, 10),
        "rate": Range(0, 1),
        "duration": Range(0, 10_000, whole=True),
        "rounds": ROUNDS,
    }

    threshold: float | Prior = 5.0
    rate: float | Prior = 0.1
    duration: int | Prior = 50
    rounds: int | Prior = 1000


@dataclass(frozen=True, repr=False, kw_only=True)
class GaleShapley(PairingRule):
    """Deferred acceptance, after which no two people would both rather be with each other.

    Attributes:
        proposer: The sex that proposes, "male" or "female".
    """

    default_name: ClassVar[str] = "gale_shapley"
    chooses_at_random: ClassVar[bool] = False

    proposer: str = "male"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("proposer", self.proposer, SEXES)


@dataclass(frozen=True, repr=False, kw_only=True)
class ResourceAllocation(PairingRule):
    """People share out their effort by mate value, then shift it to those who give it back.

    Attributes:
        steps: The number of shifts. A pair then is two who give each other their largest share.
    """

    default_name: ClassVar[str] = "resource_allocation"
    ranges: ClassVar[Mapping[str, Range]] = {"steps": ROUNDS}
    chooses_at_random: ClassVar[bool] = False

    steps: int | Prior = 100


@dataclass(frozen=True, repr=False, kw_only=True)
class BanditSearch(PairingRule):
    """Reciprocal Thompson sampling: people learn values by visits, and favour those who visit them.

    Beliefs and errors are on a scale of 0 to 1, a tenth of mate value.

    Attributes:
        optimism: The mean of everyone's first belief about each candidate.
        uncertainty: Its SD.
        error: The SD of the error with which one visit shows a candidate's value.
        rounds: Rounds for each couple that the market could form. A pair then is two who visited
            each other most.
    """

    default_name: ClassVar[str] = "bandit_search"
    ranges: ClassVar[Mapping[str, Range]] = {
        "optimism": Range(-math.inf),
        "uncertainty": Range(1e-6, 100),
        "error": Range(1e-6, 100),
        "rounds": Range(1, 1000, whole=True),
    }

    optimism: float | Prior = 1.0
    uncertainty: float | Prior = 0.1
    error: float | Prior = 0.1
    rounds: int | Prior = 30


PAPER_RULES = (RandomPairing, KalickHamilton, AspirationThreshold, GaleShapley, ResourceAllocation)
RULES = {rule.default_name: rule for rule in (*PAPER_RULES, BanditSearch)}


RuleLike = Annotated[PairingRule | str, "a pairing rule, such as GaleShapley() or Rule(function)"]
Rules = Annotated[
    RuleLike | Sequence[RuleLike] | Mapping[Any, RuleLike] | None,
    "a list or a dict of pairing rules, such as GaleShapley() or Rule(function)",
]


@checked
def as_rule(rule: RuleLike) -> PairingRule:
    """A rule, from itself or from the name of a published one."""
    if isinstance(rule, str):
        check_choice("A rule", rule, RULES)
        return RULES[rule]()
    return rule


@checked
def named_rules(rules: Rules = None) -> dict[str, PairingRule]:
    """Rules by name, from a dict, a list or one rule; by default the paper's five."""
    if rules is None:
        return {rule.default_name: rule() for rule in PAPER_RULES}
    if isinstance(rules, PairingRule | str):
        rules = [rules]
    if not len(rules):
        raise InputError("rules is empty. Give at least one, or leave it out for the paper's five.")
    check_limit("rules", len(rules), MOST_RULES)
    if isinstance(rules, Mapping):
        return {name: as_rule(rule) for name, rule in by_name("rules", rules).items()}
    named: dict[str, PairingRule] = {}
    for rule in map(as_rule, rules):
        name, copies = rule.name, 1
        while name in named:
            copies += 1
            name = f"{rule.name}_{copies}"
        named[name] = rule
    return named
