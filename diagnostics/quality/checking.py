"""Whether the relationship-quality model converged, and whether its assumptions hold."""

from dataclasses import replace

import numpy as np

from ...inference.quality import QualityComparison, quantities
from ...inference.quality.columns import prepared_of
from ...inference.quality.marginal import variables_of
from ...inference.quality.prediction import parameters, replicate
from ...inference.results import Fit
from ...inference.settings import Run
from ...models.expressions import source
from ...models.quality import Rows
from ...models.variables import Variable
from ..advice import Advice
from ..checks import Check, Claims, Statistic, convergence_checks, predictive_checks
from ..regressions import with_curve
from .findings import fits_of, residuals
from .refits import extremes

REPLICATES = 500
VALUES_PER_BLOCK = 1_000_000

CURVATURE = "curvature in the predictions"
MEANINGS = {
    "skewness of residuals": (
        "The outcome is more lopsided than a normal model allows, as when many answers are at "
        "the top of the scale. Differences in means hold up in a sample of a hundred couples or "
        "more, but predictions for individuals do not."
    ),
    "largest residual": (
        "Someone lies far from everyone else. Look for a typing slip or a code for a missing "
        "answer, such as 99."
    ),
    "correlation of partners' residuals": (
        "Partners differ more than strangers would, which an intercept shared by the couple "
        "cannot describe. The formula may lack something that sets them apart, such as sex."
    ),
    CURVATURE: "The outcome does not follow the predictors in a straight line.",
    "change in spread with the predictions": (
        "The outcome varies more in some groups than in others. The answer's tests allow for that, "
        "but the intervals in the tables may be too wide or too narrow."
    ),
}
# Below this many couples, a lopsided outcome upsets tests of means.
FEWEST_IF_SKEWED = 100


def checks(result: Fit | QualityComparison, seed: int) -> list[Check]:
    found, every = [], []
    for fit in fits_of(result):
        own = convergence_checks(fit, quantities(fit)), statistics(fit, seed)
        if isinstance(result, QualityComparison):  # It has no model or options to change.
            own = (
                [replace(x, name=f"{fit.model.outcome}: {x.name}", remedies=()) for x in part]
                for part in own
            )
        converged, features = own
        found, every = found + converged, every + features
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
    features, meanings = _Residuals(rows), MEANINGS
    if fit.kind == "prior":
        features = _level_and_spread
        meanings = dict.fromkeys(
            ["mean outcome", "SD of the outcome"],
            "The priors make data like yours very unlikely. Check their units, or widen them.",
        )
    observed = features(rows.outcome[:, None])[:, 0]
    replicated = np.hstack(list(map(features, outcomes)))
    found = [
        Statistic(name, seen, values, why, "upper" if name == "largest residual" else "both")
        for (name, why), seen, values in zip(meanings.items(), observed, replicated, strict=True)
    ]
    return found if fit.kind == "prior" else [_with_stakes(one, fit) for one in found]


def _with_stakes(statistic: Statistic, fit: Fit) -> Statistic:
    """A feature, with the claims that a miss undermines and its remedies."""
    is_small = prepared_of(fit).rows.couples.max() + 1 < FEWEST_IF_SKEWED
    if statistic.name == CURVATURE and (bent := _most_bent(fit)) is not None:
        # Whatever goes with a column can stand in for its missing bend.
        others = [one.name for one in variables_of(fit) if one.name != bent.name]
        curve = f"poly({source(bent.node)}, 2)"
        formula = with_curve(fit.model.outcome, bent.design.terms, bent, curve)
        priors = {name: prior for name, prior in fit.model.priors.items() if name != bent.name}
        remedy = Advice(
            f"To let {bent.name} bend", replace(fit.model, formula=formula, priors=priors)
        )
        undermines = tuple(Claims("effect", name) for name in others)
        return replace(statistic, undermines=undermines, remedies=(remedy,))
    if statistic.name == "skewness of residuals" and is_small and not extremes(fit):
        return statistic
    # The tests allow for the spread and for partners, and a refit settles extreme values.
    return statistic if fit.is_changed else replace(statistic, undermines=())


def _most_bent(fit: Fit) -> Variable | None:
    """The straight column whose square explains most, unless extreme values may be the cause."""
    rows, errors = prepared_of(fit).rows, residuals(fit)
    basis = np.linalg.qr(rows.matrix)[0]

    def bend(variable: Variable) -> float:
        square = (variable.values - variable.values.mean()) ** 2
        return abs(float(_standard(square - basis @ (basis.T @ square)) @ errors))

    straight = [
        one
        for one in variables_of(fit)
        if not one.levels
        and len(np.unique(one.values)) > 2
        and all(term.kind != "polynomial" for term in one.terms)
    ]
    return None if extremes(fit) else max(straight, key=bend, default=None)


def _level_and_spread(outcomes: np.ndarray) -> np.ndarray:
    return np.array([outcomes.mean(axis=0), outcomes.std(axis=0)])


class _Residuals:
    """The features in `MEANINGS` of each [person, data set] column's least-squares residuals."""

    def __init__(self, rows: Rows) -> None:
        self.pairs, self.basis = rows.pairs, np.linalg.qr(rows.matrix)[0]
        # With a coefficient for each group of people, there is no line that could bend.
        self.can_bend = len(np.unique(rows.matrix, axis=0)) > rows.matrix.shape[1]

    def __call__(self, outcomes: np.ndarray) -> np.ndarray:
        fitted = self._fitted(outcomes)
        errors = _standard(outcomes - fitted)
        squares = errors * errors
        features = np.full((len(MEANINGS), outcomes.shape[1]), np.nan)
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
