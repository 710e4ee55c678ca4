"""The specification of the relationship-quality model."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import ClassVar

from ...data.arguments import checked
from ...data.errors import InputError, check_count
from ..couples import ResourceAllocation, RuleLike, as_rule
from ..formula import Formula
from ..priors import Prior
from ..spec import Spec


@checked
@dataclass(frozen=True, repr=False)
class RelationshipQuality(Spec):
    """A normal regression of each partner's outcome, with a random intercept for each couple.

    Attributes:
        formula: Such as "satisfaction ~ restored + fulfilment". It may use any column of the
            table, and `restored`, `fulfilment`, `partner_fulfilment`, `mate_value`,
            `partner_mate_value`, `partner_self_gap`, `partner_alternatives_gap` and
            `partner_percentile`.
        rule: The pairing rule that decides which couples are `restored`.
        runs: How often a stochastic rule is run.
        standardize: Whether the outcome is put in SDs, so that the coefficient of `restored`
            reads like Cohen's d.
        priors: By the names in `summary()`, and they may be nested. One for `intercept` is for
            the mean outcome over the fitted rows.
    """

    family: ClassVar[str] = "quality"

    formula: str
    rule: RuleLike = field(default_factory=ResourceAllocation)
    _: KW_ONLY
    runs: int = 100
    standardize: bool = True
    priors: Mapping[str, Prior] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", as_rule(self.rule))
        check_count("runs", self.runs)
        if self.parsed.outcome is None:
            raise InputError('The formula needs an outcome, as in "satisfaction ~ restored".')
        if self.parsed.outcome in self.parsed.columns:
            raise InputError(f"{self.parsed.outcome} is on both sides of the formula.")

    @cached_property
    def parsed(self) -> Formula:
        return Formula(self.formula)

    @property
    def outcome(self) -> str:
        return str(self.parsed.outcome)
