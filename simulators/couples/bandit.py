"""Search as a bandit problem: reciprocal Thompson sampling."""

import math

import numpy as np

from ...data.errors import check_limit
from ...models.compiling import cached
from .streams import below, stream_from

# The work grows with the cube of the market's size.
MOST_SEARCHERS = 2000
DRAWS_PER_CALL = 300_000_000
# Each person's draws in a round are a random stretch of a pool, which is renewed at every call.
POOL = 2**15


def bandit_search(
    hers: np.ndarray,
    his: np.ndarray,
    optimism: float,
    uncertainty: float,
    error: float,
    rounds: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each woman's partner, or -1, from [woman, man] matrices of the values that each sees."""
    n_women, n_men = hers.shape
    size = max(n_women, n_men)
    check_limit("people of one sex in a bandit search", size, MOST_SEARCHERS)
    # A row for each woman and then for each man.
    values = np.full((n_women + n_men, size), -np.inf)
    values[:n_women, :n_men], values[n_women:, :n_women] = hers / 10, his.T / 10
    beliefs = np.where(values > -np.inf, optimism, -np.inf)
    visits = np.ones(values.shape)
    centres, spreads = beliefs.astype(np.float32), np.full(values.shape, uncertainty, np.float32)
    total, step = rounds * min(n_women, n_men), max(1, DRAWS_PER_CALL // values.size)
    for done in range(0, total, step):
        count = min(step, total - done)
        pool = rng.standard_normal(min(POOL, 4 * count * values.size) + size, dtype=np.float32)
        state = values, beliefs, visits, centres, spreads
        _visit(*state, n_women, uncertainty**-2, error**-2, count, pool, stream_from(rng))
    # The jitter breaks ties. Whoever could visit nobody has no favourite.
    favourites = (visits + rng.random(visits.shape)).argmax(axis=1)
    favourites[visits.max(axis=1) == 1] = -1
    husbands, wives = favourites[:n_women], favourites[n_women:]
    return np.where((husbands >= 0) & (wives[husbands] == np.arange(n_women)), husbands, -1)


@cached(nogil=True, error_model="numpy")
def _visit(
    values: np.ndarray,
    beliefs: np.ndarray,
    visits: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
    n_women: int,
    prior_precision: float,
    precision: float,
    rounds: int,
    pool: np.ndarray,
    stream: np.ndarray,
) -> None:
    """`centres` and `spreads` are the beliefs' means and SDs, times the ratio of visits."""
    people, size = values.shape
    choices, scores = np.full(people, -1), np.empty(size, np.float32)
    # Whole numbers in the same order as the scores, since their maximum is found far faster.
    patterns = scores.view(np.int32)
    for _ in range(rounds):
        for person in range(people):
            draws = pool[below(stream, len(pool) - size) :]
            centre, spread = centres[person], spreads[person]
            for j in range(size):
                scores[j] = centre[j] + spread[j] * draws[j]
            top = np.int64(-(2**63))
            for j in range(size):
                pattern = np.int64(patterns[j])
                top = max(top, (pattern ^ ((pattern >> 31) & 0x7FFFFFFF)) << 32 | j)
            choices[person] = top & 0x7FFFFFFF
        for person in range(people):
            j = choices[person]
            if values[person, j] == -np.inf:
                continue
            seen = values[person, j] + pool[below(stream, len(pool))] / math.sqrt(precision)
            gain = precision / (prior_precision + precision * visits[person, j])
            beliefs[person, j] += gain * (seen - beliefs[person, j])
            visits[person, j] += 1
            other, i = (n_women + j, person) if person < n_women else (j, person - n_women)
            for _side in range(2):
                ratio = visits[other, i] / visits[person, j]
                certainty = prior_precision + precision * (visits[person, j] - 1)
                centres[person, j] = ratio * beliefs[person, j]
                spreads[person, j] = ratio / math.sqrt(certainty)
                person, j, other, i = other, i, person, j
