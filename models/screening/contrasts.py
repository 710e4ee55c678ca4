"""A default prior for a category that does not depend on which of its levels is the reference.

Every level has an independent normal effect, so the coefficients, which are differences from the
reference, are correlated. Helmert's contrasts (a level less the mean of the earlier ones) are
independent again, and take the priors. The kernel keeps its dummies, which cost a bit per row.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..design import Design


class Contrasts(NamedTuple):
    """A group's positions among a class's parameters, and its `helmert` matrix and SDs."""

    at: np.ndarray
    matrix: np.ndarray
    sds: np.ndarray


def level_groups(design: Design) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The sets of columns that another reference level would mix, each with its prior correlation.

    With two levels, another reference only changes a sign, and any symmetric prior will do.
    """
    for term in design.terms:
        sizes = [len(coding.names) for coding in term.codings]
        axes = [n for n, c in enumerate(term.codings) if len(c.levels) > 2 and c.skip]
        if axes:
            correlation = reduce(np.kron, [(np.eye(sizes[n]) + 1) / 2 for n in axes])
            columns = np.arange(term.columns.start, term.columns.stop).reshape(sizes)
            columns = np.moveaxis(columns, axes, range(-len(axes), 0))
            for group in columns.reshape(-1, len(correlation)):
                yield group, correlation


def common_sd(columns: np.ndarray, weights: np.ndarray, correlation: np.ndarray) -> float:
    """One SD for the [row, column] values of a group, which is the same for any reference."""
    covariance = np.cov(columns, rowvar=False, aweights=weights, ddof=0)
    return float(np.sqrt(np.trace(correlation @ covariance) / len(correlation)))


def helmert(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix that takes such coefficients to independent contrasts, and the contrasts' SDs."""
    root = np.linalg.cholesky(correlation)
    sds = np.diag(root)
    return np.tril(np.linalg.inv(root / sds), -1) + np.eye(len(sds)), sds
