"""NUTS through nutpie, with one shape of output for both generations of PyMC."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from .progress import progress_bar
from .settings import Sampling

COMPILING = "Compiling the model (up to a minute the first time, then cached)"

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


def compile_model(model: Any, progress: bool = False, **options: Any) -> Any:
    """Compile a PyMC model. Swap other data into the result with its `with_data`."""
    with progress_bar(COMPILING, show=progress), warnings.catch_warnings():
        # PyTensor warns of a BLAS that the numba back end does not use.
        warnings.filterwarnings("ignore", message=".*BLAS")
        import nutpie

        return nutpie.compile_pymc_model(model, **options)


def run_chains(
    compiled: Any,
    sampling: Sampling,
    start: Callable[[int], np.ndarray] | None = None,
    description: str = "Sampling",
    **settings: Any,
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Run NUTS, and return the draws and the sampler's statistics as [chain, draw, ...] arrays.

    Args:
        compiled: From `compile_model`.
        sampling: The options, with defaults filled in.
        start: Gives a chain's flat, unconstrained starting point from that chain's seed.
        description: The label of the progress bar.
        **settings: Further settings of nutpie, such as `maxdepth`.
    """
    import nutpie

    if start is not None:
        compiled = dataclasses.replace(compiled, initial_point_func=start)
    # Blocking, nutpie would swallow Ctrl-C and return a short trace as if it were whole.
    sampler: Any = nutpie.sample(
        compiled,
        draws=sampling.draws,
        tune=sampling.tune,
        chains=sampling.chains,
        cores=min(sampling.cores, sampling.chains),
        seed=int(sampling.rng().integers(2**63)),
        target_accept=sampling.target_accept,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
        **settings,
    )
    try:
        draws, statistics = _wait(sampler, sampling, description).get_arrow_trace()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    names = [name for name in draws[0].column_names if not name.endswith("__")]
    return (
        {name: _stack(draws, name, sampling.draws, compiled.shapes[name]) for name in names},
        {ours: _stack(statistics, name, sampling.draws, ()) for name, ours in STATISTICS.items()},
    )


def as_tree(
    dims: Mapping[str, Sequence[str]], coords: Mapping[str, Any], **groups: Mapping[str, np.ndarray]
) -> xr.DataTree:
    """ArviZ's tree, from groups of [chain, draw, ...] arrays."""
    return xr.DataTree(
        children={
            name: xr.DataTree(as_dataset(group, dims, coords)) for name, group in groups.items()
        }
    )


def as_dataset(
    arrays: Mapping[str, np.ndarray], dims: Mapping[str, Sequence[str]], coords: Mapping[str, Any]
) -> xr.Dataset:
    """A labelled data set from [chain, draw, ...] arrays."""
    variables, labels = {}, {}
    for name, values in arrays.items():
        unnamed = [f"{name}_dim_{axis}" for axis in range(values.ndim - 2)]
        names = ("chain", "draw", *(dims.get(name) or unnamed))
        variables[name] = (names, values)
        for dim, size in zip(names, values.shape, strict=True):
            labels[dim] = np.asarray(coords[dim]) if dim in coords else np.arange(size)
    return xr.Dataset(variables, labels)


def _wait(sampler: Any, sampling: Sampling, description: str) -> Any:
    total, done = sampling.chains * (sampling.tune + sampling.draws), 0
    with progress_bar(description, total, sampling.progress) as advance:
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
