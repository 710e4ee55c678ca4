"""Accuracy in parts of a sample: by its size, and by the steps of resource allocation."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...data.couples import Couples, People
from ...data.errors import InputError, check_count
from ...models.couples import PairingRule, ResourceAllocation
from ...simulators.couples import meet, pair
from ..encoding import UnsavedFunction
from ..progress import progress_bar
from ..settings import Run
from .runs import drawn

# Subsamples of one size hold this many couples between them, for a standard error of 0.01.
COUPLES_PER_SIZE = 2400
LARGEST_DEFAULT = 800


def accuracy_by_size(
    couples: Couples, rules: Mapping[str, PairingRule], sizes: Sequence[int] | None, run: Run
) -> pd.DataFrame:
    """Mean accuracy by number of couples (rows) and rule. NaN for a rule that cannot be rerun."""
    sizes = default_sizes(couples) if sizes is None else list(dict.fromkeys(sizes))
    for size in sizes:
        check_count("A size", size)
        if size > couples.n_couples:
            raise InputError(f"A subsample of {size:,} is more than the sample's couples.")
    index = pd.Index(list(sizes), name="couples", dtype=int)
    table = pd.DataFrame(np.nan, index, pd.Index(list(rules), name="rule"))
    with progress_bar("Subsampling", table.size, run.progress) as advance:
        for size in sizes:
            for name, rule in rules.items():
                if can_rerun(rule):
                    table.loc[size, name] = _mean_accuracy(couples, rule, size, run)
                advance()
    return table


def default_sizes(couples: Couples) -> list[int]:
    """Half the sample, half of that, and so on."""
    largest = min(couples.n_couples // 2, LARGEST_DEFAULT)
    return [largest >> halving for halving in (4, 3, 2, 1, 0) if largest >> halving >= 10]


def convergence(couples: Couples, rule: ResourceAllocation, run: Run) -> pd.DataFrame:
    """The `accuracy` and `share_paired` after each number of steps, in a large sample's part."""
    rng, size = run.rng(0), min(couples.n_couples, LARGEST_DEFAULT)
    [fixed] = drawn(rule, 1, rng)
    sides = couples.women, couples.men
    women, men = sides if size == couples.n_couples else _subsample(couples, size, rng)
    meeting = meet(fixed, women, men, couples.questionnaire, rng)
    steps = np.unique(np.geomspace(1, fixed.settings["steps"], 30).round().astype(int))
    partners = np.array([meeting.pair(fixed.at(steps=count), rng) for count in steps])
    columns = {
        "accuracy": (partners[:, :size] == np.arange(size)).mean(axis=1),
        "share_paired": 2 * (partners >= 0).sum(axis=1) / (len(women) + len(men)),
    }
    return pd.DataFrame(columns, pd.Index(steps, name="steps"))


def can_rerun(rule: PairingRule) -> bool:
    """False for a loaded rule of whose function the file kept only the name."""
    functions = rule.integration, getattr(rule, "function", None), *rule.settings.values()
    return not any(isinstance(function, UnsavedFunction) for function in functions)


def _mean_accuracy(couples: Couples, rule: PairingRule, size: int, run: Run) -> float:
    # Every rule gets the same subsamples.
    sampling, pairing = run.rng(3, size), run.rng(4, size)
    restored = [
        pair(fixed, *_subsample(couples, size, sampling), couples.questionnaire, pairing)[:size]
        == np.arange(size)
        for fixed in drawn(rule, max(1, COUPLES_PER_SIZE // size), pairing)
    ]
    return float(np.mean(restored))


def _subsample(couples: Couples, size: int, rng: np.random.Generator) -> tuple[People, People]:
    """Random couples, followed by the same share of each sex's singles."""
    total = couples.n_couples
    chosen = rng.permutation(total)[:size]

    def part(side: People) -> People:
        singles = total + rng.permutation(len(side) - total)
        return side.take(np.append(chosen, singles[: round(len(singles) * size / total)]))

    return part(couples.women), part(couples.men)
