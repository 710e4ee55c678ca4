"""NUTS on any of the engine's densities, through nutpie."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from .compiled import loading
from .engine import Density
from .newton import Newton, information, inverse_root, one_by_one
from .progress import progress_bar
from .settings import Sampling

Draws = dict[str, np.ndarray]

# nutpie's names for the sampler's statistics, and ArviZ's.
STATISTICS = {
    "diverging": "diverging",
    "energy": "energy",
    "logp": "lp",
    "depth": "tree_depth",
    "n_steps": "n_steps",
    "step_size": "step_size",
    "mean_tree_accept": "acceptance_rate",
    "maxdepth_reached": "reached_max_treedepth",
}
# NUTS's targets, in the order tried. The first is for posteriors that are nearly normal.
ACCEPTANCE_RATES = (0.8, 0.95, 0.995)
# With more coordinates, warm-up finds the posterior's scales sooner than a Hessian does.
MOST_WHITENED = 300
# Chains start this many posterior SDs from the mode, so that R-hat can see a failure to mix.
START_SPREAD = 2.0


def sample_density(
    density: Density,
    sampling: Sampling,
    start: np.ndarray | None = None,
    rates: Sequence[float] = ACCEPTANCE_RATES,
) -> tuple[Draws, Draws]:
    """The [chain, draw, ...] draws of the model's variables, and the sampler's statistics.

    Args:
        density: The posterior.
        sampling: The options, with defaults filled in.
        start: Where the search for the mode begins; zero by default.
        rates: Target acceptance rates. Each is tried if the one before had divergences.
    """
    mode, root = _whitening(density, np.zeros(density.size) if start is None else start)
    unwhiten = np.dot if root.ndim == 2 else np.multiply

    @np.errstate(invalid="ignore", over="ignore")  # NUTS takes these for divergences.
    def log_density(white: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = density(mode + unwhiten(white, root))
        return float(value), unwhiten(root, gradient)

    def attempt(rate: float) -> tuple[np.ndarray, Draws]:
        return _run_chains(log_density, density.size, replace(sampling, target_accept=rate))

    white, statistics = attempt(rates[0])
    for rate in rates[1:]:
        if statistics["diverging"].any():
            white, statistics = attempt(rate)
    values = density.values(mode + unwhiten(white.reshape(-1, density.size), root))
    return {k: x.reshape(*white.shape[:2], *x.shape[1:]) for k, x in values.items()}, statistics


def _whitening(density: Density, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a matrix, or its diagonal, by which a standard normal is near the posterior."""
    if density.size > MOST_WHITENED:
        return start, np.full(density.size, 0.1)
    function, unbounded = one_by_one(density), np.full(density.size, np.inf)
    mode = Newton(function).maximise(start[None], -unbounded, unbounded).points
    matrix = information(function, mode, density(mode[0])[1][None], np.zeros(1, int))
    # A direction that is flat at the mode is still held by its prior, further out.
    return mode[0], inverse_root(matrix[0] + 0.01 * np.eye(density.size)).T.copy()


def _run_chains(
    log_density: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int, sampling: Sampling
) -> tuple[np.ndarray, Draws]:
    with loading():
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    def start(seed: int) -> np.ndarray:
        point = START_SPREAD * np.random.default_rng(seed).standard_normal(size)
        # Where the posterior is far from normal, so distant a point may be all but impossible.
        while not log_density(point)[0] > highest - size * START_SPREAD**2 - 10:
            point /= 2
        return point

    highest = log_density(np.zeros(size))[0]
    model = from_pyfunc(
        size,
        lambda: log_density,
        lambda *_: _recorder(sampling.tune + sampling.draws),
        [np.dtype(float)],
        [(size,)],
        ["point"],
        make_initial_point_fn=start,
    )
    # Blocking, nutpie would swallow Ctrl-C and return a short trace as if it were whole.
    sampler: Any = nutpie.sample(
        model,
        draws=sampling.draws,
        tune=sampling.tune,
        chains=sampling.chains,
        cores=1,  # The density holds the interpreter's lock, so threads would only contend.
        seed=int(sampling.rng().integers(2**63)),
        target_accept=sampling.target_accept,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        draws, statistics = _wait(sampler, sampling).get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    return (
        _stack(draws, "point", sampling.draws, (size,)),
        {ours: _stack(statistics, name, sampling.draws, ()) for name, ours in STATISTICS.items()},
    )


def _recorder(draws: int) -> Callable[[np.ndarray], Draws]:
    """What nutpie calls at each of a chain's draws, from a thread that Python did not start.

    Python sets such a thread up afresh for every call, which costs more than a small density. So
    the thread's state is held from the first draw to the last.
    """
    numbers, held = count(1), []

    def record(point: np.ndarray) -> Draws:
        number = next(numbers)
        if number == 1:
            held.append(ctypes.pythonapi.PyGILState_Ensure())
        if number == draws:
            ctypes.pythonapi.PyGILState_Release(held.pop())
        return {"point": point}

    return record


def _wait(sampler: Any, sampling: Sampling) -> Any:
    total, done = sampling.chains * (sampling.tune + sampling.draws), 0
    with progress_bar("Sampling", total, sampling.progress) as advance:
        while True:
            try:
                return sampler.wait(timeout=1)
            except TimeoutError:
                if sampling.progress:
                    now = sum(batch.num_rows for batch in sampler.inspect().get_arrow_trace()[1])
                    advance(now - done)
                    done = now


def _stack(batches: Sequence[Any], name: str, draws: int, shape: Sequence[int]) -> np.ndarray:
    """One variable's draws after warm-up, from each chain's Arrow batch."""
    import pyarrow

    chains = []
    for batch in batches:
        column = pyarrow.array(batch.slice(batch.num_rows - draws, draws).column(name))
        column = column.flatten() if hasattr(column, "flatten") else column
        chains.append(column.to_numpy(zero_copy_only=False).reshape(draws, *shape))
    return np.stack(chains)
