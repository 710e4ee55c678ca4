"""What a result says about choosers: their scores, their classes and their next decisions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError, suggest
from ...data.header import name_key
from ...data.screening import ChoiceLog
from ...data.table import Table, as_positions, dropped_rows
from ...models.screening.choices import pack
from ...models.screening.kernel import logits, mean_chances, own_intercepts
from ...models.screening.lanes import LANES
from ...models.screening.likelihood import Likelihood, Problem
from ...models.screening.spec import Decisions
from ..pointwise import Pointwise
from ..results import Fit
from .values import Result, draws_of, problem_of, thetas

# An average over draws takes as many as fit in this much of `Problem.work`, about a second's.
AVERAGING_WORK = 3e7

_memberships: WeakKeyDictionary[Any, np.ndarray] = WeakKeyDictionary()


def log_likelihood(result: Result, data: ChoiceLog) -> Pointwise:
    """Each chooser's log-likelihood, with their class and intercepts summed out."""
    problem, model = problem_of(result), result.model
    draws = thetas(problem, draws_of(result))
    if data is not result.data:
        problem = Problem(model, pack(model, data, problem.layout, *model.decisions(data)))
    likelihood = Likelihood(problem, exact=len(draws) == 1)

    def block(units: slice) -> np.ndarray:
        values = np.empty((len(draws), units.stop - units.start))
        for row, theta in zip(values, draws, strict=True):
            likelihood.value(theta, choosers=(units.start, units.stop))
            row[:] = likelihood.scores[units]
        return values

    return Pointwise(problem.choices.ids, block, problem.choices.rows)


def has_members(result: Result) -> bool:
    """Whether it sorts choosers into classes. A prior does not, nor a model changed in PyMC."""
    is_unsorted = isinstance(result, Fit) and (result.kind == "prior" or result.is_changed)
    return result.model.classes > 1 and not is_unsorted


def membership(result: Result) -> pd.DataFrame:
    """Each chooser's probability of each class, given their decisions."""
    if isinstance(result, Fit) and result.is_changed and result.model.classes > 1:
        raise InputError(
            "Who is in which class depends on what you added in PyMC, which a fit from from_pymc "
            "does not hold. The classes' shares are in summary()."
        )
    problem = problem_of(result)
    if result not in _memberships:
        likelihood, total = Likelihood(problem, exact=result.n_draws == 1), 0
        draws = thetas(problem, draws_of(result), max(100, AVERAGING_WORK / problem.work))
        for theta in draws:
            likelihood.value(theta)
            total = total + likelihood.members
        _memberships[result] = np.asarray(total) / len(draws)
    classes = pd.RangeIndex(1, problem.classes + 1, name="latent_class")
    return pd.DataFrame(_memberships[result].copy(), index=problem.choices.ids, columns=classes)


@checked
def class_profiles(result: Result, columns: str | Sequence[str]) -> pd.DataFrame:
    """Describe each latent class by the choosers in it.

    Args:
        result: A fit or an estimate of a `Screening` model.
        columns: Columns of the log. Each is first averaged within a chooser.

    Returns:
        A row per class: its `share` of the choosers, and each column's mean, with choosers weighted
        by their membership. A text column gives the share of each of its labels. The mean of a
        column called `share` is headed `mean share`.
    """
    members, table = membership(result), Table(result.data.frame)
    first = problem_of(result).choices.stages[0]
    profiles = {"share": members.to_numpy().mean(axis=0)}
    for name in [columns] if isinstance(columns, str) else columns:
        if name_key(name) not in map(name_key, table.frame.columns):
            raise InputError(
                f"There is no column {name!r}. {suggest(name, table.frame.columns)} A saved result "
                f"holds only the columns that it uses, and others with save(path, keep=[{name!r}])."
            )
        if table.share_numeric(name) >= 0.5:
            values = {f"mean {name}" if name == "share" else name: table.numbers(name)}
        else:
            labels = pd.Series(table.labels(name))
            levels = sorted(labels.dropna().unique())
            values = {
                f"{name}[{at}]": np.where(labels.isna(), np.nan, labels == at) for at in levels
            }
        for heading, column in values.items():
            means = np.asarray(pd.Series(column[first.rows]).groupby(first.chooser).mean())
            weights = members.to_numpy()[~np.isnan(means)]
            with np.errstate(invalid="ignore"):
                profiles[heading] = means[~np.isnan(means)] @ weights / weights.sum(axis=0)
    return pd.DataFrame(profiles, index=members.columns)


def predict(result: Result, data: Any) -> pd.DataFrame:
    """Each row's chance of passing each stage, if it reaches it. NaN where an attribute is missing.

    A chooser in the fit keeps their membership and intercepts. A new one gets the population's.
    """
    if isinstance(data, pd.DataFrame):
        return _predict_frame(result, data)
    if not isinstance(data, ChoiceLog):
        raise InputError(f"predict needs a ChoiceLog or a DataFrame, not {type(data).__name__}.")
    fitted, model, log = problem_of(result), result.model, replace(data, trials=None, weights=None)
    used, ones, stages = log.choosers()[0] >= 0, np.ones(len(log)), []
    for outcome, formula in zip(model.outcomes, model.formulas, strict=True):
        used = used & ~formula.missing(log.frame) & ~model.predictors.missing(log.frame)
        stages.append(Decisions(outcome, used, ~used, ones, ones))
    new = Problem(model, pack(model, log, fitted.layout, stages, dropped_rows()))
    known = np.full(len(new.choices.ids), -1)
    if log.chooser and result.data.chooser and (fitted.classes > 1 or fitted.n_sds):
        known = _recognise(fitted.choices.ids, new.choices.ids)
    likelihood, tiles = Likelihood(fitted, exact=False), new.choices.quick_tiles
    draws = thetas(
        fitted, draws_of(result), np.clip(AVERAGING_WORK / 4 / (new.work + fitted.work), 25, 1000)
    )
    # The chances of reaching each stage, and of passing it, summed over draws and classes.
    sums = np.zeros((len(stages), 2, len(new.choices.stages[0].rows)))
    order = np.zeros(len(log), dtype=np.int64)
    order[new.choices.stages[0].rows] = np.arange(sums.shape[2])
    for theta in draws:
        likelihood.value(theta)
        members = np.where(known[:, None] >= 0, likelihood.members[known], new.shares(theta))
        for k in range(model.classes):
            chance = members[new.choices.stages[0].chooser, k]
            for s, rows in enumerate(new.choices.stages):
                mean, sd = _intercepts(likelihood, theta, s, k, known)
                counts = np.diff(tiles.first[s])
                eta = logits(tiles, theta, model.classes, s, np.full(len(known), k))
                if fitted.n_sds:
                    eta += np.repeat(mean, counts * LANES)
                at = order[rows.rows] if len(rows.rows) < len(chance) else slice(None)
                sums[s, 0] += chance
                chance[at] *= mean_chances(eta, np.repeat(sd, counts))[rows.slots]
                sums[s, 1] += chance
    with np.errstate(invalid="ignore"):
        columns = {
            stage.outcome: np.where(stage.used, (passing / reaching)[order], np.nan)
            for stage, (reaching, passing) in zip(stages, sums, strict=True)
        }
    return pd.DataFrame(columns, index=as_positions(log.frame.index, log.file_rows))


def _recognise(fitted: pd.Index, new: pd.Index) -> np.ndarray:
    """Each id's position among the fitted ones, or -1 for a new chooser."""
    ours, theirs = fitted.map(str), new.map(str)
    known = ours.get_indexer(theirs)
    absent = {_loosely(name): name for name in ours.difference(theirs)}
    for name in theirs[known < 0]:
        if (twin := absent.get(_loosely(name))) is not None:
            raise InputError(
                f"The chooser {name!r} is not in the fit, but {twin!r} is. If they are one, spell "
                "the ids alike: read the file with ChoiceLog.from_table, which keeps leading "
                "zeros. To predict for new choosers, give other ids, or leave out that column."
            )
    return known


def _loosely(name: str) -> str:
    """An id without what spreadsheets and readers change: case, leading zeros and a final .0."""
    return re.sub(r"(?<![0-9])0+(?=[0-9])", "", re.sub(r"[.,]0+$", "", name.casefold()))


def _intercepts(
    likelihood: Likelihood, theta: np.ndarray, s: int, k: int, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of each chooser's intercept, if they are in class `k`."""
    problem = likelihood.problem
    if not problem.n_sds:
        return np.zeros(len(known)), np.zeros(len(known))
    own = np.full(len(problem.choices.ids), k)
    mean, sd = own_intercepts(likelihood.tiles, theta, problem.classes, s, own)[:, known]
    return np.where(known >= 0, mean, 0), np.where(known >= 0, sd, problem.sds(theta)[s])


def _predict_frame(result: Result, frame: pd.DataFrame) -> pd.DataFrame:
    """Predictions with a frame's own index. With no column of choosers, it holds new ones."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    plain = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    chooser = result.data.chooser
    has_ids = chooser and name_key(chooser) in [name_key(str(name)) for name in plain.columns]
    log = ChoiceLog.from_table(plain, chooser=chooser if has_ids else None)
    return predict(result, log).reindex(plain.index).set_axis(frame.index)
