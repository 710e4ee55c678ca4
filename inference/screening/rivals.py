"""Rival screening models, fitted side by side."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError
from ...data.screening import ChoiceLog
from ...data.table import Table
from ...models.screening import Screening
from ..holdout import check_unseen
from ..parallel import run_tasks
from ..pointwise import differences
from ..progress import progress_bar
from ..results import Estimate
from ..settings import Run
from ..verbs import score
from .estimate import maximize
from .predictions import membership

DEGREES = {"linear": 1, "quadratic": 2, "cubic": 3}
# Below this many rows, starting workers takes longer than the fits.
PARALLEL_ROWS = 50_000
MOST_CLASSES_TRIED = 8


@checked
def compare_screenings(
    model: Screening,
    log: ChoiceLog,
    classes: Iterable[int] | int = range(1, 7),
    holdout: float | ChoiceLog | None = 0.2,
    *,
    seed: int | None = 0,
    cores: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Compare a model's splines with lines, quadratics and cubics, by number of classes.

    This is Table 1 of Bruch, Feinberg and Lee (2016). Every model is fitted by maximum likelihood.

    Args:
        model: A model with splines. Its own number of classes is ignored.
        log: The choices.
        classes: The numbers of classes to try.
        holdout: The share of choosers to hold out, or a log of other choosers, or None.
        seed: For the split and the searches.
        cores: The most cores to use; all by default.
        progress: False silences all output.

    Returns:
        A row per `form` and number of `classes`, best BIC first: `log_likelihood`, `n_parameters`
        (knots included), `bic`, `smallest_share` and `starts_agreeing`. With a holdout, also its
        log-likelihood `elpd`, the gap `elpd_diff` from the best, and that gap's error `diff_se`.
    """
    run, held = Run.of(seed, cores, progress), holdout
    if isinstance(holdout, ChoiceLog):
        check_unseen(model, log, holdout)
    elif holdout is not None:
        log, held = log.split(holdout, seed=run.seed)
    log, held = log.complete(model), held.complete(model) if isinstance(held, ChoiceLog) else None
    forms = {"linear": model}
    if any(formula.has_spline for formula in model.formulas):
        forms = {name: model.with_degree(n) for name, n in DEGREES.items()} | {"spline": model}
    counts = list(dict.fromkeys(classes if isinstance(classes, Iterable) else [classes]))
    if not counts:
        raise InputError("classes= must list at least one number of classes.")
    models = {(name, k): form.changed(classes=k) for name, form in forms.items() for k in counts}
    workers = replace(run, cores=run.cores if len(log) > PARALLEL_ROWS else 1)
    task = partial(_row, log, held, run.seed)
    rows, scores = zip(*run_tasks(task, list(models.values()), workers, "Fitting"), strict=True)
    table = pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(models, names=["form", "classes"]))
    if held is not None:
        table = table.assign(**differences(np.array(scores)))
    return table.sort_values("bic", kind="stable")


@checked
def single_stage_rivals(
    model: Screening, log: ChoiceLog, *, seed: int | None = 0, progress: bool = True
) -> dict[str, Estimate]:
    """The conventional analysis: each stage fitted alone, with cubics for splines.

    This is Figure 6 of Bruch, Feinberg and Lee (2016). A stage's classes have no link to another's.

    Returns:
        An estimate for each stage, by name, on the rows that reached it. Give one to `plot`.
    """
    run, rivals, cubic = Run.of(seed, 1, progress), {}, model.with_degree(3)
    for text, stage in zip(cubic.stages, model.decisions(log)[0], strict=True):
        rivals[stage.outcome] = maximize(cubic.changed(stages=[text]), log.take(stage.used), run)
        log = replace(log, trials=log.trials and Table(log.frame).find(stage.outcome))
    return rivals


def usual_rivals(
    model: Screening,
    log: ChoiceLog,
    run: Run,
    classes: int | None = None,
    chooser_intercepts: bool | None = None,
) -> dict[str, Estimate]:
    """The model with and without chooser intercepts, and with more classes while BIC improves.

    Given a number of `classes`, only that number is fitted. Last, the best that has any
    `chooser_intercepts` given is fitted with straight lines for its splines.
    """
    first = model.decisions(log)[0][0]
    sizes = np.bincount(log.choosers()[0][first.used], first.trials[first.used], minlength=1)
    is_repeated = sizes.max() > 1 and (sizes > 0).sum() > 1 and log.chooser is not None
    most = min(MOST_CLASSES_TRIED, (sizes > 0).sum()) if is_repeated else 1
    estimates: dict[str, Estimate] = {}

    def fit(rival: Screening, suffix: str = "") -> Estimate:
        name = name_of(rival) + suffix
        if name not in estimates:
            estimates[name] = fit_rival(maximize, rival, model, log, replace(run, progress=False))
        return estimates[name]

    with progress_bar("Fitting rival models (the first run also compiles)", show=run.progress):
        for intercepts in (False, True) if is_repeated or chooser_intercepts else (False,):
            best = np.inf
            for k in range(1, most + 1) if classes is None else [classes]:
                bic = fit(model.changed(classes=k, chooser_intercepts=intercepts)).bic
                if bic > best:
                    break
                best = bic
        leader = best_rival(estimates, model, chooser_intercepts)
        if any(formula.has_spline for formula in model.formulas):
            fit(leader.with_degree(1, log.frame), ", straight lines")
    return estimates


def best_rival(
    estimates: dict[str, Estimate], model: Screening, chooser_intercepts: bool | None
) -> Screening:
    """The best by BIC of those with a model's formulas, and any `chooser_intercepts` given."""
    allowed = [
        estimate
        for estimate in estimates.values()
        if estimate.model.stages == model.stages
        and chooser_intercepts in (None, estimate.model.chooser_intercepts)
    ]
    return min(allowed, key=lambda estimate: estimate.bic).model


def fit_rival(
    fit: Callable[..., Any], rival: Screening, model: Screening, log: ChoiceLog, run: Run
) -> Any:
    """Fit a rival to the rows of a model. Without class predictors, it could use more."""
    if rival.class_predictors == model.class_predictors:
        return fit(rival, log, run)
    return replace(fit(rival, log.complete(model), run), dropped=model.decisions(log)[1])


def name_of(model: Screening) -> str:
    """A short name, such as "2 classes, chooser intercepts"."""
    classes = "1 class" if model.classes == 1 else f"{model.classes} classes"
    return classes + ", chooser intercepts" * model.chooser_intercepts


def _row(
    log: ChoiceLog, held: ChoiceLog | None, seed: int, model: Screening
) -> tuple[dict[str, float], np.ndarray | None]:
    estimate = maximize(model, log, Run(seed))
    row = {name: getattr(estimate, name) for name in ("log_likelihood", "n_parameters", "bic")}
    row["smallest_share"] = membership(estimate).to_numpy().mean(axis=0).min()
    row["starts_agreeing"] = estimate.details["starts_agreeing"]
    return row, None if held is None else score(estimate, held, progress=False).to_numpy()
