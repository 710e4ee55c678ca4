"""Intervals and tests for accuracies. The couple is the unit: its members are restored together."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd


def intervals(shares: np.ndarray, bootstrap: np.ndarray) -> np.ndarray:
    """The [limit, rule] 95% intervals of the accuracies."""
    accuracy = shares.mean(axis=1)
    lower, upper = _limits(bootstrap, accuracy, accuracy).clip(0, 1)
    # Where no couple was restored, or every one, all resamples agree. The exact limit serves.
    edge = 0.025 ** ((1 + accuracy) / shares.shape[1])
    lower[accuracy == 1], upper[accuracy == 0] = edge[accuracy == 1], 1 - edge[accuracy == 0]
    return np.array([lower, upper])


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
        limits = _limits(bootstrap[:, a] - bootstrap[:, b], gap, accuracy[[a, b]].mean())
        rows.append((names[a], names[b], gap, *limits, p_value))
    columns = pd.Index(["rule", "rival", "difference", "lower", "upper", "p_value"])
    return pd.DataFrame(rows, columns=columns).set_index(["rule", "rival"]).astype(float)


def _limits(resampled: np.ndarray, estimate: Any, accuracy: Any) -> np.ndarray:
    """The percentile interval, widened because couples are not restored independently.

    A wrong pair breaks a second couple, which would otherwise be restored as often as any. That
    multiplies the variance by about 1 + accuracy. Without it, coverage can fall below 80%.
    """
    tail = len(resampled) // 40
    limits = np.sort(resampled, axis=0)[[tail - 1, -tail]]
    return estimate + (limits - estimate) * np.sqrt(1 + accuracy)
