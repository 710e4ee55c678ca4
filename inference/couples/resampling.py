"""Intervals and tests for accuracies. The couple is the unit: its members are restored together."""

from itertools import combinations

import numpy as np
import pandas as pd
from numba import njit

from ...simulators.couples.streams import bits, stream_from

RESAMPLES = 10_000
WORK_PER_CALL = 1_000_000_000


def resample(shares: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The [resample, rule] means of [rule, couple] shares: bootstrapped, and with random signs."""
    shares, stream = np.array(shares, float, order="C"), stream_from(rng)
    means = np.empty((RESAMPLES, 2, len(shares)))
    step = max(1, WORK_PER_CALL // shares.size)
    for first in range(0, RESAMPLES, step):
        _resample(shares, stream, means[first : first + step])
    return means[:, 0], means[:, 1]


def intervals(shares: np.ndarray, bootstrap: np.ndarray, level: float) -> np.ndarray:
    """The [limit, rule] percentile intervals of the accuracies."""
    lower, upper = np.quantile(bootstrap, [(1 - level) / 2, (1 + level) / 2], axis=0)
    # Where no couple was restored, or every one, all resamples agree. The exact limit serves.
    edge = ((1 - level) / 2) ** (1 / shares.shape[1])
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
        limits = np.quantile(bootstrap[:, a] - bootstrap[:, b], [0.025, 0.975])
        rows.append((names[a], names[b], gap, *limits, p_value))
    columns = pd.Index(["rule", "rival", "difference", "lower", "upper", "p_value"])
    return pd.DataFrame(rows, columns=columns).set_index(["rule", "rival"]).astype(float)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
def _resample(shares: np.ndarray, stream: np.ndarray, means: np.ndarray) -> None:
    rules, size = shares.shape
    # 32 bits for each draw: 31 pick a couple, and one gives a sign.
    words = np.empty((size + 1) // 2, np.uint64)
    draws, counts = words.view(np.uint32), np.zeros(size, np.int32)
    for index in range(len(means)):
        for k in range(len(words)):
            words[k] = bits(stream)
        for k in range(size):
            counts[k] = 0
        for k in range(size):
            counts[np.uint64((np.int64(draws[k] >> 1) * size) >> 31)] += 1
        for rule in range(rules):
            picked, signed = 0.0, 0.0
            for k in range(size):
                picked += counts[k] * shares[rule, k]
                signed += shares[rule, k] if draws[k] & 1 else -shares[rule, k]
            means[index, 0, rule], means[index, 1, rule] = picked / size, signed / size
