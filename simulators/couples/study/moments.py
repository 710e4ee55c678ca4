"""Means and covariances, and the linear maps that correct them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Moments:
    """The mean and covariance of some rows."""

    mean: np.ndarray
    covariance: np.ndarray
    count: int

    @staticmethod
    def of(rows: np.ndarray) -> "Moments":
        mean = rows.mean(axis=0, dtype=float)
        centred = rows - mean.astype(rows.dtype)
        return Moments(mean, (centred.T @ centred).astype(float) / len(rows), len(rows))


def toward(wanted: np.ndarray, covariance: np.ndarray, rows: int) -> np.ndarray:
    """A linear map that takes `covariance` most of the way to `wanted`.

    The fewer the `rows` that they were measured on, the more it leaves narrow directions alone.
    """
    caution = (len(wanted) / rows) ** 2 + 1e-6
    ridge = (caution * wanted.trace() / len(wanted) + 1e-12) * np.eye(len(wanted))
    return 2 * np.linalg.solve(wanted + covariance + 2 * ridge, wanted + ridge).T
