"""The world in which a pairing rule is simulated."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import ClassVar

from ...data.arguments import checked
from ...data.errors import check_choice, check_limit
from ..priors import Prior
from ..spec import Spec
from .ranges import Range

LARGEST_MARKET = 10_000
MOST_PEOPLE = 1_000_000

RANGES = {
    "size": Range(2, whole=True),
    "markets": Range(1, whole=True),
    "noise": Range(),
    "chance": Range(0, 1),
    "drift": Range(0, 1),
    "halo": Range(0, 1),
    "concentration": Range(0.01),
}

UNCERTAIN = {
    "size": Prior("LogUniform", lower=5, upper=400),
    "noise": Prior("Uniform", lower=0, upper=1.5),
    "chance": Prior("Uniform", lower=0, upper=0.5),
    "drift": Prior("Uniform", lower=0, upper=0.6),
    "halo": Prior("Uniform", lower=0, upper=0.5),
    "concentration": Prior("LogUniform", lower=1, upper=30),
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Market(Spec):
    """Who competes with whom, how well they see each other, and what happens after pairing.

    Each part is a number, or a `Prior` if it is uncertain.

    Args:
        size: The people of each sex who compete in one market.
        markets: The separate markets that a study's couples come from.
        noise: The SD of error in each perceived mate value, in SDs of mate value. A rule's own
            `noise` overrides it.
        chance: The share of couples who were paired at random, as far as the ratings can tell.
        drift: The mean share of the gap to the partner's traits by which ideals move after pairing.
        halo: The mean share of the gap between partners' traits that closes after pairing, or in
            the rating.
        concentration: How alike couples are in drift and halo: each is drawn from a beta
            distribution whose two parameters sum to this.
    """

    family: ClassVar[str] = "couples"

    size: float | Prior = 250
    markets: float | Prior = 100
    noise: float | Prior = 0.0
    chance: float | Prior = 0.0
    drift: float | Prior = 0.0
    halo: float | Prior = 0.0
    concentration: float | Prior = 8.0

    def __post_init__(self) -> None:
        for name, value in self.parts.items():
            if not isinstance(value, Prior):
                object.__setattr__(self, name, RANGES[name].checked(f"A market's {name}", value))
        if not isinstance(self.size, Prior):
            check_limit("people of each sex in a market", self.size, LARGEST_MARKET)
            if not isinstance(self.markets, Prior):
                people = self.size * self.markets
                check_limit("people of each sex over all markets", people, MOST_PEOPLE)

    @staticmethod
    def paper() -> "Market":
        """Conroy-Beam's world: 100 markets of 250, with no noise, chance, drift or halo."""
        return Market()

    @staticmethod
    def uncertain(**parts: float | Prior) -> "Market":
        """A market with wide priors on all but `markets`. `uncertain(drift=0)` fixes one part."""
        for name in parts:
            check_choice("A part of a market", name, RANGES)
        return Market(**(UNCERTAIN | parts))

    @property
    def parts(self) -> dict[str, float | Prior]:
        """Every part, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def priors(self) -> dict[str, Prior]:
        """The parts that are uncertain."""
        return {name: part for name, part in self.parts.items() if isinstance(part, Prior)}

    @checked
    def with_values(self, values: Mapping[str, float]) -> "Market":
        """A copy with these draws in place of its priors."""
        for name in values:
            check_choice("A part of a market", name, RANGES)
        parts = {name: round(v) if RANGES[name].whole else float(v) for name, v in values.items()}
        return replace(self, **parts)

    def value(self, name: str) -> float:
        """A part that has no prior."""
        check_choice("name", name, RANGES)
        return float(getattr(self, name))

    def __repr__(self) -> str:
        """The shortest call that makes it."""
        calls = []
        for maker, usual in (("Market", Market()), ("Market.uncertain", Market.uncertain())):
            changed = [
                f"{name}={part!r}" if isinstance(part, Prior) else f"{name}={part:g}"
                for name, part in self.parts.items()
                if part != usual.parts[name]
            ]
            calls.append((len(changed), f"{maker}({', '.join(changed)})"))
        return min(calls)[1].replace("Market()", "Market.paper()")
