"""Giving each class the same number in every draw."""

import numpy as np


def best_order(members: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The order of a [chooser, class] table's classes in which it is most like `reference`."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment(reference.T @ members, maximize=True)[1]


def align(members: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The [draw, class] orders in which [draw, chooser, class] memberships agree best."""
    orders = np.empty(0)
    for _ in range(10):
        new = np.array([best_order(draw, reference) for draw in members])
        if np.array_equal(new, orders):
            break
        orders = new
        reference = np.take_along_axis(members, orders[:, None, :], axis=2).mean(axis=0)
    return orders
