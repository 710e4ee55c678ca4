"""Random numbers inside kernels.

Handing numba a NumPy generator costs more than pairing a small market, so a kernel gets one word
of state from it, and continues by SplitMix64.
"""

from typing import Any

import numpy as np

from ...models.compiling import cached

INCREMENT = np.uint64(0x9E3779B97F4A7C15)
FIRST, SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


def stream_from(rng: np.random.Generator) -> np.ndarray:
    """A new stream's state."""
    return np.asarray(rng.bit_generator.random_raw(1))


@cached(inline="always")
def _mixed(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * FIRST
    word = (word ^ (word >> np.uint64(27))) * SECOND
    return word ^ (word >> np.uint64(31))


@cached()
def bits(stream: np.ndarray) -> np.uint64:
    """64 random bits."""
    stream[0] += INCREMENT
    return _mixed(stream[0])


@cached(inline="always")
def fill(stream: np.ndarray, words: np.ndarray, count: int) -> None:
    """Fill the first `count` words with random bits, several times faster than one by one."""
    state = stream[0]
    for k in range(count):
        words[k] = _mixed(state + np.uint64(k + 1) * INCREMENT)
    stream[0] = state + np.uint64(count) * INCREMENT


@cached()
def uniform(stream: np.ndarray) -> Any:
    """A number from 0 up to 1."""
    return np.int64(bits(stream) >> np.uint64(11)) * 2.0**-53


@cached()
def below(stream: np.ndarray, count: int) -> Any:
    """A whole number from 0 up to `count`."""
    return (np.int64(bits(stream) >> np.uint64(24)) * count) >> 40


@cached()
def shuffle(stream: np.ndarray, items: np.ndarray, count: int, needed: int) -> None:
    """Move a random sample of the first `count` items, `needed` of them, to the front."""
    for position in range(needed):
        other = position + below(stream, count - position)
        items[position], items[other] = items[other], items[position]
