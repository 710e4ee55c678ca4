"""The log-likelihood of each unit, computed in blocks so that it never fills memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from .progress import progress_bar

# Draws times units in one block: 16 MB.
BLOCK_SIZE = 2_000_000


@dataclass(frozen=True)
class Pointwise:
    """The log-likelihood of each pair, single, chooser or couple.

    Attributes:
        units: Their labels.
        block: Gives the [draw, unit] values for a slice of the units, with the draws of one chain
            after those of another. An estimate has one draw.
        rows: A digest of the rows scored, where models can differ in the rows that they use.
    """

    units: pd.Index
    block: Callable[[slice], np.ndarray]
    rows: str = ""

    def blocks(self, draws: int, description: str, progress: bool) -> Iterator[np.ndarray]:
        """Each block in turn."""
        size = max(1, BLOCK_SIZE // draws)
        with progress_bar(description, len(self.units), progress) as advance:
            for first in range(0, len(self.units), size):
                values = self.block(slice(first, min(first + size, len(self.units))))
                yield values
                advance(values.shape[1])


def log_mean_exp(values: np.ndarray) -> np.ndarray:
    """The log of the mean of exp(values) over the first axis."""
    peak = np.nan_to_num(values.max(axis=0), neginf=0.0)
    shifted = values - peak
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(shifted, out=shifted).mean(axis=0))


def differences(pointwise: np.ndarray) -> dict[str, np.ndarray]:
    """From [model, unit] scores, each model's total, and its gap from the best with its error."""
    elpd = pointwise.sum(axis=1)
    gaps = pointwise - pointwise[elpd.argmax()]
    diff_se = np.sqrt(gaps.shape[1] * gaps.var(axis=1))
    return {"elpd": elpd, "elpd_diff": gaps.sum(axis=1), "diff_se": diff_se}
