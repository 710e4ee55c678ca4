"""The arrays that the kernels read and write, and how they lie in flat buffers.

A cell is a known group or a latent class. A unit is a set of cells with one preference.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

# Kernels allocate nothing, so they need no reference counts.
_INNER: Any = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_UNCOUNTED: Any = _INNER | {"_nrt": False}
kernel: Any = njit(**_UNCOUNTED)
viewing: Any = njit(**_INNER)

# How an unconstrained coordinate becomes a number.
IDENTITY, EXP, SOFTPLUS, LOGISTIC = range(4)
# What the number in α's place is: α, αV, or a positive number that maps to −1/(2V) < α < 0.
PLAIN, RELATIVE, NEGATIVE = range(3)
# What the number in the offset's place is, if not plain: the slope, or δ standardised given α.
SLOPE, STANDARDISED = 1, 2
# The forms of a prior on one value.
NORMAL, LOG_NORMAL, TABULATED = range(3)
# The columns of `Problem.rules`.
ALPHA_FORM, OFFSET_FORM, ALPHA_DEFAULT, OFFSET_DEFAULT = range(4)
PRIOR_CENTRE, PRIOR_PRECISION, PULL, RULE_COLUMNS = range(4, 8)

# Of the Dirichlet prior on class shares. It keeps a class from emptying.
CONCENTRATION = 4.0
# The SD of the default prior on δ, in units of √V.
OFFSET_SD = 2.0


class Problem(NamedTuple):
    """A model and its data, in standard units. `pack` writes the fields in this order."""

    with_values: Any  # Whether each log density is followed by its values.
    with_likelihood: Any
    with_prior: Any
    trials: Any
    partial: Any
    classes: Any
    weights: np.ndarray  # [sex]
    links: np.ndarray  # [coordinate]: link, shift, scale.
    slots: np.ndarray  # [value]: its coordinate or -1, and the value if it is fixed.
    rules: np.ndarray  # [unit or typical, trait, column]
    guide: (
        np.ndarray
    )  # [cell, trait]: the pairs' mean u, the slope there, its precision, u's error.
    pull: np.ndarray  # [cell, sex, trait]: how far preference moves the raw mean.
    moments: np.ndarray  # [cell, of females, males or the pairs' u]: products of (1, traits).
    rows: np.ndarray  # For classes: kind and traits. For trials: group, outcome and u.
    priors: np.ndarray  # [prior]: slot, form and two numbers.
    nodes: np.ndarray  # [node] of the tabulated priors: position and a cubic's coefficients.


class Values(NamedTuple):
    """The parameters, or the gradient with respect to them."""

    preference: np.ndarray  # [each unit, typical, spread; trait; α or offset]
    mean: np.ndarray  # [cell, sex, trait]
    sd: np.ndarray
    correlation: np.ndarray  # [cell, sex, trait, trait]
    shares: np.ndarray  # [pairs or singles, class]. Their gradient is for their logarithms.
    gamma: np.ndarray  # [cell]


class Work(NamedTuple):
    """Room for what lies between the parameters and the likelihood. `d_` marks a gradient."""

    slope: np.ndarray  # [unit, trait]
    d_slope: np.ndarray
    factor: np.ndarray  # [cell, sex, trait, trait]
    covariance: np.ndarray
    d_covariance: np.ndarray
    inverse: np.ndarray  # [cell; Σ of females, Σ of males, or I + 2AS; trait; trait]
    linear: np.ndarray  # [cell; Σ⁻¹μ of each sex, the pairs' mean u, the slope there; trait]
    constant: np.ndarray  # [cell]: log normalisers of each sex and of pairing, then spare room.
    moments: np.ndarray
    matrix: np.ndarray  # [trait + 2, trait]


def pack(problem: Problem) -> np.ndarray:
    """One buffer, which is all that a sampler can pass to compiled code."""
    sizes = [len(problem.links), len(problem.slots), len(problem.rules), *problem.pull.shape[::2]]
    sizes += [*problem.rows.shape, len(problem.priors), len(problem.nodes)]
    buffer = np.concatenate([[0.0, *sizes, *problem[:6]], *problem[6:]], axis=None)
    buffer[0] = len(buffer)
    return buffer


@viewing
def _cut(buffer: np.ndarray, start: int, shape: Any) -> tuple[np.ndarray, int]:
    size = 1
    for length in shape:
        size *= length
    return buffer[start : start + size].reshape(shape), start + size


@viewing
def unpack(buffer: np.ndarray) -> Problem:
    rules, cells, traits = int(buffer[3]), int(buffer[4]), int(buffer[5])
    links, at = _cut(buffer, 18, (int(buffer[1]), 3))
    slots, at = _cut(buffer, at, (int(buffer[2]), 2))
    forms, at = _cut(buffer, at, (rules, traits, RULE_COLUMNS))
    guide, at = _cut(buffer, at, (cells, traits, 4))
    pull, at = _cut(buffer, at, (cells, 2, traits))
    moments, at = _cut(buffer, at, (cells, 3, traits + 1, traits + 1))
    rows, at = _cut(buffer, at, (int(buffer[6]), int(buffer[7])))
    priors, at = _cut(buffer, at, (int(buffer[8]), 4))
    nodes, at = _cut(buffer, at, (int(buffer[9]), 5))
    on = buffer[10] > 0, buffer[11] > 0, buffer[12] > 0, buffer[13] > 0, buffer[14] > 0
    arrays = buffer[16:18], links, slots, forms, guide, pull, moments, rows, priors, nodes
    return Problem(*on, int(buffer[15]), *arrays)


@viewing
def as_values(flat: np.ndarray, units: int, cells: int, traits: int, classes: int) -> Values:
    preference, at = _cut(flat, 0, (units + 2, traits, 2))
    mean, at = _cut(flat, at, (cells, 2, traits))
    sd, at = _cut(flat, at, (cells, 2, traits))
    correlation, at = _cut(flat, at, (cells, 2, traits, traits))
    shares, at = _cut(flat, at, (2, classes))
    return Values(preference, mean, sd, correlation, shares, flat[at : at + cells])


@viewing
def as_work(flat: np.ndarray, units: int, cells: int, traits: int) -> Work:
    """It takes at most 20·cells·(traits + 1)² numbers."""
    slope, at = _cut(flat, 0, (units, traits))
    d_slope, at = _cut(flat, at, (units, traits))
    factor, at = _cut(flat, at, (cells, 2, traits, traits))
    covariance, at = _cut(flat, at, (cells, 2, traits, traits))
    d_covariance, at = _cut(flat, at, (cells, 2, traits, traits))
    inverse, at = _cut(flat, at, (cells, 3, traits, traits))
    linear, at = _cut(flat, at, (cells, 4, traits))
    constant, at = _cut(flat, at, (cells, 10))
    moments, at = _cut(flat, at, (cells, 3, traits + 1, traits + 1))
    matrix, at = _cut(flat, at, (traits + 2, traits))
    return Work(
        slope, d_slope, factor, covariance, d_covariance, inverse, linear, constant, moments, matrix
    )


@kernel
def invert(matrix: np.ndarray) -> float:
    """Invert in place. Return the log determinant, or NaN if a pivot is not positive."""
    size, logarithm = matrix.shape[1], 0.0
    for i in range(size):
        pivot = matrix[i, i]
        logarithm += np.log(pivot)
        matrix[i, i] = 1.0
        for j in range(size):
            matrix[i, j] /= pivot
        for k in range(size):
            if k != i:
                factor = matrix[k, i]
                matrix[k, i] = 0.0
                for j in range(size):
                    matrix[k, j] -= factor * matrix[i, j]
    return logarithm
