"""Coordinates in which the posterior is nearly standard normal, wherever the knots lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...models.screening.likelihood import Likelihood
from ...models.screening.priors import Priors
from .knots import Spline
from .regression import propose_knots, whitening

# The steps and the power of each kind of proposal for the knots. Short and tempered walks get
# through where the regression is far from the likelihood.
WALKS = (40, 1.0), (40, 0.6), (4, 0.6)


@dataclass(frozen=True, eq=False)
class Metric:
    """Slopes are measured in their spline's `whitening`, and intercepts at the mean logit.

    Attributes:
        splines: The splines with free knots.
        sums: The regression that gives each its whitening.
        moving: The positions in theta of all but the knots.
        root: A square root of the covariance in those coordinates, with a row per entry of theta.
    """

    splines: Sequence[Spline]
    sums: Sequence[np.ndarray]
    moving: np.ndarray
    root: np.ndarray

    @staticmethod
    def at_mode(
        likelihood: Likelihood, priors: Priors, splines: Sequence[Spline], theta: np.ndarray
    ) -> "Metric":
        """The metric from the curvature at a mode."""
        problem = likelihood.problem
        likelihood.value(theta)
        curvature = likelihood.curvature(theta, grids=True)
        sums = [spline.sums(spline.regression(theta, curvature.grids)) for spline in splines]
        moving = np.flatnonzero(~problem.is_knot)
        metric = Metric(splines, sums, moving, np.eye(problem.size)[:, moving])
        basis = metric.factor(theta)
        # A narrow uniform prior has no curvature, but confines its parameter all the same.
        uniform_variances = np.maximum(priors.high - priors.low, 1e-9) ** 2 / 12
        precision = priors.precision(theta) + np.diag(1 / uniform_variances)
        known = basis.T @ (curvature.known + precision) @ basis
        whitener = _power(known, -0.5)
        shares, axes = np.linalg.eigh(whitener @ basis.T @ curvature.lost @ basis @ whitener)
        # Where the mode is flat or a saddle, the prior must bound the step.
        directions = basis @ whitener @ axes
        floor = (directions * (precision @ directions)).sum(axis=0)
        root = whitener @ axes / np.sqrt(np.maximum(np.abs(1 - shares), floor + 1e-9))
        return replace(metric, root=metric.root @ root)

    def factor(self, theta: np.ndarray) -> np.ndarray:
        """The matrix that takes standard coordinates to changes in theta, at its knots."""
        factor = self.root.copy() if self.splines else self.root
        for spline, sums in zip(self.splines, self.sums, strict=True):
            _, forward, _, levels = whitening(sums, spline.prior, theta[spline.knots])
            factor[spline.slopes] = forward @ factor[spline.slopes]
            factor[spline.intercept] -= levels @ factor[spline.slopes]
        return factor

    def jump(
        self, index: int, theta: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float] | None:
        """Propose other knots for one spline, at the same standard coordinates.

        Returns the proposal and the correction to its Metropolis ratio, or None if it stays put.
        """
        spline, sums, trial = self.splines[index], self.sums[index], theta.copy()
        steps, power = WALKS[int(len(WALKS) * rng.random())]
        uniforms, knots = rng.random((steps, 4)), trial[spline.knots]
        correction = propose_knots(sums, spline.prior, knots, spline.span, power, uniforms)
        if knots.tolist() == theta[spline.knots].tolist():
            return None
        old_best, _, inverse, old_levels = whitening(sums, spline.prior, theta[spline.knots])
        best, forward, _, levels = whitening(sums, spline.prior, knots)
        slopes = theta[spline.slopes]
        trial[spline.slopes] = best + forward @ (inverse @ (slopes - old_best))
        trial[spline.intercept] += old_levels @ slopes - levels @ trial[spline.slopes]
        return trial, correction

    def adapted(
        self, regressions: Sequence[np.ndarray], draws: np.ndarray, gradients: np.ndarray
    ) -> "Metric":
        """The metric that suits a stretch of warm-up, given its splines' mean regressions."""
        sums = [spline.sums(mean) for spline, mean in zip(self.splines, regressions, strict=True)]
        points, scores = draws.copy(), gradients.copy()
        for spline, own in zip(self.splines, sums, strict=True):
            for point, score in zip(points, scores, strict=True):
                best, forward, inverse, levels = whitening(own, spline.prior, point[spline.knots])
                point[spline.intercept] += levels @ point[spline.slopes]
                point[spline.slopes] = inverse @ (point[spline.slopes] - best)
                by_slopes = score[spline.slopes] - levels * score[spline.intercept]
                score[spline.slopes] = by_slopes @ forward
        points = np.linalg.solve(self.root[self.moving], points[:, self.moving].T)
        # The geometric mean of the draws' covariance and the inverse of the gradients' has no
        # sampling error for a normal posterior (Seyboldt and others, as in nutpie).
        prior = np.eye(len(points)) * (5 + len(points) / 4) / len(draws)
        spread, precision = (np.cov(x) + prior for x in (points, (scores @ self.root).T))
        half, inverse = _power(precision, 0.5), _power(precision, -0.5)
        change = inverse @ _power(half @ spread @ half, 0.25)
        return replace(self, sums=sums, root=self.root @ change)


def _power(matrix: np.ndarray, power: float) -> np.ndarray:
    values, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(values, 1e-14 * values[-1]) ** power) @ axes.T
