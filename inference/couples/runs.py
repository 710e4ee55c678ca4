"""Running one rule on a real sample, once or many times."""

import time
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from ...data.couples import Couples, People, check_couples
from ...data.errors import check_choice
from ...models.couples import PairingRule, Rule, as_rule
from ...models.couples.integration import check_integration
from ...models.couples.screens import SEXES
from ...simulators.couples import pair, runner, value_matrix
from ..progress import progress_bar
from ..settings import Run

# Threads pay only for runs slower than this, and each needs its own matrices.
SLOW_RUN_SECONDS = 0.005
MOST_CELLS_IN_THREADS = 50_000_000


def mate_values(
    couples: Couples, judges: str = "female", integration: Any = "euclidean"
) -> pd.DataFrame:
    """The value, from 0 to 10, of each person of one sex (columns) to each of the other (rows).

    Args:
        couples: The sample.
        judges: The sex of the rows, "female" or "male".
        integration: As for a rule.
    """
    check_couples(couples)
    check_choice("judges", judges, SEXES)
    check_integration(integration)
    sides = [side.take(_by_row(side)) for side in (couples.women, couples.men)]
    rows, columns = sides if judges == "female" else sides[::-1]
    values = value_matrix(rows.ideals, columns.traits, couples.questionnaire, integration)
    return pd.DataFrame(values, _ids(rows, "judge"), _ids(columns, "target"), copy=False)


def pair_up(
    couples: Couples, rule: Any, *, seed: int | None = None, progress: bool = True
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
    check_couples(couples)
    run, rule = Run.of(seed, 1, progress), as_rule(rule)
    with progress_bar("Pairing", show=progress):
        partners = _runs(rule, couples, 1, run)(0)
    women = np.flatnonzero(partners >= 0)
    pairs = {"female": _ids(couples.women)[women], "male": _ids(couples.men)[partners[women]]}
    return pd.DataFrame(pairs).sort_values("female", ignore_index=True)


def count_restored(
    rule: PairingRule, couples: Couples, runs: int, run: Run, name: str
) -> tuple[np.ndarray, int, float]:
    """In how many runs each couple was restored, the number of runs, and the share paired."""
    description, n_couples = f"Running {name}", couples.n_couples
    runs = runs if rule.is_stochastic else 1

    def score(index: int) -> tuple[np.ndarray, int]:
        partners = one_run(index)
        return partners[:n_couples] == np.arange(n_couples), int((partners >= 0).sum())

    with progress_bar(description, show=run.progress):
        one_run = _runs(rule, couples, runs, run)
        scores = [score(0)]
        start = time.perf_counter()  # Not of the first run, which may compile.
        scores += map(score, range(1, min(runs, 2)))
        is_slow = time.perf_counter() - start > SLOW_RUN_SECONDS
    rest = range(len(scores), runs)
    threads = _threads(rule, couples, run) if is_slow else 1
    parallel = Parallel(n_jobs=threads, backend="threading", return_as="generator")
    with progress_bar(description, len(rest), run.progress) as advance:
        for result in map(score, rest) if threads == 1 else parallel(map(delayed(score), rest)):
            scores.append(result)
            advance()
    hits, pairs = zip(*scores, strict=True)
    people = len(couples.women) + len(couples.men)
    return np.sum(hits, axis=0), runs, 2 * float(np.mean(pairs)) / people


def drawn(rule: PairingRule, count: int, rng: np.random.Generator) -> list[PairingRule]:
    """`count` copies of a rule, each with its parameters drawn from their priors."""
    draws = {name: prior.draw(count, rng).tolist() for name, prior in rule.priors.items()}
    if not draws:
        return [rule] * count
    return [rule.at(**{name: draws[name][index] for name in draws}) for index in range(count)]


def _by_row(people: People) -> np.ndarray:
    """The positions that put people in the order of the user's table."""
    return np.arange(len(people)) if people.table is None else np.argsort(people.table.index)


def _runs(rule: PairingRule, couples: Couples, count: int, run: Run) -> Any:
    """A function from a run's number to its pairs. A rule's runs do not depend on its rivals."""
    market = couples.women, couples.men, couples.questionnaire
    if rule.priors:
        rules = drawn(rule, count, run.rng(0))
        return lambda index: pair(rules[index], *market, run.rng(1, index))
    one_run = runner(rule, *market, run.rng(0))
    return lambda index: one_run(run.rng(1, index))


def _threads(rule: PairingRule, couples: Couples, run: Run) -> int:
    if isinstance(rule, Rule) or callable(rule.integration):
        return 1  # A user's function need not be safe in threads.
    if not (rule.perceives_at_random or rule.priors):
        return run.cores
    return max(1, min(run.cores, MOST_CELLS_IN_THREADS // (len(couples.women) * len(couples.men))))


def _ids(people: People, name: str | None = None) -> pd.Index:
    return pd.Index(np.asarray(people.ids).tolist(), name=name)
