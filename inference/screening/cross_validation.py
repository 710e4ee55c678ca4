"""Scoring choosers by refits that leave them out."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from ...models.screening.likelihood import Likelihood
from ..pointwise import log_mean_exp
from ..results import Fit
from ..settings import Run, Sampling
from .chain import SKIPPING_WORK, Chain
from .graph_priors import priors_of
from .running import run_each, with_defaults
from .values import problem_of, thetas

DRAWS, TUNE = 300, 80
FOLDS, LARGE_LOG_FOLDS = 10, 5


def cross_validate(fit: Fit, units: np.ndarray, run: Run) -> np.ndarray:
    """The scores of some choosers, from short refits that each leave out a fold of them."""
    problem = problem_of(fit)
    priors, count = priors_of(problem), len(problem.choices.ids)
    start = thetas(problem, fit.draws)[fit.idata["sample_stats"]["lp"].to_numpy().argmax()]
    sampling = with_defaults(problem, Sampling(run.seed, run.cores, run.progress, DRAWS, TUNE))
    # Dealt in order of size, so that no fold takes away most of the rows.
    by_size = units[np.argsort(np.diff(problem.choices.tiles.first[0])[units], kind="stable")]
    n_folds = min(len(units), LARGE_LOG_FOLDS if problem.work > SKIPPING_WORK else FOLDS)
    folds = [np.isin(np.arange(count), by_size[fold::n_folds]) for fold in range(n_folds)]

    def refit(chain: Chain, advance: Callable[[], None]) -> np.ndarray:
        chain.warm_up(sampling, advance)
        scorer = Likelihood(problem, exact=False)
        scorer.active &= ~chain.whole.active
        scores = []
        for theta in chain.draw(sampling.draws, units[:0], advance).draws:
            scorer.value(theta)
            scores.append(scorer.scores[units])
        return log_mean_exp(np.array(scores))

    with threadpool_limits(1):
        chains = [Chain(problem, priors, start, run.rng(4, n), ~f) for n, f in enumerate(folds)]
        steps = sampling.tune + sampling.draws
        return np.sum(
            run_each(refit, chains, steps, run, "Refitting without some choosers"), axis=0
        )
