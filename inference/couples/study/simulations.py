"""The table of simulated studies from which rules are told apart."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ....data.couples import Couples
from ....data.errors import check_count, check_limit
from ....models.couples import PairingRule
from ....models.couples.market import Market
from ....simulators.couples.study.population import Population, make_pool
from ....simulators.couples.study.summaries import Summarizer
from ...checkpoints import Checkpoint
from ...parallel import run_tasks
from ...settings import Run
from .draws import Draws
from .options import population_for

STUDIES_PER_POOL = 10
POOLS_PER_TASK = 10
FEWEST_SIMULATIONS = 200
MOST_STUDIES = 2_000_000


@dataclass(frozen=True, eq=False)
class Design:
    """What all the simulated studies of one call share."""

    population: Population
    summarizer: Summarizer
    sizes: tuple[int, ...]

    @staticmethod
    def of(like: Couples, rules: Sequence[PairingRule], sizes: Sequence[int]) -> "Design":
        return Design(population_for(like, rules), Summarizer.of(like, rules), tuple(sizes))

    def simulate_pool(self, draws: Draws, pool: int, rng: np.random.Generator) -> np.ndarray:
        """Pair one pool, and return the [size, study, summary] table of samples from it."""
        rule, most = draws.rule_at(pool), max(self.sizes)
        couples = make_pool(self.population, rule, draws.market_at(pool), most, rng)
        markets = [draws.market_at(pool, study) for study in range(draws.studies)]
        table = [
            [self.summarizer(couples.study(size, market, rng), rng) for market in markets]
            for size in self.sizes
        ]
        return np.array(table, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Simulations:
    """Simulated studies of several rules.

    Attributes:
        summaries: [size, rule, study, summary] What each study showed.
        draws: For each rule, the parameters behind its studies.
        run: The seed and the cores.
    """

    summaries: np.ndarray
    draws: Sequence[Draws]
    run: Run

    @property
    def pools(self) -> np.ndarray:
        """The pool of each of a rule's studies."""
        return np.arange(self.summaries.shape[2]) // self.draws[0].studies

    def parameters(self, rule: int) -> np.ndarray:
        """[study, parameter] The true values."""
        columns = [values.ravel() for values in self.draws[rule].parameters.values()]
        return np.reshape(columns, (len(columns), len(self.pools))).T


def resumed(
    folder: str | os.PathLike[str] | None,
    design: Design,
    rules: Sequence[PairingRule],
    market: Market,
    run: Run,
    is_seeded: bool,
) -> tuple[Run, Checkpoint | None]:
    """The checkpoint in `folder`, if any. A run that was given no seed takes the one kept there."""
    if folder is None:
        return run, None
    checkpoint = Checkpoint.open(folder, design, rules, market, _samples(design, rules, market))
    return run if is_seeded else replace(run, seed=checkpoint.seed(run.seed)), checkpoint


def check_simulations(simulations: int, kinds: int) -> None:
    """Refuse too few or too many studies of each of so many `kinds`."""
    check_count("simulations", simulations, FEWEST_SIMULATIONS)
    check_limit("simulated studies", simulations * kinds, MOST_STUDIES)


def simulate_studies(
    design: Design,
    rules: Sequence[PairingRule],
    market: Market,
    simulations: int,
    run: Run,
    checkpoint: Checkpoint | None = None,
) -> Simulations:
    """At least `simulations` studies of each rule and size."""
    batches = -(-simulations // (STUDIES_PER_POOL * POOLS_PER_TASK))
    draws = [
        Draws.of(rule, market, batches * POOLS_PER_TASK, STUDIES_PER_POOL, run, stream)
        for stream, rule in enumerate(rules)
    ]
    # Rules take turns, so that the progress bar moves evenly.
    tasks = [
        (of_rule.pools(slice(first, first + POOLS_PER_TASK)), run.seed, stream, first)
        for first in range(0, batches * POOLS_PER_TASK, POOLS_PER_TASK)
        for stream, of_rule in enumerate(draws)
    ]
    found = run_tasks(partial(_batch, design), tasks, run, "Simulating studies", checkpoint)
    by_rule = [np.concatenate(found[index :: len(rules)], axis=1) for index in range(len(rules))]
    return Simulations(np.stack(by_rule, axis=1), draws, run)


def _batch(design: Design, task: tuple[Draws, int, int, int]) -> np.ndarray:
    draws, seed, stream, first = task
    rng = Run(seed).rng(1, stream, first)
    return np.concatenate([design.simulate_pool(draws, i, rng) for i in range(POOLS_PER_TASK)], 1)


def _samples(design: Design, rules: Sequence[PairingRule], market: Market) -> list[np.ndarray]:
    """One fixed study of each rule. It shows a change in code that a fingerprint does not reach."""
    run = Run(0)
    return [design.simulate_pool(Draws.of(rule, market, 1, 1, run), 0, run.rng()) for rule in rules]
