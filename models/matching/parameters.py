"""Values of a model's parameters, and what they imply."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...data.matching.measured import SEXES
from .algebra import NUMPY
from .likelihood import log_acceptance
from .normals import Normal, paired
from .specs import Preference


@dataclass(frozen=True)
class Parameters:
    """Draws in the user's units. A cell is a group or a latent class.

    With u = weights·(female, male), log f = Σ −α·(u − offset)² + slope·u over the traits.

    Attributes:
        alpha: [draw, cell or 1, trait], as are `offset` and `slope`.
        mean: [draw, cell, sex, trait]; None for trials.
        covariance: [draw, cell or 1, sex, trait, trait].
        shares: [draw, pairs or singles, class].
        gamma: [draw, cell].
    """

    weights: tuple[float, float]
    alpha: np.ndarray
    offset: np.ndarray
    slope: np.ndarray
    mean: Any = None
    covariance: Any = None
    shares: Any = None
    gamma: Any = None

    @staticmethod
    def of(model: Preference, traits: int, values: Mapping[str, np.ndarray]) -> "Parameters":
        """Gather the [draw, ...] arrays of the variables."""
        draws = len(next(iter(values.values())))

        def table(name: str) -> np.ndarray:
            return values.get(name, np.zeros((draws, traits))).reshape(draws, -1, traits)

        offset = table("delta" if "delta" in values else "optimum")
        rule = Parameters(
            model.weights, *np.broadcast_arrays(table("alpha"), offset, table("slope"))
        )
        if "gamma" in values:
            return replace(rule, gamma=values["gamma"].reshape(draws, -1))
        mean, sd = (
            np.stack([table(f"{sex}_{role}") for sex in SEXES], axis=2) for role in ("mean", "sd")
        )
        covariance = sd[..., None] * sd[..., None, :]
        first, second = np.triu_indices(traits, 1)
        for s, sex in enumerate(SEXES * (traits > 1)):
            correlation = values[f"{sex}_correlation"].reshape(draws, -1, len(first))
            covariance[:, :, s, first, second] *= correlation
            covariance[:, :, s, second, first] *= correlation
        pairs = values.get("pair_share", np.ones((draws, 1)))
        shares = np.stack([pairs, values.get("single_share", pairs)], axis=1)
        return replace(rule, mean=mean, covariance=covariance, shares=shares)

    def __len__(self) -> int:
        return len(self.alpha)

    def take(self, draws: Any) -> "Parameters":
        """Some of the draws."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        return replace(
            self, **{k: array[draws] for k, array in arrays.items() if array is not None}
        )

    def thinned(self, count: int) -> "Parameters":
        """`count` evenly spaced draws, which repeat if there are fewer."""
        return self.take(np.arange(count) * len(self) // count)

    @cached_property
    def normals(self) -> tuple[Normal, Normal, Normal]:
        """The [draw, cell] distributions of pairs, of females and of males."""
        covariance = np.broadcast_to(self.covariance, (*self.mean.shape, self.mean.shape[-1]))
        females, males = (Normal(self.mean[:, :, s], covariance[:, :, s]) for s in range(2))
        slope = self.slope + 2 * self.alpha * self.offset
        return paired(females, males, self.weights, self.alpha, slope), females, males

    def log_acceptance(self, female: np.ndarray, male: np.ndarray, group: np.ndarray) -> np.ndarray:
        """The [draw, encounter] log probability of mating in trials."""
        u = self.weights[0] * female + self.weights[1] * male
        unit = group if self.alpha.shape[1] > 1 else [0]
        rule = self.alpha[:, unit], self.offset[:, unit], self.gamma[:, group]
        return log_acceptance(NUMPY, u, *rule)
