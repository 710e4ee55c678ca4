"""Sampling the posterior, and the prior."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from threading import Event
from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from ...data.errors import check_limit
from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...models.screening.choices import prepare
from ...models.screening.likelihood import Likelihood, Problem
from ...models.screening.priors import priors_of
from ..nuts import as_dataset
from ..pointwise import log_mean_exp
from ..progress import progress_bar
from ..results import Fit
from ..settings import Run, Sampling
from ..summaries import HIGHEST_R_HAT, LEAST_ESS, flatten, mixing
from .chain import SKIPPING_WORK, Chain, Trace
from .knots import splines_of
from .labels import align
from .predictions import replicate
from .search import Mode, describe_search, find_modes
from .values import (
    as_draws,
    identified,
    label,
    mean_shares,
    problem_of,
    some_choosers,
    thetas,
    user_draws,
)

MOST_VALUES = 200_000_000
# Chains also start from modes within this many nats of the best, so that R-hat can see them.
RIVAL_GAP = 4.0
# Classes are aligned by the memberships of at most this many choosers.
WATCHED = 300
# Unless the user sets draws, chains that have not converged are lengthened up to this many times.
EXTENSIONS = 5
# A knot is not located if its 95% interval covers this share of the range where it may lie.
UNLOCATED = 0.4
NOT_LOCATED = "The data do not locate this knot. The curve is still estimated: see curves()."


def sample(model: Screening, data: ChoiceLog, sampling: Sampling) -> Fit:
    """Find the modes, run chains from them, and align their classes."""
    problem, extensions = Problem(model, prepare(model, data)), EXTENSIONS * (not sampling.draws)
    priors, sampling = priors_of(problem), _with_defaults(problem, sampling)
    check_limit("values to keep", sampling.chains * sampling.draws * problem.size, MOST_VALUES)
    with threadpool_limits(1):
        modes = find_modes(problem, priors.approximate(), sampling)
        close = [mode for mode in modes if mode.height > modes[0].height - RIVAL_GAP]
        chains = [
            Chain(problem, priors, close[c % len(close)].theta, sampling.rng(2, c))
            for c in range(sampling.chains)
        ]
        watched = sampling.rng(3).permutation(len(problem.choices.ids))[:WATCHED]

        def start(chain: Chain, advance: Callable[[], None]) -> list[Trace]:
            chain.warm_up(sampling, advance)
            return [chain.draw(sampling.draws, watched, advance)]

        traces = _each(start, chains, sampling.tune + sampling.draws, sampling, "Sampling")
        draws = _aligned(problem, traces, modes[0], watched)
        for _ in range(extensions):
            if _has_converged(problem, draws):
                break
            count = draws.sizes["draw"] * 2 // 5

            def extend(chain: Chain, advance: Callable[[], None], count: int = count) -> Trace:
                return chain.draw(count, watched, advance)

            more = _each(extend, chains, count, sampling, "Sampling more, to converge")
            traces = [[*old, new] for old, new in zip(traces, more, strict=True)]
            draws = _aligned(problem, traces, modes[0], watched)
    statistics = {
        name: np.array([np.concatenate([t.statistics[name] for t in own]) for own in traces])
        for name in traces[0][0].statistics
    }
    idata = xr.DataTree.from_dict(
        {"posterior": draws, "sample_stats": as_dataset(statistics, {}, {})}
    )
    details = describe_search(modes) | {"log_likelihood": Likelihood(problem).value(modes[0].theta)}
    choices, unlocated = problem.choices, _unlocated(problem, draws)
    return Fit(
        model,
        data,
        idata,
        choices.dropped,
        choices.rows,
        sampling.seed,
        "posterior",
        unlocated,
        details,
    )


def sample_prior(model: Screening, data: ChoiceLog, sampling: Sampling) -> Fit:
    """Draws of the parameters from their priors, with the pass rates that each would give."""
    problem, rng = Problem(model, prepare(model, data)), sampling.rng()
    check_limit("values to keep", sampling.draws * problem.size, MOST_VALUES)
    priors = priors_of(problem)
    theta = priors.draw(sampling.draws, rng)
    for spline in splines_of(problem, priors):
        theta[:, spline.knots] = np.sort(theta[:, spline.knots], axis=1)
    rates = np.empty((1, len(theta), len(model.stages)))
    sample = some_choosers(problem, data, 50_000, rng)[0]
    with progress_bar("Simulating", len(theta), sampling.progress) as advance:
        for draw, one in enumerate(theta):
            stages = zip(replicate(sample, one, rng)[2], sample.choices.stages, strict=True)
            rates[0, draw] = [
                passes.sum() / max(rows.trials.sum(), 1e-9) for passes, rows in stages
            ]
            advance()
    predictive = as_dataset(
        {"pass_rate": rates}, {"pass_rate": ["stage"]}, {"stage": model.outcomes}
    )
    groups = {"prior": as_draws(problem, theta[None]), "prior_predictive": predictive}
    choices = problem.choices
    return Fit(
        model,
        data,
        xr.DataTree.from_dict(groups),
        choices.dropped,
        choices.rows,
        sampling.seed,
        "prior",
    )


def cross_validate(fit: Fit, units: np.ndarray, run: Run) -> np.ndarray:
    """The scores of some choosers, from short refits that each leave out a fold of them."""
    problem = problem_of(fit)
    priors, count = priors_of(problem), len(problem.choices.ids)
    start = thetas(problem, fit.draws)[fit.idata["sample_stats"]["lp"].to_numpy().argmax()]
    sampling = _with_defaults(problem, Sampling(run.seed, run.cores, run.progress, 300, 80))
    # Dealt in order of size, so that no fold takes away most of the rows.
    by_size = units[np.argsort(np.diff(problem.choices.tiles.first[0])[units], kind="stable")]
    n_folds = min(len(units), 5 if problem.work > SKIPPING_WORK else 10)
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
        return np.sum(_each(refit, chains, steps, run, "Refitting without some choosers"), axis=0)


def _with_defaults(problem: Problem, sampling: Sampling) -> Sampling:
    """Much data make a posterior nearly normal, which needs less warm-up and care."""
    if problem.work > SKIPPING_WORK:
        return sampling.with_defaults(draws=500, tune=150, target_accept=0.85)
    return sampling.with_defaults(draws=750, tune=300, target_accept=0.9)


def _each(
    task: Callable[[Chain, Callable[[], None]], Any],
    chains: Sequence[Chain],
    steps: int,
    run: Run,
    description: str,
) -> list[Any]:
    """Run a task on each chain. Threads share the log, and the kernel releases the interpreter."""
    stop = Event()
    with progress_bar(description, steps * len(chains), run.progress) as tick:

        def advance() -> None:
            if stop.is_set():
                raise KeyboardInterrupt
            tick()

        # On a small log most of the time is the interpreter's, and threads would only contend.
        if run.cores == 1 or chains[0].whole.problem.work < 2500:
            return [task(chain, advance) for chain in chains]
        with ThreadPoolExecutor(run.cores) as pool:
            try:
                futures = [pool.submit(task, chain, advance) for chain in chains]
                for future in as_completed(futures):
                    future.result()
                return [future.result() for future in futures]
            finally:
                stop.set()


def _aligned(
    problem: Problem, traces: Sequence[Sequence[Trace]], best: Mode, watched: np.ndarray
) -> xr.Dataset:
    """The draws, with classes that agree across them and are numbered by mean size."""
    theta = np.concatenate([trace.draws for own in traces for trace in own])
    if problem.classes > 1:
        members = np.concatenate([trace.members for own in traces for trace in own])
        orders = align(members, best.members[watched])
        shares = np.take_along_axis(mean_shares(problem, theta), orders, axis=1).mean(axis=0)
        orders = orders[:, np.argsort(-shares, kind="stable"), None]
        theta = problem.join(
            np.take_along_axis(problem.rules(theta), orders, 1), problem.sds(theta)
        )
    return as_draws(problem, theta.reshape(len(traces), -1, problem.size))


def _has_converged(problem: Problem, draws: xr.Dataset) -> bool:
    """Whether more draws are needless, or hopeless since the chains are in different modes."""
    ess, r_hat = mixing(flatten(identified(problem, draws))[1])
    worst = np.nan_to_num(r_hat).max()
    return bool(worst > 1.5 or (worst <= HIGHEST_R_HAT and np.nanmin(ess) >= LEAST_ESS))


def _unlocated(problem: Problem, draws: xr.Dataset) -> dict[str, str]:
    lower, upper = np.quantile(user_draws(problem, draws), [0.025, 0.975], axis=(0, 1))
    return {
        label(problem, problem.layout.names[j], k): NOT_LOCATED
        for spline in problem.layout.splines
        for j in spline.knots
        for k in range(problem.classes)
        if upper[k, j] - lower[k, j] > UNLOCATED * np.ptp(spline.knot_span)
    }
