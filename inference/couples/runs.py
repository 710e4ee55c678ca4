"""Running one rule on a real sample, once or many times."""

from collections.abc import Callable
from threading import Event
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from ...data.arguments import checked
from ...data.couples import Couples, People
from ...data.errors import check_choice
from ...models.couples import BanditSearch, PairingRule, Rule, RuleLike, as_rule
from ...models.couples.integration import IntegrationLike, check_integration
from ...models.couples.screens import SEXES
from ...simulators.couples import pair, runner, value_matrix
from ..progress import progress_bar
from ..settings import Run

RUNS_PER_TASK = 10
# Threads pay only in a large market, and not if each must hold its own large matrices.
FEWEST_CELLS_IN_THREADS, MOST_CELLS_IN_THREADS = 500_000, 50_000_000


@checked
def mate_values(
    couples: Couples, judges: str = "female", integration: IntegrationLike = "euclidean"
) -> pd.DataFrame:
    """The value, from 0 to 10, of each person of one sex (columns) to each of the other (rows).

    Args:
        couples: The sample.
        judges: The sex of the rows, "female" or "male".
        integration: As for a rule.
    """
    check_choice("judges", judges, SEXES)
    check_integration(integration)
    sides = [side.take(_by_row(side)) for side in (couples.women, couples.men)]
    rows, columns = sides if judges == "female" else sides[::-1]
    values = value_matrix(rows.ideals, columns.traits, couples.questionnaire, integration)
    return pd.DataFrame(values, _ids(rows, "judge"), _ids(columns, "target"), copy=False)


@checked
def pair_up(
    couples: Couples, rule: RuleLike, *, seed: int | None = None, progress: bool = True
) -> pd.DataFrame:
    """Break the couples up, and let a rule pair everyone, singles included.

    Args:
        couples: The sample.
        rule: A pairing rule, such as `GaleShapley()`. A parameter with a prior is drawn from it.
        seed: For the rule's own randomness, and for breaking ties.
        progress: False silences all output.

    Returns:
        A row per pair, with the ids of the `female` and the `male`. The unpaired are left out.
    """
    run, rule = Run.of(seed, 1, progress), as_rule(rule)
    with progress_bar("Pairing", show=progress):
        partners = _runs(rule, couples, 1, run)(0, run.rng(1, 0))
    women = np.flatnonzero(partners >= 0)
    pairs = {"female": _ids(couples.women)[women], "male": _ids(couples.men)[partners[women]]}
    return pd.DataFrame(pairs).sort_values("female", ignore_index=True)


def count_restored(
    rule: PairingRule, couples: Couples, runs: int, run: Run, name: str
) -> tuple[np.ndarray, int, float]:
    """In how many runs each couple was restored, the number of runs, and the share paired."""
    n_couples, stopped = couples.n_couples, Event()
    runs, real = runs if rule.is_stochastic else 1, np.arange(n_couples)

    def score(first: int) -> tuple[np.ndarray, int]:
        rng, hits, pairs = run.rng(1, first), np.zeros(n_couples, dtype=int), 0
        for index in range(first, min(first + RUNS_PER_TASK, runs)):
            if stopped.is_set():
                break
            partners = one_run(index, rng)
            hits += partners[:n_couples] == real
            pairs += int(np.count_nonzero(partners >= 0))
            advance()
        return hits, pairs

    with progress_bar(f"Running {name}", runs, run.progress) as advance:
        one_run = _runs(rule, couples, runs, run)
        if runs > 1 and _proves_deterministic(rule, one_run, run):
            runs = 1
        tasks, threads = range(0, runs, RUNS_PER_TASK), _threads(rule, couples, run)
        try:
            if threads > 1 and len(tasks) > 1:
                scores: Any = Parallel(threads, backend="threading")(map(delayed(score), tasks))
            else:
                scores = list(map(score, tasks))
        finally:
            stopped.set()  # Ctrl-C reaches only the main thread.
    hits, pairs = zip(*scores, strict=True)
    people = len(couples.women) + len(couples.men)
    return np.sum(hits, axis=0), runs, 2 * sum(pairs) / runs / people


def drawn(rule: PairingRule, count: int, rng: np.random.Generator) -> list[PairingRule]:
    """`count` copies of a rule, each with its parameters drawn from their priors."""
    draws = {name: prior.draw(count, rng).tolist() for name, prior in rule.priors.items()}
    if not draws:
        return [rule] * count
    return [rule.at(**{name: draws[name][index] for name in draws}) for index in range(count)]


def _by_row(people: People) -> np.ndarray:
    """The positions that put people in the order of the user's table."""
    return np.arange(len(people)) if people.table is None else np.argsort(people.table.index)


def _runs(rule: PairingRule, couples: Couples, count: int, run: Run) -> Callable[..., np.ndarray]:
    """A function from a run's number and a generator to its pairs."""
    market = couples.women, couples.men, couples.questionnaire
    if rule.priors:
        rules = drawn(rule, count, run.rng(0))
        return lambda index, rng: pair(rules[index], *market, rng)
    one_run = runner(rule, *market, run.rng(0))
    return lambda index, rng: one_run(rng)


def _proves_deterministic(rule: PairingRule, one_run: Callable[..., np.ndarray], run: Run) -> bool:
    """Whether a user's rule gives the same pairs twice, with no use of the generator."""
    if not isinstance(rule, Rule) or rule.perceives_at_random or rule.priors:
        return False
    rng = run.rng(1, 0)
    before = rng.bit_generator.state
    return np.array_equal(one_run(0, rng), one_run(0, rng)) and rng.bit_generator.state == before


def _threads(rule: PairingRule, couples: Couples, run: Run) -> int:
    cells = len(couples.women) * len(couples.men)
    is_quick = cells < FEWEST_CELLS_IN_THREADS and not isinstance(rule, BanditSearch)
    # A user's function need not be safe in threads.
    if is_quick or isinstance(rule, Rule) or callable(rule.integration):
        return 1
    if rule.perceives_at_random or rule.priors:
        return max(1, min(run.cores, MOST_CELLS_IN_THREADS // cells))
    return run.cores


def _ids(people: People, name: str | None = None) -> pd.Index:
    return pd.Index(np.asarray(people.ids).tolist(), name=name)
