"""Resource allocation.

Only the product of two people's shares in each other matters, and a step turns a product m into
(m / its row's sum) · (m / its column's sum). Most products soon underflow, and the steps then
continue on a list of the rest.
"""

import numpy as np

from ...models.compiling import cached

# Just above underflow. A larger cutoff would change pairs: between two people whom nobody else
# wants, a tiny product can grow again.
VANISHED = 1e-300
# A step on the list costs about this many times more, per product, than a step on the matrix.
LIST_COST = 12


def resource_allocation(hers: np.ndarray, his: np.ndarray, steps: int) -> np.ndarray:
    """Each woman's partner, or -1, from [woman, man] matrices of the values that each sees."""
    products, rows, columns = np.empty(hers.shape), np.empty(len(hers)), np.empty(hers.shape[1])
    alive = _start(hers, his, products, rows, columns)
    steps -= 1  # The shares after a step are in proportion to the products before it.
    while steps and alive * LIST_COST > products.size:
        alive = _step(products, rows, columns)
        steps -= 1
    return _finish(products, rows, columns, alive if steps else 0, steps)


@cached(inline="always")
def _inverse(total: float) -> float:
    return 1 / total if total > 0 else 0.0


@cached(nogil=True, error_model="numpy", fastmath={"reassoc", "nsz"})
def _start(
    hers: np.ndarray, his: np.ndarray, products: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> int:
    """Fill in the first products and their sums. Returns how many are above zero."""
    n_women, n_men = hers.shape
    per_man, alive = np.zeros(n_men), 0
    for i in range(n_women):
        for j in range(n_men):
            per_man[j] += max(his[i, j], 0.0)
    for j in range(n_men):
        per_man[j], columns[j] = _inverse(per_man[j]), 0.0
    for i in range(n_women):
        total = 0.0
        for j in range(n_men):
            total += max(hers[i, j], 0.0)
        per_woman, total = _inverse(total), 0.0
        for j in range(n_men):
            product = max(hers[i, j], 0.0) * per_woman * max(his[i, j], 0.0) * per_man[j]
            products[i, j] = product
            columns[j] += product
            total += product
            alive += product > 0
        rows[i] = total
    return alive


@cached(inline="always")
def _next(product: float, per_woman: float, per_man: float) -> float:
    product = (product * per_woman) * (product * per_man)
    return product if product > VANISHED else 0.0


@cached(nogil=True, error_model="numpy")
def _step(products: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> int:
    n_women, n_men = products.shape
    per_man, alive = np.zeros(n_men), 0
    for j in range(n_men):
        per_man[j], columns[j] = _inverse(columns[j]), 0.0
    for i in range(n_women):
        per_woman, row = _inverse(rows[i]), products[i]
        for j in range(n_men):
            product = _next(row[j], per_woman, per_man[j])
            row[j] = product
            columns[j] += product
            alive += product > 0
        rows[i] = _sum(row)
    return alive


# Apart from `_step`, in which regrouping the factors would make them underflow too soon.
@cached(fastmath={"reassoc", "nsz"})
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for position in range(len(values)):
        total += values[position]
    return total


@cached(nogil=True, error_model="numpy")
def _finish(
    products: np.ndarray, rows: np.ndarray, columns: np.ndarray, alive: int, steps: int
) -> np.ndarray:
    """Take the remaining steps on a list, and pair those who give each other the most."""
    n_women, n_men = products.shape
    women, men = np.empty(alive + 1, np.uint32), np.empty(alive + 1, np.uint32)
    listed, count = np.zeros(alive + 1), 0
    her_top, his_top = np.zeros(n_women), np.zeros(n_men)
    husband, wife = np.full(n_women, -1), np.full(n_men, -1)
    for i in range(n_women):
        for j in range(n_men):
            if steps:
                women[count], men[count], listed[count] = i, j, products[i, j]
                count += products[i, j] > 0
            else:
                _favour(products[i, j], i, j, her_top, his_top, husband, wife)
    per_woman, per_man = np.zeros(n_women), np.zeros(n_men)
    for _ in range(steps):
        for i in range(n_women):
            per_woman[i], rows[i] = _inverse(rows[i]), 0.0
        for j in range(n_men):
            per_man[j], columns[j] = _inverse(columns[j]), 0.0
        kept, moving = 0, False
        for k in range(count):
            woman, man, before = women[k], men[k], listed[k]
            product = _next(before, per_woman[woman], per_man[man])
            women[kept], men[kept], listed[kept] = woman, man, product
            rows[woman] += product
            columns[man] += product
            kept += product > 0
            moving |= abs(product - before) > 1e-15 * before
        count = kept
        if not moving:
            break
    for k in range(count):
        _favour(listed[k], np.int64(women[k]), np.int64(men[k]), her_top, his_top, husband, wife)
    for i in range(n_women):
        if husband[i] >= 0 and wife[husband[i]] != i:
            husband[i] = -1
    return husband


@cached(inline="always")
def _favour(
    product: float,
    i: int,
    j: int,
    her_top: np.ndarray,
    his_top: np.ndarray,
    husband: np.ndarray,
    wife: np.ndarray,
) -> None:
    if product > her_top[i]:
        her_top[i], husband[i] = product, j
    if product > his_top[j]:
        his_top[j], wife[j] = product, i
