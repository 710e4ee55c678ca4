"""The table of average marginal effects, as every family with a formula gives it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def posterior_bands(draws: np.ndarray, level: float) -> np.ndarray:
    """The mean, lower and upper limit of [draw, effect] values."""
    return np.vstack(
        [draws.mean(axis=0), np.quantile(draws, [0.5 - level / 2, 0.5 + level / 2], 0)]
    )


def effects_table(labels: Sequence[tuple[str, str, str]], bands: np.ndarray) -> pd.DataFrame:
    """What `effects` returns, from each row's stage, attribute and level, and its bands."""
    table = pd.DataFrame(list(labels), columns=pd.Index(["stage", "attribute", "level"]))
    return table.assign(**dict(zip(("effect", "lower", "upper"), bands, strict=True)))
