"""Couple simulation: break real couples up, and score each rule on the couples that it restores."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.couples import Couples
from ...data.errors import check_count, check_limit
from ...models.couples import PairingRule, Rules, named_rules
from ...simulators.couples import best_likely
from ...simulators.couples.resampling import resample
from ..progress import progress_bar
from ..results import Result
from ..settings import Run
from .runs import count_restored
from .significance import intervals, paired_tests
from .standing import best_match
from .subsamples import accuracy_by_size

MOST_RUNS = 10_000
# Between the accuracies of the worlds in which the paper's method fails, and those where it works.
LEAST_ACCURACY = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Restoration(Result):
    """How well each rule restores a sample's couples.

    Attributes:
        data: The sample.
        rules: The rules, by name.
        accuracies: What `summary` returns.
        shares: For each couple (rows) and rule, the share of runs that restored it.
        differences: For each two rules, the better first: the `difference` in accuracy, its 95%
            interval, and the `p_value` of a paired permutation test over couples.
        runs: How often each rule was run.
        best_match: The share of people whose partner is their own best match.
        tied: The share of people whose best match is a tie.
        seed: The seed, which repeats the result.
    """

    family: ClassVar[str] = "couples"

    data: Couples
    rules: Mapping[str, PairingRule]
    accuracies: pd.DataFrame
    shares: pd.DataFrame
    differences: pd.DataFrame
    runs: Mapping[str, int]
    best_match: float
    tied: float
    seed: int

    def summary(self) -> pd.DataFrame:
        """By rule, best first: `accuracy`, its 95% interval, `best_likely` and `share_paired`.

        All are shares. `best_likely` is the paper's generous figure for a stochastic rule, and
        the accuracy itself for any other.
        """
        return self.accuracies.copy()

    @property
    def restored(self) -> pd.DataFrame:
        """Whether each rule restored each couple: whether its best-likely share is above half."""
        return pd.DataFrame(is_restored(self.shares), self.shares.index, self.shares.columns)

    @property
    def tests(self) -> pd.DataFrame:
        """The p-value of each rule against each other."""
        names = self.accuracies.index
        table = pd.DataFrame(1.0, index=names, columns=names.rename("rival"))
        for (rule, rival), p_value in self.differences["p_value"].to_dict().items():
            table.loc[rule, rival] = table.loc[rival, rule] = p_value
        return table

    @property
    def best(self) -> str:
        """The name of the most accurate rule."""
        return str(self.accuracies.index[0])

    @property
    def chance(self) -> float:
        """The accuracy that random pairing has on average."""
        return 1 / max(len(self.data.women), len(self.data.men))

    @property
    def chance_p(self) -> float:
        """A bound on the chance that the best of so many rules would do so well by luck."""
        from scipy.special import gammainc

        # Under random pairing the number restored is nearly Poisson.
        count = float(self.shares[self.best].to_numpy().sum())
        tail = gammainc(count, self.data.n_couples * self.chance) if count else 1.0
        return min(1.0, len(self.rules) * float(tail))

    @property
    def informative(self) -> bool:
        """Whether any rule does well enough for the ranking to mean much."""
        return bool(self.chance_p < 0.05 and self.accuracies["lower"].max() >= LEAST_ACCURACY)

    @checked
    def by_size(self, sizes: Sequence[int] | None = None, *, progress: bool = True) -> pd.DataFrame:
        """Each rule's mean accuracy in random subsamples with these numbers of couples."""
        return accuracy_by_size(self.data, self.rules, sizes, Run(self.seed, 1, progress))

    @property
    def rows(self) -> str:
        return self.data.rows

    @property
    def dropped(self) -> pd.DataFrame:
        return self.data.dropped

    @property
    def title(self) -> str:
        warning = "\nNo rule clearly does well: their ranking means little." * (
            not self.informative
        )
        return (
            f"Share of {self.data.n_couples:,} couples restored (best match {self.best_match:.1%}, "
            f"chance {self.chance:.2%}){warning}"
        )


@checked
def restore_couples(
    couples: Couples,
    rules: Rules = None,
    runs: int = 100,
    *,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Restoration:
    """Break the couples up, let each rule pair everyone, and count the couples that it restores.

    Args:
        couples: The sample. Singles compete for partners, but only couples are scored.
        rules: A list of rules, or a dict to choose their names; by default the paper's five.
        runs: How often a stochastic rule is run. A parameter with a prior is drawn for each run.
        seed: One seed gives one answer, whatever the order of rows and the number of cores.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    check_runs(runs)
    rules, run = named_rules(rules), Run.of(seed, cores, progress)
    check_traits(rules.values(), couples)
    names = list(rules)
    counted = [count_restored(rules[name], couples, runs, run, name) for name in names]
    hits, times, paired = map(np.array, zip(*counted, strict=True))
    shares = hits / times[:, None]
    with progress_bar("Resampling couples", show=progress):
        bootstrap, signed = resample(hits, times, run.rng(2))
        baseline, tied = best_match(couples)
    accuracy, (lower, upper) = shares.mean(axis=1), intervals(shares, bootstrap)
    varies = times > 1 if runs > 1 else [rule.is_stochastic for rule in rules.values()]
    columns = {"accuracy": accuracy, "lower": lower, "upper": upper}
    columns |= {"best_likely": np.where(varies, best_likely(accuracy), accuracy)}
    table = pd.DataFrame(columns | {"share_paired": paired}, pd.Index(names, name="rule"))
    ids = pd.Index(couples.couple_ids.tolist(), name="couple")
    return Restoration(
        data=couples,
        rules=rules,
        accuracies=table.sort_values("accuracy", ascending=False, kind="stable"),
        shares=pd.DataFrame(shares.T, ids, table.index).sort_index(),
        differences=paired_tests(names, shares, bootstrap, signed),
        runs=dict(zip(names, times.tolist(), strict=True)),
        best_match=baseline,
        tied=tied,
        seed=run.seed,
    )


def is_restored(shares: Any) -> np.ndarray:
    """Whether couples count as restored, from the share of runs that restored each."""
    return best_likely(shares) > 0.5


def check_traits(rules: Iterable[PairingRule], couples: Couples) -> None:
    """Refuse a misspelt trait now, and not once the rules before it have run."""
    for rule in rules:
        for trait in rule.traits:
            couples.questionnaire.position(trait)


def check_runs(runs: int) -> None:
    check_count("runs", runs)
    check_limit("runs", runs, MOST_RUNS)
