"""Conroy-Beam's proof of concept: does restoring couples find the rule that paired them?"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import xarray as xr

from ....data.arguments import checked
from ....data.couples import Couples, People, Questionnaire
from ....data.errors import InputError, check_count, check_limit
from ....models.couples import PairingRule, Rules, named_rules
from ....models.couples.market import Market
from ....simulators.couples import best_likely, runner
from ....simulators.couples.study.population import Population, make_pool
from ...parallel import run_tasks
from ...settings import Run
from .draws import Draws
from .options import checked_market, checked_sizes, population_for, sample_like
from .results import ProofOfConcept

MOST_COUPLES = 5000
MOST_SAMPLES = MOST_RUNS = 100_000
SAMPLES_PER_POOL = 5


@checked
def proof_of_concept(
    like: Couples | None = None,
    rules: Rules = None,
    *,
    couples: int | Sequence[int] = (50, 75, 100, 200, 300, 400, 500),
    samples: int = 100,
    runs: int = 100,
    market: Market | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> ProofOfConcept:
    """Let each rule pair a population, sample couples, and see which rule restores them best.

    As in the paper, a stochastic rule is scored by its best-likely accuracy.

    Args:
        like: The sample that the population resembles, as in `simulate_couples`.
        rules: A list or dict of rules with no priors; by default the paper's five.
        couples: The sample sizes.
        samples: The number of samples of each size, for each true rule.
        runs: The runs of each stochastic rule on each sample.
        market: The world in which the true rule acts; by default `Market.paper()`.
        seed: One seed gives one answer, on any number of workers.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    like, rules, run = sample_like(like), named_rules(rules), Run.of(seed, cores, progress)
    sizes = checked_sizes(couples, 2, MOST_COUPLES)
    market = checked_market(market, Market.paper(), sizes[-1])
    for name, count, most in (("samples", samples, MOST_SAMPLES), ("runs", runs, MOST_RUNS)):
        check_count(name, count)
        check_limit(name, count, most)
    for name, rule in rules.items():
        if rule.priors:
            raise InputError(f"The rule {name!r} has priors. Fix them, or use plan_study.")
    counts = [len(part) for part in np.array_split(range(samples), -(-samples // SAMPLES_PER_POOL))]
    tasks = []
    for world, rule in enumerate(rules.values()):
        draws = Draws.of(rule, market, len(counts), SAMPLES_PER_POOL, run, world)
        for pool, count in enumerate(counts):
            tasks.append((draws.pools(slice(pool, pool + 1)), count, (world, pool)))
    population = population_for(like, rules.values())
    task = partial(_score_pool, population, list(rules.values()), sizes, runs, run)
    found = np.concatenate(run_tasks(task, tasks, run, "Restoring simulated couples"))
    scores = found.reshape(len(rules), samples, len(sizes), len(rules), 2)
    dims = ("world", "sample", "couples", "rule")
    dataset = xr.Dataset(
        {"accuracy": (dims, scores[..., 0]), "best_likely": (dims, scores[..., 1])},
        {"world": list(rules), "couples": sizes, "rule": list(rules)},
    )
    return ProofOfConcept(dataset, market, runs, like.rows, run.seed)


def score(
    rule: PairingRule,
    study: np.ndarray,
    questionnaire: Questionnaire,
    runs: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """A rule's mean and best-likely accuracy on rows of simulated couples."""
    her_ideals, her_traits, his_ideals, his_traits = np.hsplit(study, 4)
    women, men = People(her_ideals, her_traits), People(his_ideals, his_traits)
    pair, truth = runner(rule, women, men, questionnaire, rng), np.arange(len(study))
    restored = [pair(rng) == truth for _ in range(runs if rule.is_stochastic else 1)]
    accuracy = float(np.mean(restored))
    return accuracy, float(best_likely(accuracy) if rule.is_stochastic else accuracy)


def _score_pool(
    population: Population,
    rules: list[PairingRule],
    sizes: list[int],
    runs: int,
    run: Run,
    task: tuple[Draws, int, tuple[int, int]],
) -> np.ndarray:
    """[sample, size, rule] pairs of scores."""
    draws, count, stream = task
    rng = run.rng(1, *stream)
    pool = make_pool(population, draws.rule, draws.market_at(0), sizes[-1], rng)
    scores = np.empty((count, len(sizes), len(rules), 2))
    for sample, position in np.ndindex(count, len(sizes)):
        study = pool.study(sizes[position], draws.market_at(0, sample), rng)
        scores[sample, position] = [
            score(rule, study, population.questionnaire, runs, rng) for rule in rules
        ]
    return scores
