"""Counts, means and cross-products, which are all that a normal likelihood needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# Rows summed at a time, so that they stay in the processor's cache.
BLOCK = 16_384


class Moments(NamedTuple):
    """Each group's `count`, `mean`, and `scatter`: its sums of products about that mean."""

    count: np.ndarray  # pyright: ignore[reportIncompatibleMethodOverride]
    mean: np.ndarray
    scatter: np.ndarray

    @staticmethod
    def of(columns: Sequence[np.ndarray], codes: np.ndarray, groups: int) -> "Moments":
        """The moments of [row, trait] arrays set side by side, for the groups that `codes` give."""
        width = sum(column.shape[1] for column in columns)
        if groups == 1:
            count = np.array([len(codes)])
        else:
            count = np.bincount(codes, minlength=groups)
            order = np.argsort(codes, kind="stable")
            columns = [column[order] for column in columns]
        mean, scatter = np.zeros((groups, width)), np.zeros((groups, width, width))
        end = 0
        for group, size in enumerate(count.tolist()):
            start, end = end, end + size
            if size:
                mean[group] = np.concatenate([c[start:end].sum(axis=0) for c in columns]) / size
            for first in range(start, end, BLOCK):
                rows = slice(first, min(first + BLOCK, end))
                block = np.concatenate([column[rows].T for column in columns])
                block -= mean[group, :, None]
                scatter[group] += block @ block.T
        return Moments(count, mean, scatter)

    def part(self, columns: slice) -> "Moments":
        """The moments of some of the columns."""
        return Moments(self.count, self.mean[:, columns], self.scatter[:, columns, columns])

    def joined(self, other: "Moments") -> "Moments":
        """The moments of both samples together."""
        count = self.count + other.count
        share = other.count / np.maximum(count, 1)
        gap = other.mean - self.mean
        between = (self.count * share)[:, None, None] * gap[:, :, None] * gap[:, None, :]
        mean = self.mean + share[:, None] * gap
        return Moments(count, mean, self.scatter + other.scatter + between)

    @property
    def squares(self) -> np.ndarray:
        """The [group, column] sums of squares about the mean."""
        return self.scatter.diagonal(axis1=1, axis2=2)


class Sample(NamedTuple):
    """The moments of pairs (female traits, then male), of each sex's singles, and of each sex."""

    pairs: Moments
    singles: tuple[Moments, Moments]
    sexes: tuple[Moments, Moments]

    @staticmethod
    def of(pairs: Moments, females: Moments, males: Moments) -> "Sample":
        traits = females.mean.shape[1]
        sexes = (
            pairs.part(slice(traits)).joined(females),
            pairs.part(slice(traits, None)).joined(males),
        )
        return Sample(pairs, (females, males), sexes)
