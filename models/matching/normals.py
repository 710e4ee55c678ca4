"""The normal distributions that a rule implies."""

from typing import Any, NamedTuple

import numpy as np


class Normal(NamedTuple):
    """Multivariate normal distributions, over any leading axes."""

    mean: np.ndarray
    covariance: np.ndarray

    def draw(self, rng: np.random.Generator, which: np.ndarray) -> np.ndarray:
        """A [..., row, trait] draw for each row from the distribution that `which` numbers.

        The distributions lie along the last of the leading axes.
        """
        size = self.mean.shape[-1]
        noise = rng.standard_normal((*which.shape, size))
        factor = np.linalg.cholesky(self.covariance).swapaxes(-1, -2)
        if self.mean.shape[-2] == 1:
            return noise @ factor[..., 0, :, :] + self.mean
        values = np.take_along_axis(self.mean, which[..., None], axis=-2)
        for column in range(size):
            weights = np.take_along_axis(factor[..., column, :], which[..., None], axis=-2)
            values += weights * noise[..., column, None]
        return values


def paired(
    females: Normal, males: Normal, weights: Any, alpha: np.ndarray, slope: np.ndarray
) -> Normal:
    """The traits of pairs, female then male, when f = exp(Σ −α·u² + slope·u) over the traits."""
    (a, b), traits = weights, alpha.shape[-1]
    # The covariance of the traits with u, and the variance of u, in random encounters.
    reach = np.concatenate([a * females.covariance, b * males.covariance], axis=-2)
    spread = a**2 * females.covariance + b**2 * males.covariance
    gain = reach @ np.linalg.inv(np.eye(traits) + 2 * alpha[..., None] * spread)
    push = slope - 2 * alpha * (a * females.mean + b * males.mean)
    covariance = -2 * (gain * alpha[..., None, :]) @ reach.swapaxes(-1, -2)
    covariance[..., :traits, :traits] += females.covariance
    covariance[..., traits:, traits:] += males.covariance
    mean = np.concatenate([females.mean, males.mean], axis=-1)
    return Normal(mean + (gain * push[..., None, :]).sum(-1), covariance)
