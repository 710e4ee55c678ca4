"""Finding the nearest mode: Newton's steps, and moves of the knots between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs  # pyright: ignore[reportAttributeAccessIssue]

from ...models.screening.likelihood import EVERYTHING, NO_GRADIENT, Curvature, Likelihood
from ...models.screening.priors import Priors
from .knots import LEAST_GAP, Spline, splines_of
from .regression import whitening

# Past this `Problem.work`, a Hessian is reused while each step gains this share of its prediction.
COSTLY_WORK, TRUSTED = 10_000, (0.7, 1.3)
# A step that fails is damped more, at most so many times.
MOST_DAMPINGS = 14
FIRST_DAMPING, LEAST_DAMPING, DAMPING_RISE, DAMPING_FALL = 0.01, 1e-3, 4, 5
# This share of its diagonal keeps the information positive in spite of rounding.
RIDGE = 1e-14
# A move of the knots that gains or loses fewer nats than this has changed nothing of note.
SLIGHT_GAIN = 0.01
# The `caution` of each try at moving a spline's knots.
CAUTIONS = 0, 1, 4
# So much information on a standardised parameter comes from far rows, and this step is past them.
FAR_INFORMATION, PLATEAU_STEP = 1e6, 0.01
# A step changes no parameter by more than its own size and this many logits.
LONGEST_STEP = 4


@dataclass
class Optimizer:
    """A point that moves to a mode of the log-likelihood plus a log prior.

    Attributes:
        likelihood: What to maximise. After each method it holds the values at `theta`.
        priors: The priors, whose limits hold fixed whatever has no room between them.
        theta: The point.
        scans_held: Whether to scan a spline's other knots, when a profile holds one of them.
    """

    likelihood: Likelihood
    priors: Priors
    theta: np.ndarray
    scans_held: bool = True
    log_density: float = field(init=False)
    damping: float = field(init=False, default=0.0)
    curvature: Curvature | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        problem = self.likelihood.problem
        self.is_costly = problem.work > COSTLY_WORK
        self.splines = splines_of(problem, self.priors)
        self.is_knot = problem.is_knot
        self.theta = self.theta.clip(self.priors.low, self.priors.high)
        self.log_density = self._log_density(self.theta)

    def maximize(self, tolerance: float, rounds: int = 25) -> "Optimizer":
        """Step until a round gains less than `tolerance`."""
        if not self.splines:
            self.newton(tolerance, 8 * rounds)
            return self
        self.newton(max(tolerance, 1.0), 4)
        for _ in range(rounds):
            before = self.log_density
            self._move_knots()
            self.newton(max(tolerance, (self.log_density - before) / 10), 6)
            if self.log_density - before < tolerance * len(self.splines):
                break
        return self

    def polish(self, tolerance: float) -> "Optimizer":
        """Maximise, then step in the knots and the rest together, which settles the last digits."""
        self.maximize(10 * tolerance if self.splines else tolerance, 40)
        if self.splines:
            self.newton(tolerance, 10, with_knots=True)
            self.newton(tolerance, 60)
        return self

    def newton(self, tolerance: float, steps: int, with_knots: bool = False) -> None:
        """Levenberg-Marquardt steps. Damping turns a step toward that of the EM algorithm."""
        low, high = self.priors.low, self.priors.high
        gradient = np.zeros(len(self.theta))
        self.log_density = self._log_density(self.theta, gradient)
        for _ in range(steps):
            theta = self.theta
            held = ((theta <= low) & (gradient <= 0)) | ((theta >= high) & (gradient >= 0))
            free = np.flatnonzero(~held & ~(self._stuck_knots() if with_knots else self.is_knot))
            is_fresh = self.curvature is None
            self.curvature = self.curvature or self.likelihood.curvature(theta)
            for step in self._steps(self.curvature, free, gradient[free]):
                predicted = step @ gradient[free] / 2
                if 2 * predicted * (1 + self.damping) < tolerance:
                    self._log_density(theta)
                    return
                trial, slope = self._stepped(free, step), np.zeros(len(theta))
                gain = self._log_density(trial, slope) - self.log_density
                if gain > 0 or not is_fresh:
                    break
            else:
                self.damping, self.curvature = 0.0, None
                self._log_density(theta)
                return
            # The curvature costs several gradients, so it is kept while it predicts the gains.
            if not (self.is_costly and TRUSTED[0] < gain / predicted < TRUSTED[1]):
                self.curvature = None
            if not gain > 0:
                self._log_density(theta)
                continue
            self.damping = self.damping / DAMPING_FALL if self.damping > LEAST_DAMPING else 0.0
            self.theta, self.log_density, gradient = trial, self.log_density + gain, slope
            if gain < tolerance and self.damping == 0:
                return

    def leave_plateau(self) -> bool:
        """Try a longer step in each parameter whose curvature far rows set. Says if one gained.

        Rows with a value of 1e9 allow only tiny steps until their chances have all but vanished,
        so Newton's method seems to have converged while the other rows are still unfitted.
        """
        before = self.log_density = self._log_density(self.theta)
        information = self.likelihood.curvature(self.theta).known.diagonal()
        for j in np.flatnonzero((information > FAR_INFORMATION) & ~self.is_knot):
            for step in (PLATEAU_STEP, -PLATEAU_STEP):
                trial = self.theta.copy()
                trial[j] += step
                if (log_density := self._log_density(trial)) > self.log_density:
                    self.theta, self.log_density, self.curvature = trial, log_density, None
        return self._log_density(self.theta) > before

    def _steps(
        self, curvature: Curvature, free: np.ndarray, gradient: np.ndarray
    ) -> Iterator[np.ndarray]:
        """Newton's step, and then ever more damped ones."""
        known, lost = (matrix[free[:, None], free] for matrix in (curvature.known, curvature.lost))
        diagonal = np.diag_indices(len(free))
        known[diagonal] *= 1 + RIDGE
        known += self.priors.precision(self.theta)[free[:, None], free]
        for _ in range(MOST_DAMPINGS if len(free) else 0):
            matrix = known * (1 + self.damping) - lost
            matrix[diagonal] += 0.1 * self.damping**2 + RIDGE**2
            factor, failed = dpotrf(matrix, lower=True, overwrite_a=True)
            if not failed:
                yield dpotrs(factor, gradient, lower=True)[0]
            self.damping = max(DAMPING_RISE * self.damping, FIRST_DAMPING)

    def _log_density(
        self,
        theta: np.ndarray,
        gradient: np.ndarray = NO_GRADIENT,
        changed: tuple[int, int] = EVERYTHING,
    ) -> float:
        value = self.likelihood.value(theta, gradient, changed)
        return value + self.priors.log_density(theta, gradient)

    def _stepped(self, free: np.ndarray, step: np.ndarray) -> np.ndarray:
        trial, sds = self.theta.copy(), self.likelihood.problem.sds
        excess = np.abs(step) / (LONGEST_STEP + np.abs(trial[free]))
        trial[free] += step / excess.max(initial=1)
        # An SD of zero has no gradient, so it could never leave.
        sds(trial)[:] = np.maximum(sds(trial), sds(self.theta) / 5)
        for spline in self.splines:
            if (np.diff(trial[spline.knots]) <= 0).any():
                trial[spline.knots] = self.theta[spline.knots]
        return trial.clip(self.priors.low, self.priors.high)

    def _stuck_knots(self) -> np.ndarray:
        """The knots at a kink of the likelihood or against each other, where Newton would stall."""
        stuck = self.is_knot.copy()
        for spline in self.splines:
            knots = self.theta[spline.knots]
            gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
            crowded = np.minimum(gaps[:-1], gaps[1:]) < 1.5 * LEAST_GAP * np.ptp(spline.span)
            is_discrete = self.likelihood.problem.layout.splines[spline.index].is_discrete
            on_value = np.abs(spline.grid[:, None] - knots).min(axis=0) < 1e-9
            stuck[spline.knots] = crowded | (on_value & is_discrete)
        return stuck

    def _move_knots(self) -> None:
        curvature, start = self.likelihood.curvature(self.theta, grids=True), self.theta
        grids, before = curvature.grids, self.log_density
        for spline in self.splines:
            is_held = spline.limits[0] == spline.limits[1]
            if is_held.all() or (is_held.any() and not self.scans_held):
                continue
            for caution in CAUTIONS:
                if self._try_knots(spline, spline.sums(spline.regression(start, grids, caution))):
                    break
        self.log_density = self._log_density(self.theta)
        self.curvature = curvature if self.log_density - before < SLIGHT_GAIN else None

    def _try_knots(self, spline: Spline, sums: np.ndarray) -> bool:
        """Take the regression's best knots and slopes, if the true likelihood agrees."""
        trial, (k, stage) = self.theta.copy(), spline.owner
        *_, levels = whitening(sums, spline.prior, trial[spline.knots])
        level = levels @ trial[spline.slopes]
        trial[spline.knots] = spline.best_knots(sums, trial[spline.knots])
        trial[spline.slopes], _, _, levels = whitening(sums, spline.prior, trial[spline.knots])
        trial[spline.intercept] += level - levels @ trial[spline.slopes]
        trial = trial.clip(self.priors.low, self.priors.high)
        before = self.likelihood.parts[:, k, stage].copy()
        log_density = self._log_density(trial, changed=spline.owner)
        gain = log_density - self.log_density
        if gain > 0:
            self.theta, self.log_density = trial, log_density
        else:
            self.likelihood.parts[:, k, stage] = before
        return gain > -SLIGHT_GAIN
