"""Leave-one-out cross-validation, by Pareto-smoothed importance sampling."""

import math

import numpy as np

from .families import CrossValidated, Predicting, family_of, family_with
from .pointwise import log_mean_exp
from .progress import ignoring
from .results import Fit
from .settings import Run
from .summaries import array_statistics, flatten

# Below this SD of a unit's log-likelihood, its weights are so even that smoothing changes nothing.
EVEN_WEIGHTS = 0.1
# Nor does anything past the variance: the next term is under a millionth.
NEARLY_CONSTANT = 0.01
# A Pareto tail takes five draws, and is a fifth of them all.
FEWEST_MOVES = 25
# A chain that moves in a smaller share of its draws is stuck.
LEAST_MOVING = 0.1


def leave_one_out(fit: Fit, run: Run) -> tuple[np.ndarray, bool]:
    """Each unit's log predictive density when it is left out, and whether all are reliable."""
    pointwise = family_of(fit, Predicting, "compare").log_likelihood(fit, fit.data)
    blocks = pointwise.blocks(fit.n_draws, "Cross-validating", run.progress)
    elpd, shape = np.hstack([_importance_sample(block) for block in blocks])
    if not _has_explored(fit):
        return elpd, False
    unreliable = np.flatnonzero(~(shape <= min(0.7, 1 - 1 / math.log10(fit.n_draws))))
    family = family_with(fit, CrossValidated)
    if len(unreliable) and family is not None:
        refitted = family.cross_validate(fit, unreliable, run)
        if refitted is not None:
            elpd[unreliable] = refitted
            return elpd, bool(np.isfinite(elpd).all())
    return elpd, not len(unreliable)


def _has_explored(fit: Fit) -> bool:
    """Stuck chains give even weights, which would pass for the most reliable of all."""
    moved = (np.diff(flatten(fit.draws)[1], axis=2) != 0).any(axis=0)
    return bool(moved.sum() >= FEWEST_MOVES and moved.mean(axis=1).min() >= LEAST_MOVING)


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
        log_weights, shape[uneven] = _smoothed(np.ascontiguousarray(values[:, uneven].T))
        elpd[uneven] = log_mean_exp(log_weights.T + values[:, uneven]) - log_mean_exp(log_weights.T)
    return np.stack([elpd, shape])


def _smoothed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The log weights and Pareto shapes of [unit, draw] values."""
    stats = array_statistics()
    try:
        with ignoring():  # Too wild a tail shows in the shape, and so in `reliable`.
            return stats.psislw(values)
    except ValueError:
        # ArviZ refuses a tail that is too short or all one value. Such a unit keeps raw weights.
        if len(values) == 1:
            return -values, np.array([np.inf])
    log_weights, shapes = zip(*(_smoothed(unit[None]) for unit in values), strict=True)
    return np.vstack(log_weights), np.concatenate(shapes)
