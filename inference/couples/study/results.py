"""What comparing rules by simulation returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from ....data.arguments import checked
from ....data.errors import check_choice
from ....models.couples.market import Market
from ....models.spec import Spec
from ...results import Fit, Result

# A rule fits if at least this share of its own studies lie as far out as the real one.
LEAST_FIT_P = 0.02


@dataclass(frozen=True, repr=False)
class RuleInMarket(Spec):
    """The model of one of `compare_rules`' fits: a pairing rule, and the world that it acts in."""

    family: ClassVar[str] = "couples"

    rule: Any
    market: Market


@dataclass(frozen=True, eq=False, repr=False)
class RuleComparison(Result):
    """Pairing rules compared by simulation.

    Attributes:
        data: The couples.
        market: The world in which the rules were simulated.
        table: What `summary` returns.
        confusion: How often each rule (column) was the most probable, in held-out simulated
            studies of this size, by the rule that made them (row).
        calibration_error: The mean gap between the top probability and how often it was right,
            in those studies.
        familiarity: The share of those studies that are as unusual as the real one, in all that
            the classifier sees. Near zero, it is extrapolating.
        sensitivity: The probabilities if one of the market's priors is cut to a third of its
            range. `share` is the posterior probability of that third.
        fits: Each rule's approximate posterior.
        simulations: The number of simulated studies per rule.
        rows: A digest of the couples.
        seed: The seed, which repeats the comparison.
    """

    family: ClassVar[str] = "couples"

    data: Any
    market: Market
    table: pd.DataFrame
    confusion: pd.DataFrame
    calibration_error: float
    familiarity: float
    sensitivity: pd.DataFrame
    fits: Mapping[str, Fit]
    simulations: int
    rows: str
    seed: int

    @property
    def adequate(self) -> bool:
        """Whether any of the rules could have made these couples."""
        return bool((self.table["fit_p"] >= LEAST_FIT_P).any())

    @property
    def best(self) -> str | None:
        """The most probable of the rules that fit, or None if none does."""
        fitting = self.table.loc[self.table["fit_p"] >= LEAST_FIT_P, "probability"]
        return str(fitting.idxmax()) if self.adequate else None

    @property
    def bayes_factors(self) -> pd.DataFrame:
        """The evidence for each rule (row) against each other (column).

        Simulations cannot measure a factor above their own number, so none is much larger.
        """
        shares = self.table["probability"].to_numpy()
        rules = self.table.index
        return pd.DataFrame(np.divide.outer(shares, shares), rules, rules.rename("against"))

    @property
    def dropped(self) -> pd.DataFrame:
        """The rows that were left out, and why."""
        return self.data.dropped

    @property
    def title(self) -> str:
        verdict = "" if self.adequate else ". None of them fits, so none has a probability"
        studies = f"{self.simulations:,} simulated studies each"
        return f"Pairing rules in {self.market!r}, from {studies}{verdict}"

    def summary(self) -> pd.DataFrame:
        """A row per rule: `probability`, its Monte Carlo error, `fit_p`, and the paper's scores.

        Rules are equally probable beforehand. If none fits, the probabilities are NaN.
        """
        return self.table.copy()


@dataclass(frozen=True, eq=False, repr=False)
class ProofOfConcept(Result):
    """How well the accuracy of restoring couples finds the rule that paired them.

    Attributes:
        scores: `accuracy` and `best_likely` by `world` (the true rule), `couples`, `sample` and
            `rule`. They are equal for a deterministic rule.
        market: The world in which the rules paired people.
        runs: The runs of each stochastic rule on each sample.
        rows: A digest of the sample that the population resembles.
        seed: The seed, which repeats the study.
    """

    family: ClassVar[str] = "couples"

    scores: xr.Dataset
    market: Market
    runs: int
    rows: str
    seed: int

    @property
    def title(self) -> str:
        samples = self.scores.sizes["sample"]
        return f"Share of {samples:,} simulated samples in which the true rule scores best"

    def summary(self) -> pd.DataFrame:
        """The share of samples that the true rule wins, by true rule and number of couples."""
        return self.head_to_head(*self.scores["rule"].to_numpy().tolist())

    @checked
    def head_to_head(self, *rules: str) -> pd.DataFrame:
        """As `summary`, among these rules alone. By default, it is the paper's Table 2."""
        rules = tuple(dict.fromkeys(rules)) or ("gale_shapley", "resource_allocation")
        wins = self._wins(rules)
        table = pd.DataFrame([wins.sel(world=rule, rule=rule).to_series() for rule in rules])
        return table.set_axis(pd.Index(rules, name="true rule"))

    @checked
    def confusion(self, couples: int) -> pd.DataFrame:
        """How often each rule (column) scores best, by the true rule (row), at one sample size."""
        check_choice("couples", couples, self.scores["couples"].to_numpy().tolist())
        rules = self.scores["rule"].to_numpy().tolist()
        shares = self._wins(rules).sel(couples=couples).transpose("world", "rule").to_numpy()
        return confusion_table(shares, rules)

    def accuracy(self) -> pd.DataFrame:
        """Each rule's mean accuracy (column), by true rule and number of couples."""
        means = self.scores["accuracy"].mean("sample").stack(row=("world", "couples"))
        return pd.DataFrame(means.transpose("row", "rule").to_pandas())

    def _wins(self, rules: Sequence[str]) -> xr.DataArray:
        """Rules that tie share the win."""
        for rule in rules:
            check_choice("A rule", rule, self.scores["rule"].to_numpy().tolist())
        scores = self.scores["best_likely"].sel(rule=list(rules))
        is_best = scores == scores.max("rule")
        return (is_best / is_best.sum("rule")).mean("sample")


def confusion_table(shares: np.ndarray, rules: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(shares, pd.Index(rules, name="true rule"), pd.Index(rules, name="chosen"))


def quantities(fit: Fit) -> xr.Dataset:
    """The parameters of a rule and its market."""
    return fit.draws
