"""Deferred acceptance, with no sorting and no proposal that would be refused."""

import numpy as np
from numba import njit

PROPOSERS_PER_CALL = 256


def gale_shapley(wants: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The proposer whom each receiver ends with, or -1.

    Both matrices are [proposer, receiver]: the value that the proposer sees, and that the
    receiver sees. They are minus infinity for two who may not meet.
    """
    held, best = np.full(wants.shape[1], -1), np.full(wants.shape[1], -np.inf)
    # The order does not change the outcome, but if the most wanted go first, few are displaced.
    order = (-wanted.max(axis=1)).argsort(kind="stable")
    for first in range(0, len(order), PROPOSERS_PER_CALL):
        _propose(wants, wanted, order[first : first + PROPOSERS_PER_CALL], held, best)
    return held


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz", "reassoc"})
def _propose(
    wants: np.ndarray, wanted: np.ndarray, order: np.ndarray, held: np.ndarray, best: np.ndarray
) -> None:
    size = len(held)
    for proposer in order:
        while proposer >= 0:
            sees, is_seen = wants[proposer], wanted[proposer]
            # Receivers only trade up, so one who would refuse now would always refuse.
            top = -np.inf
            for j in range(size):
                value = sees[j]
                value = value if is_seen[j] > best[j] else -np.inf
                top = value if value > top else top
            if top == -np.inf:
                break
            choice = size
            for j in range(size):
                choice = min(choice, j if (sees[j] == top) & (is_seen[j] > best[j]) else size)
            best[choice] = is_seen[choice]
            held[choice], proposer = proposer, held[choice]
