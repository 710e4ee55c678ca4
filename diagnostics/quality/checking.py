"""Whether the relationship-quality model converged, and whether its assumptions hold."""

from dataclasses import replace

import numpy as np

from ...inference.quality import QualityComparison, quantities
from ...inference.quality.columns import prepared_of
from ...inference.quality.prediction import parameters, replicate
from ...inference.results import Fit
from ...inference.settings import Run
from ...models.quality import Rows
from ..checks import Check, Statistic, convergence_checks, predictive_checks

REPLICATES = 500
VALUES_PER_BLOCK = 1_000_000

ADVICE = {
    "skewness of residuals": (
        "The outcome is more lopsided than a normal model allows, as when many answers are at "
        "the top of the scale. Differences in means hold up in a sample of a hundred couples or "
        "more, but predictions for individuals do not. Try a transformed outcome, such as ranks."
    ),
    "largest residual": (
        "Someone lies far from everyone else, and may sway the estimates. Look for a typing slip "
        "or a code for a missing answer, such as 99."
    ),
    "correlation of partners' residuals": (
        "Partners differ more than strangers would, which an intercept shared by the couple "
        "cannot describe. Add sex to the formula, or whatever else sets partners apart."
    ),
    "curvature in the predictions": (
        "The outcome does not follow the predictors in a straight line. Use poly(x, 2) for one."
    ),
    "change in spread with the predictions": (
        "The outcome varies more in some groups than in others, so intervals are too wide or "
        "too narrow where groups differ in size. Try a transformed outcome, such as ranks."
    ),
}


def checks(result: Fit | QualityComparison, seed: int) -> list[Check]:
    if isinstance(result, Fit):
        converged = convergence_checks(result, quantities(result))
        return converged + predictive_checks(statistics(result, seed))
    found, every = [], []
    for outcome, fit in result.fits.items():
        converged = convergence_checks(fit, quantities(fit))
        found += [replace(check, name=f"{outcome}: {check.name}") for check in converged]
        every += [replace(item, name=f"{outcome}: {item.name}") for item in statistics(fit, seed)]
    return found + predictive_checks(every)


def statistics(fit: Fit, seed: int) -> list[Statistic]:
    """Features of the data, beside those of data simulated from the draws."""
    rows, draws, rng = prepared_of(fit).rows, parameters(fit), Run(seed).rng(6)
    chosen = rng.choice(len(draws), REPLICATES, replace=len(draws) < REPLICATES)
    blocks = np.array_split(chosen, 1 + REPLICATES * len(rows.outcome) // VALUES_PER_BLOCK)
    if fit.is_changed:  # Only its stored draws know what the user added.
        stored = fit.idata["posterior_predictive"][prepared_of(fit).own("outcome")].to_numpy()
        outcomes = (stored.reshape(len(draws), -1)[block].T for block in blocks)
    else:
        outcomes = (replicate(rows, draws[block], rng) for block in blocks)
    features, advice = _Residuals(rows), ADVICE
    if fit.kind == "prior":
        features = _level_and_spread
        advice = dict.fromkeys(
            ["mean outcome", "SD of the outcome"],
            "The priors make data like yours very unlikely. Check their units, or widen them.",
        )
    observed = features(rows.outcome[:, None])[:, 0]
    replicated = np.hstack(list(map(features, outcomes)))
    return [
        Statistic(name, seen, values, why, "upper" if name == "largest residual" else "both")
        for (name, why), seen, values in zip(advice.items(), observed, replicated, strict=True)
    ]


def _level_and_spread(outcomes: np.ndarray) -> np.ndarray:
    return np.array([outcomes.mean(axis=0), outcomes.std(axis=0)])


class _Residuals:
    """The features in `ADVICE` of each [person, data set] column's own least-squares residuals."""

    def __init__(self, rows: Rows) -> None:
        self.pairs, self.basis = rows.pairs, np.linalg.qr(rows.matrix)[0]
        # With a coefficient for each group of people, there is no line that could bend.
        self.can_bend = len(np.unique(rows.matrix, axis=0)) > rows.matrix.shape[1]

    def __call__(self, outcomes: np.ndarray) -> np.ndarray:
        fitted = self._fitted(outcomes)
        errors = _standard(outcomes - fitted)
        squares = errors * errors
        features = np.full((len(ADVICE), outcomes.shape[1]), np.nan)
        features[0], features[1] = (squares * errors).mean(axis=0), np.abs(errors).max(axis=0)
        if len(self.pairs):
            features[2] = (errors[self.pairs] * errors[self.pairs + 1]).mean(axis=0)
        if self.basis.shape[1] > 1:
            fitted = _standard(fitted)
            features[4] = (fitted * _standard(squares)).mean(axis=0)
            if self.can_bend:
                features[3] = (_standard(fitted**2 - self._fitted(fitted**2)) * errors).mean(axis=0)
        return features

    def _fitted(self, values: np.ndarray) -> np.ndarray:
        return self.basis @ (self.basis.T @ values)


def _standard(values: np.ndarray) -> np.ndarray:
    values = values - values.mean(axis=0)
    return values / (np.sqrt((values * values).mean(axis=0)) + 1e-300)
