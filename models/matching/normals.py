"""The normal distributions that a rule implies. `xp` is NumPy or `pytensor.tensor`."""

from typing import Any, NamedTuple

import numpy as np


class Normal(NamedTuple):
    """Multivariate normal distributions, over any leading axes."""

    mean: Any
    covariance: Any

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

    def coefficients(self, xp: Any = np) -> tuple[Any, Any, Any]:
        """The log density at z is constant + linear·z + z'·quadratic·z."""
        precision = xp.linalg.inv(self.covariance)
        linear = (precision * self.mean[..., None, :]).sum(-1)
        log_determinant = xp.linalg.slogdet(self.covariance * (2 * np.pi))[1]
        return -(log_determinant + (linear * self.mean).sum(-1)) / 2, linear, -precision / 2


def paired(
    females: Normal, males: Normal, weights: Any, alpha: Any, slope: Any, traits: int, xp: Any = np
) -> Normal:
    """The traits of pairs, female then male, when f = exp(Σ −α·u² + slope·u) over the traits."""
    eye = np.eye(traits)
    halves = np.kron([1.0, 0.0], eye), np.kron([0.0, 1.0], eye)
    sexes = list(zip(halves, (females, males), strict=True))
    mean = sum(sex.mean @ half for half, sex in sexes)
    covariance: Any = sum(half.T @ sex.covariance @ half for half, sex in sexes)
    judge = np.kron(weights, eye)
    reach = covariance @ judge.T
    gain = reach @ xp.linalg.inv(eye + 2 * alpha[..., None] * (judge @ reach))
    push = slope - 2 * alpha * (mean @ judge.T)
    narrowing = (2 * gain * alpha[..., None, :]) @ (judge @ covariance)
    return Normal(mean + (gain * push[..., None, :]).sum(-1), covariance - narrowing)
