"""Sampling the posterior."""

from collections.abc import Callable, Sequence

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...models.screening.likelihood import Likelihood, Problem
from ..results import Fit
from ..settings import Run, Sampling
from ..summaries import HIGHEST_R_HAT, LEAST_ESS, flatten, mixing
from ..trees import as_dataset, as_variables
from .admission import admit
from .chain import Chain, Trace
from .graph_priors import GraphPriors, priors_of
from .labels import aligned
from .running import run_each, with_defaults
from .search import Mode, describe_search, find_modes
from .values import as_draws, identified, label, thetas, user_draws

# Chains also start from modes within this many nats of the best, so that R-hat can see them.
RIVAL_GAP = 4.0
# Classes are aligned by the memberships of at most this many choosers.
WATCHED = 300
# Unless the user sets draws, chains that have not converged are lengthened so often, by this share.
EXTENSIONS, GROWTH = 5, 0.4
# Chains with a higher R-hat are in different modes.
HOPELESS_R_HAT = 1.5
# A knot is not located if its 95% interval covers this share of the range where it may lie.
UNLOCATED = 0.4
NOT_LOCATED = "The data do not locate this knot. The curve is still estimated: see curves()."


def sample(model: Screening, data: ChoiceLog, sampling: Sampling) -> Fit:
    """Find the modes, run chains from them, and align their classes."""
    problem, extensions = admit(model, data), EXTENSIONS * (not sampling.draws)
    priors, sampling = priors_of(problem), with_defaults(problem, sampling)
    sampling.check_size(2 * problem.size)  # As free variables, and as the summary shows them.
    with threadpool_limits(1):
        modes = find_modes(problem, priors.approximate, sampling)
        close = [mode for mode in modes if mode.log_density > modes[0].log_density - RIVAL_GAP]
        chains = [
            Chain(problem, priors, close[c % len(close)].theta, sampling.rng(2, c))
            for c in range(sampling.chains)
        ]
        watched = _watched(problem, sampling)

        def start(chain: Chain, advance: Callable[[], None]) -> list[Trace]:
            chain.warm_up(sampling, advance)
            return [chain.draw(sampling.draws, watched, advance)]

        traces = run_each(start, chains, sampling.tune + sampling.draws, sampling, "Sampling")
        draws = _gathered(priors, traces, modes[0].members[watched])
        for _ in range(extensions):
            if _has_converged(problem, draws):
                break
            count = int(draws.sizes["draw"] * GROWTH)

            def extend(chain: Chain, advance: Callable[[], None], count: int = count) -> Trace:
                return chain.draw(count, watched, advance)

            more = run_each(extend, chains, count, sampling, "Sampling more, to converge")
            traces = [[*old, new] for old, new in zip(traces, more, strict=True)]
            draws = _gathered(priors, traces, modes[0].members[watched])
    statistics = {
        name: np.array([np.concatenate([t.statistics[name] for t in own]) for own in traces])
        for name in traces[0][0].statistics
    }
    details = _details(problem, modes)
    return _as_fit(problem, data, draws, as_dataset(statistics, {}, {}), sampling.seed, details)


def adopt(model: Screening, data: ChoiceLog, tree: xr.DataTree) -> Fit:
    """PyMC's draws as a fit, with their classes aligned."""
    from ...models.screening.graph import offset_names

    problem, run, details = Problem.of(model, data), Run(0), {}
    draws = tree["posterior"].to_dataset().drop_vars(offset_names(problem), errors="ignore")
    if problem.classes > 1:
        watched, likelihood, members = _watched(problem, run), Likelihood(problem, exact=False), []
        likelihood.active &= np.isin(np.arange(len(likelihood.active)), watched)[:, None]
        for theta in thetas(problem, draws):
            likelihood.value(theta)
            members.append(likelihood.members[watched].astype(np.float32))
        draws = aligned(problem, draws, np.array(members), members[0])
        with threadpool_limits(1):
            details = _details(problem, find_modes(problem, priors_of(problem).approximate, run))
    return _as_fit(problem, data, draws, tree["sample_stats"].to_dataset(), run.seed, details)


def _as_fit(
    problem: Problem,
    data: ChoiceLog,
    draws: xr.Dataset,
    statistics: xr.Dataset,
    seed: int,
    details: dict[str, float],
) -> Fit:
    idata = xr.DataTree.from_dict({"posterior": draws, "sample_stats": statistics})
    dropped, rows = problem.choices.dropped, problem.choices.rows
    unlocated = _unlocated(problem, draws)
    return Fit(problem.model, data, idata, dropped, rows, seed, "posterior", unlocated, details)


def _watched(problem: Problem, run: Run) -> np.ndarray:
    return run.rng(3).permutation(len(problem.choices.ids))[:WATCHED]


def _details(problem: Problem, modes: list[Mode]) -> dict[str, float]:
    return describe_search(modes) | {"log_likelihood": Likelihood(problem).value(modes[0].theta)}


def _gathered(
    priors: GraphPriors, traces: Sequence[Sequence[Trace]], best: np.ndarray
) -> xr.Dataset:
    """Each chain's traces as the graph's variables, given the `best` mode's memberships."""

    def joined(name: str) -> np.ndarray:
        return np.array([np.concatenate([getattr(t, name) for t in own]) for own in traces])

    problem, theta = priors.problem, joined("draws")
    values = as_variables(priors.graph, priors.values(theta, joined("others")))
    draws = as_draws(problem, theta).assign(values)
    if problem.classes == 1:
        return draws
    return aligned(problem, draws, np.concatenate(joined("members")), best)


def _has_converged(problem: Problem, draws: xr.Dataset) -> bool:
    """Whether more draws are needless, or hopeless since the chains are in different modes."""
    ess, r_hat = mixing(flatten(identified(problem, draws))[1])
    worst = np.nan_to_num(r_hat).max()
    return bool(worst > HOPELESS_R_HAT or (worst <= HIGHEST_R_HAT and np.nanmin(ess) >= LEAST_ESS))


def _unlocated(problem: Problem, draws: xr.Dataset) -> dict[str, str]:
    lower, upper = np.quantile(user_draws(problem, draws), [0.025, 0.975], axis=(0, 1))
    return {
        label(problem, problem.layout.names[j], k): NOT_LOCATED
        for spline in problem.layout.splines
        for j in spline.knots
        for k in range(problem.classes)
        if upper[k, j] - lower[k, j] > UNLOCATED * np.ptp(spline.knot_span)
    }
