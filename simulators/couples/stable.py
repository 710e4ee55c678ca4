"""Deferred acceptance, with no sorting and no proposal that would be refused."""

import numpy as np

from ...models.compiling import cached

PROPOSERS_PER_CALL = 256
REFUSED = -(2**63)


def gale_shapley(wants: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The proposer whom each receiver ends with, or -1.

    Both matrices are [proposer, receiver]: the value that the proposer sees, and that the
    receiver sees. They are minus infinity for two who may not meet.
    """
    held, best = np.full(wants.shape[1], -1), np.full(wants.shape[1], -np.inf)
    # The order does not change the outcome, but if the most wanted go first, few are displaced.
    order = (-wanted.max(axis=1)).argsort(kind="stable")
    for first in range(0, len(order), PROPOSERS_PER_CALL):
        _propose(
            wants.view(np.int64), wanted, order[first : first + PROPOSERS_PER_CALL], held, best
        )
    return held


def inverted(partners: np.ndarray, others: int) -> np.ndarray:
    """A matching as the other side sees it."""
    theirs = np.full(others + 1, -1)
    theirs[partners] = np.arange(len(partners))
    return theirs[:-1]


@cached(inline="always")
def _ordered(pattern: int) -> int:
    """A float's bits as a whole number in the same order, whose maximum is found far faster."""
    return pattern ^ ((pattern >> 63) & 0x7FFFFFFFFFFFFFFF)


@cached(nogil=True)
def _propose(
    wants: np.ndarray, wanted: np.ndarray, order: np.ndarray, held: np.ndarray, best: np.ndarray
) -> None:
    size = len(held)
    options = np.empty(size, np.int64)
    for proposer in order:
        while proposer >= 0:
            # Receivers only trade up, so one who would refuse now would always refuse.
            top = REFUSED
            for j in range(size):
                value = _ordered(wants[proposer, j])
                value = value if wanted[proposer, j] > best[j] else REFUSED
                options[j], top = value, max(top, value)
            if top == REFUSED:
                break
            choice = size
            for j in range(size):
                choice = min(choice, j if options[j] == top else size)
            best[choice] = wanted[proposer, choice]
            held[choice], proposer = proposer, held[choice]
