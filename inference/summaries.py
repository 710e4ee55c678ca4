"""Tables of posterior summaries."""

from collections.abc import Mapping
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

# Chains that meet both have converged.
HIGHEST_R_HAT = 1.01
LEAST_ESS = 400


def flatten(dataset: xr.Dataset) -> tuple[list[str], np.ndarray]:
    """Each scalar's label, such as `alpha[oak]`, and the [scalar, chain, draw] values."""
    labels, blocks = [], []
    for name, variable in dataset.data_vars.items():
        values = variable.transpose(..., "chain", "draw")
        levels = [[str(level) for level in values[dim].values] for dim in values.dims[:-2]]
        labels += [f"{name}[{', '.join(at)}]" if at else str(name) for at in product(*levels)]
        blocks.append(values.to_numpy().reshape(-1, *values.shape[-2:]))
    return labels, np.concatenate(blocks).astype(float, copy=False)


def array_statistics() -> Any:
    """ArviZ's functions on plain arrays, which are slow to import."""
    return import_module("arviz_stats.base").array_stats


def mixing(values: np.ndarray, method: str = "bulk") -> tuple[np.ndarray, np.ndarray]:
    """Effective sample size and R-hat of [scalar, chain, draw] values; NaN for a constant."""
    stats = array_statistics()
    ess, r_hat = np.full((2, len(values)), np.nan)
    varies = np.ptp(values, axis=(1, 2)) > 0
    if varies.any():
        # ArviZ takes a tiny range for a constant, and α is tiny in small units.
        scaled = values[varies] / np.ptp(values[varies], axis=(1, 2), keepdims=True)
        with np.errstate(all="ignore"):
            options = {"prob": (0.05, 0.95)} if method == "tail" else {}
            ess[varies] = stats.ess(scaled, method=method, **options)
            if values.shape[1] > 1:
                r_hat[varies] = stats.rhat(scaled)
    return ess, r_hat


def summarize(dataset: xr.Dataset, level: float = 0.95, from_chains: bool = True) -> pd.DataFrame:
    """Means, SDs and central intervals, with ESS and R-hat if the draws came from chains."""
    labels, values = flatten(dataset)
    pooled = values.reshape(len(labels), -1)
    lower, upper = np.quantile(pooled, [(1 - level) / 2, (1 + level) / 2], axis=1)
    ess, r_hat = mixing(values) if from_chains else (np.nan, np.nan)
    columns = {"mean": pooled.mean(axis=1), "sd": pooled.std(axis=1, ddof=1)}
    columns |= {"lower": lower, "upper": upper, "ess_bulk": np.round(ess), "r_hat": r_hat}
    return pd.DataFrame(columns, index=pd.Index(labels, name="parameter"))


def annotate(
    table: pd.DataFrame, unidentified: Mapping[str, str], notes: Mapping[str, str]
) -> pd.DataFrame:
    """Blank what the data do not identify, and add a `note` column if there is anything to say."""
    if not unidentified and not notes:
        return table
    reasons = [unidentified.get(label, "") for label in table.index]
    table = table.copy()
    table.loc[[bool(reason) for reason in reasons]] = np.nan
    said = [
        reason or notes.get(label, "") for reason, label in zip(reasons, table.index, strict=True)
    ]
    return table.assign(note=said) if any(said) else table
