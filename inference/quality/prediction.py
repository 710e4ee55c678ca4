"""What the relationship-quality model predicts, and how well."""

import numpy as np
import pandas as pd

from ...data.couples import Couples, check_couples
from ...data.digest import digest
from ...data.errors import InputError, listed
from ...models.quality import SDS, Prepared, Rows, variances
from ..pointwise import BLOCK_SIZE, Pointwise
from ..results import Fit
from ..settings import Run
from .columns import coefficients, derive, frame_of, prepared_of


def parameters(fit: Fit) -> np.ndarray:
    """The [draw, parameter] coefficients, and then the two SDs."""
    draws = fit.draws
    return np.column_stack([draws[name].to_numpy().ravel() for name in (*coefficients(fit), *SDS)])


def replicate(rows: Rows, draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The [person, draw] outcomes of new couples with the same predictors."""
    shared = rng.standard_normal((rows.couples.max() + 1, len(draws)))[rows.couples]
    own = rng.standard_normal(shared.shape)
    return rows.matrix @ draws[:, :-2].T + shared * draws[:, -2] + own * draws[:, -1]


def log_likelihood(fit: Fit, couples: Couples) -> Pointwise:
    """By couple, with the couple's own effect integrated out."""
    prepared, draws = prepared_of(fit), parameters(fit)
    rows = prepared.rows_of(_frame(fit, prepared, couples))
    units, starts = np.unique(rows.couples, return_index=True)
    sum_variance, gap_variance, lone_variance = variances(draws[:, -2:-1], draws[:, -1:])

    def block(part: slice) -> np.ndarray:
        first, last = starts[part], np.append(starts[1:], len(rows.couples))[part] - 1
        one, other = (rows.outcome[at] - draws[:, :-2] @ rows.matrix[at].T for at in (first, last))
        both = _log_normal(one + other, 2 * sum_variance) + _log_normal(
            one - other, gap_variance * 2
        )
        both += np.log(2)  # The Jacobian from a sum and a difference to two outcomes.
        lone = first == last
        both[:, lone] = _log_normal(one[:, lone], lone_variance)
        return both

    ids = pd.Index(couples.couple_ids[units].tolist(), name="couple")
    return Pointwise(ids, block, digest(rows.people))


def predict(fit: Fit, couples: Couples) -> pd.DataFrame:
    """Each person's expected outcome with its 95% interval, in the outcome's own units."""
    prepared, draws = prepared_of(fit), parameters(fit)[:, :-2]
    frame = _frame(fit, prepared, couples)
    rows, step = prepared.rows_of(frame, needs_outcome=False), max(1, BLOCK_SIZE // len(draws))
    predicted = np.full((len(frame), 3), np.nan)
    for first in range(0, len(rows.people), step):
        means = rows.matrix[first : first + step] @ draws.T
        means.sort(axis=1)  # Several times quicker than partitioning, as `quantile` would.
        tail = round(0.025 * (len(draws) - 1))
        limits = means[:, tail], means[:, -1 - tail]
        predicted[rows.people[first : first + step]] = np.column_stack([means.mean(1), *limits])
    ids = [np.asarray(side.ids)[: couples.n_couples] for side in (couples.women, couples.men)]
    table = pd.DataFrame(
        prepared.shift[0] + prepared.shift[1] * predicted,
        pd.Index(np.concatenate(ids).tolist(), name="person"),
        pd.Index(["mean", "lower", "upper"]),
    )
    return table.iloc[np.argsort(frame.index, kind="stable")]


def _frame(fit: Fit, prepared: Prepared, couples: Couples) -> pd.DataFrame:
    check_couples(couples)
    if couples is fit.data:
        return prepared.frame
    theirs, ours = couples.questionnaire, fit.data.questionnaire
    if fit.details["derived"] and set(theirs.traits) != set(ours.traits):
        raise InputError(
            f"The model was fitted to mate values from {listed(ours.traits)}, and these couples "
            f"rated {listed(theirs.traits)}. Give couples who rated the same traits."
        )
    is_same = couples.rows == fit.data.rows
    derived = fit.details["derived"] if is_same else derive(fit.model, couples, Run(fit.seed))
    return frame_of(fit.model, couples, derived)


def _log_normal(residuals: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return residuals**2 * (-0.5 / variance) - 0.5 * np.log(2 * np.pi * variance)
