"""Leave-one-out cross-validation, by Pareto-smoothed importance sampling."""

import math
import warnings

import numpy as np

from .families import hook, optional_hook
from .pointwise import log_mean_exp
from .results import Fit
from .settings import Run
from .summaries import array_statistics

# Below this SD of a unit's log-likelihood, its weights are so even that smoothing changes nothing.
EVEN_WEIGHTS = 0.1
# Nor does anything past the variance: the next term is under a millionth.
NEARLY_CONSTANT = 0.01


def leave_one_out(fit: Fit, run: Run) -> tuple[np.ndarray, bool]:
    """Each unit's log predictive density when it is left out, and whether all are reliable."""
    pointwise = hook(fit, "log_likelihood", verb="compare")(fit, fit.data)
    blocks = pointwise.blocks(fit.n_draws, "Cross-validating", run.progress)
    elpd, shape = np.hstack([_importance_sample(block) for block in blocks])
    unreliable = np.flatnonzero(~(shape <= min(0.7, 1 - 1 / math.log10(fit.n_draws))))
    cross_validate = optional_hook(fit, "cross_validate")
    if len(unreliable) and cross_validate is not None:
        refitted = cross_validate(fit, unreliable, run)
        if refitted is not None:
            elpd[unreliable] = refitted
            return elpd, bool(np.isfinite(elpd).all())
    return elpd, not len(unreliable)


def _importance_sample(values: np.ndarray) -> np.ndarray:
    """The elpd and the Pareto shape of each unit of a [draw, unit] block."""
    mean = values.mean(axis=0)
    centred = values - mean
    variance = np.einsum("ij,ij->j", centred, centred) / len(values)
    elpd, shape = mean - variance / 2, np.zeros(len(mean))
    uneven = ~(variance <= EVEN_WEIGHTS**2)
    even = ~uneven & (variance > NEARLY_CONSTANT**2)
    elpd[even] = -log_mean_exp(-values[:, even])
    if uneven.any():
        stats = array_statistics()
        # Too few draws or too wild a tail show in the shape, and so in `reliable`.
        with warnings.catch_warnings(action="ignore"):
            log_weights, shape[uneven] = stats.psislw(np.ascontiguousarray(values[:, uneven].T))
        elpd[uneven] = log_mean_exp(log_weights.T + values[:, uneven]) - log_mean_exp(log_weights.T)
    return np.stack([elpd, shape])
