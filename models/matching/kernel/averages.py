"""The mean and variance of u in random encounters, over the cells that share a preference."""

import numpy as np

from .arrays import kernel


@kernel
def leading(units: int, partial: bool) -> tuple[int, int]:
    """The rows of `preference` that have priors of their own: each unit's, or the typical one."""
    return (units, units + 1) if partial else (0, units)


@kernel
def cells_of(row: int, units: int, cells: int) -> tuple[int, int]:
    return (0, cells) if units == 1 or row == units else (row, row + 1)


@kernel
def variance_of(w: np.ndarray, sd: np.ndarray, first: int, last: int, trait: int) -> float:
    total = 0.0
    for cell in range(first, last):
        total += (w[0] * sd[cell, 0, trait]) ** 2 + (w[1] * sd[cell, 1, trait]) ** 2
    return total / (last - first)


@kernel
def variance_back(
    w: np.ndarray, sd: np.ndarray, d_sd: np.ndarray, first: int, last: int, trait: int, d: float
) -> None:
    for cell in range(first, last):
        for sex in range(2):
            d_sd[cell, sex, trait] += d * 2 * w[sex] ** 2 * sd[cell, sex, trait] / (last - first)


@kernel
def mean_of(w: np.ndarray, mean: np.ndarray, first: int, last: int, trait: int) -> float:
    total = 0.0
    for cell in range(first, last):
        total += w[0] * mean[cell, 0, trait] + w[1] * mean[cell, 1, trait]
    return total / (last - first)


@kernel
def mean_back(
    w: np.ndarray, d_mean: np.ndarray, first: int, last: int, trait: int, d: float
) -> None:
    for cell in range(first, last):
        for sex in range(2):
            d_mean[cell, sex, trait] += d * w[sex] / (last - first)
