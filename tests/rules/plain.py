"""Slow, obvious versions of the summaries."""

import numpy as np


def values(ideals, traits, width=10):
    return np.array(
        [[10 * (1 - np.sqrt(np.nanmean((i - t) ** 2)) / width) for t in traits] for i in ideals]
    )


def partner_ranks(matrix):
    """Those whom each judge values above their partner, and half of those tied with them."""
    return np.array(
        [
            sum((v > row[i]) + (v == row[i]) / 2 for j, v in enumerate(row) if j != i)
            for i, row in enumerate(matrix.tolist())
        ]
    )


def blocking_share(female, male):
    n = len(female)
    pairs = [(i, j) for i in range(n) for j in range(n) if i != j]
    return np.mean([female[i, j] > female[i, i] and male[j, i] > male[j, j] for i, j in pairs])
