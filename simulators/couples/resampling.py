"""Resampling couples, for the bootstrap and the permutation test."""

import numpy as np

from ...models.compiling import cached
from .streams import fill, stream_from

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


@cached(nogil=True)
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
