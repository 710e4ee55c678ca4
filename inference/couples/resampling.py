"""Intervals and tests for accuracies. The couple is the unit: its members are restored together."""

from itertools import combinations

import numpy as np
import pandas as pd
from numba import njit

from ...simulators.couples.streams import fill, stream_from

RESAMPLES = 10_000
WORK_PER_CALL = 1_000_000_000


def resample(
    hits: np.ndarray, runs: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The [resample, rule] accuracies, bootstrapped and with a random sign for each couple.

    `hits` counts, by [rule, couple], the runs that restored it, and `runs` each rule's runs.
    """
    hits, stream = np.array(hits, np.int32, order="C"), stream_from(rng)
    totals = np.empty((RESAMPLES, 2, len(hits)))
    step = max(1, WORK_PER_CALL // hits.size)
    for first in range(0, RESAMPLES, step):
        _resample(hits, stream, totals[first : first + step])
    totals /= runs * hits.shape[1]
    return totals[:, 0], totals[:, 1]


def intervals(shares: np.ndarray, bootstrap: np.ndarray) -> np.ndarray:
    """The [limit, rule] 95% percentile intervals of the accuracies."""
    lower, upper = _limits(bootstrap)
    # Where no couple was restored, or every one, all resamples agree. The exact limit serves.
    edge = 0.025 ** (1 / shares.shape[1])
    accuracy = shares.mean(axis=1)
    return np.array(
        [np.where(accuracy == 1, edge, lower), np.where(accuracy == 0, 1 - edge, upper)]
    )


def paired_tests(
    names: list[str], shares: np.ndarray, bootstrap: np.ndarray, signed: np.ndarray
) -> pd.DataFrame:
    """For each two rules, the better first: the gap in accuracy, its interval and its p-value."""
    from scipy.special import bdtr

    accuracy = shares.mean(axis=1)
    is_binary = ((shares == 0) | (shares == 1)).all(axis=1)
    rows = []
    for a, b in combinations(np.argsort(-accuracy, kind="stable"), 2):
        gap = accuracy[a] - accuracy[b]
        if is_binary[a] and is_binary[b]:  # McNemar's test: the permutation test, done exactly.
            wins, losses = int((shares[a] > shares[b]).sum()), int((shares[a] < shares[b]).sum())
            p_value = min(1.0, 2 * float(bdtr(losses, wins + losses, 0.5)))
        else:
            as_large = np.abs(signed[:, a] - signed[:, b]) >= gap - 1e-12
            p_value = (as_large.sum() + 1) / (len(as_large) + 1)
        limits = _limits(bootstrap[:, a] - bootstrap[:, b])
        rows.append((names[a], names[b], gap, *limits, p_value))
    columns = pd.Index(["rule", "rival", "difference", "lower", "upper", "p_value"])
    return pd.DataFrame(rows, columns=columns).set_index(["rule", "rival"]).astype(float)


def _limits(resampled: np.ndarray) -> np.ndarray:
    tail = RESAMPLES // 40
    return np.sort(resampled, axis=0)[[tail - 1, -tail]]


@njit(cache=True, nogil=True)
def _resample(hits: np.ndarray, stream: np.ndarray, totals: np.ndarray) -> None:
    rules, size = hits.shape
    # 32 bits for each draw: 31 pick a couple, and one gives a sign.
    words = np.empty((size + 1) // 2, np.uint64)
    draws, counts, signs = words.view(np.uint32), np.empty(size, np.int32), np.empty(size, np.int32)
    for index in range(len(totals)):
        fill(stream, words, len(words))
        for k in range(size):
            draw = np.int64(draws[k])
            counts[k], signs[k], draws[k] = 0, 2 * (draw & 1) - 1, (draw >> 1) * size >> 31
        for k in range(size):
            counts[draws[k]] += 1
        for rule in range(rules):
            picked, signed = np.int32(0), np.int32(0)
            for k in range(size):
                picked = np.int32(picked + counts[k] * hits[rule, k])
                signed = np.int32(signed + signs[k] * hits[rule, k])
            totals[index, 0, rule], totals[index, 1, rule] = picked, signed
