"""Intervals and tests for accuracies. The couple is the unit: its members are restored together."""

from itertools import combinations

import numpy as np
import pandas as pd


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
    tail = len(resampled) // 40
    return np.sort(resampled, axis=0)[[tail - 1, -tail]]
