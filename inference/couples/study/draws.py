"""The parameters of simulated studies, drawn in the parent process so that workers need no PyMC."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ....data.errors import InputError
from ....models.couples import AspirationThreshold, KalickHamilton, PairingRule, named_rules
from ....models.couples.market import RANGES, Market
from ....models.priors import Prior
from ...settings import Run

# Pairing is the costly step, and these act after it. So studies from one pool each draw their own.
AFTER_PAIRING = ("chance", "drift", "halo", "concentration")


def uncertain_rules() -> dict[str, PairingRule]:
    """The paper's five rules, with priors that are centred on its values."""

    def around(value: float) -> Prior:
        return Prior("LogUniform", lower=float(f"{value / 3:.2g}"), upper=round(value * 3, 9))

    threshold = Prior("Uniform", lower=2.5, upper=7.5)
    vague = (
        KalickHamilton(choosiness=around(3), dates=around(50)),
        AspirationThreshold(threshold=threshold, rate=around(0.1), duration=around(50)),
    )
    return named_rules() | {rule.name: rule for rule in vague}


@dataclass(frozen=True, eq=False)
class Draws:
    """A rule and a market, with [pool, study] draws in place of their priors."""

    rule: PairingRule
    market: Market
    studies: int
    of_rule: Mapping[str, np.ndarray]
    of_market: Mapping[str, np.ndarray]

    @staticmethod
    def of(
        rule: PairingRule, market: Market, pools: int, studies: int, run: Run, stream: int = 0
    ) -> "Draws":
        """Each parameter has its own stream, so that more pools extend fewer."""
        if rule.noise is not None:
            market = market.with_values({"noise": 0})
        drawn: list[dict[str, np.ndarray]] = [{}, {}]
        for owner, priors in enumerate((rule.priors, market.priors)):
            for position, (name, prior) in enumerate(priors.items()):
                each = studies if owner and name in AFTER_PAIRING else 1
                values = prior.draw((pools, each), run.rng(0, stream, owner, position))
                drawn[owner][name] = np.broadcast_to(values, (pools, studies))
        draws = Draws(rule, market, studies, *drawn)
        draws._check()
        return draws

    @property
    def parameters(self) -> dict[str, np.ndarray]:
        """All the draws, by the names that results give them."""
        clashing = RANGES.keys() - {"noise"}
        of_rule = {f"rule_{k}" if k in clashing else k: v for k, v in self.of_rule.items()}
        return {**of_rule, **self.of_market}

    def pools(self, which: slice) -> "Draws":
        parts = ({k: v[which] for k, v in part.items()} for part in (self.of_rule, self.of_market))
        return Draws(self.rule, self.market, self.studies, *parts)

    def rule_at(self, pool: int) -> PairingRule:
        return self.rule.at(**{name: v[pool, 0].item() for name, v in self.of_rule.items()})

    def market_at(self, pool: int, study: int = 0) -> Market:
        return self.market.with_values({k: v[pool, study] for k, v in self.of_market.items()})

    def _check(self) -> None:
        """Refuse a prior that strays out of range now, and not an hour into the run."""
        for extreme in (np.min, np.max):
            self.rule.at(**{name: extreme(values).item() for name, values in self.of_rule.items()})
            try:
                self.market.with_values({k: extreme(v) for k, v in self.of_market.items()})
            except InputError as error:
                raise InputError(
                    f"{error} That was drawn from a prior: give it one that stays in range, such "
                    "as a Uniform."
                ) from None


def central(rule: PairingRule) -> PairingRule:
    """The rule with each parameter at its prior's median, or at a round number next to that."""
    values = {}
    for name, prior in rule.priors.items():
        draws = prior.draw(20_000, np.random.default_rng(0))
        low, median, high = np.quantile(draws, [0.48, 0.5, 0.52], method="lower").tolist()
        rounded = type(median)(float(f"{median:.1g}"))
        values[name] = rounded if low <= rounded <= high else median
    return rule.at(**values)
