"""Tables that rank models fitted to the same rows."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..data.arguments import checked
from ..data.errors import InputError, listed
from ..inference.holdout import check_unseen
from ..inference.leave_one_out import leave_one_out
from ..inference.pointwise import differences
from ..inference.results import Estimate, Fit
from ..inference.settings import Run
from ..inference.verbs import Data, membership, score

# BIC separates two models at this gap.
CLEAR_BIC = 6.0
# A gap in elpd counts if it passes both this and twice its standard error.
LEAST_GAP = 2.0

# Each fit's terms by seed, since one analysis ranks it several times.
_LEFT_OUT: WeakKeyDictionary[Fit, dict[int, Any]] = WeakKeyDictionary()


@checked
def compare(
    results: Mapping[Any, Fit | Estimate],
    holdout: Data | None = None,
    *,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Rank models by how well they predict, best first.

    Args:
        results: Fits, or estimates, by name. All must be of the same rows.
        holdout: Data that none was fitted to. If given, the ranking is by the score on them.
        seed: For any refits that cross-validation needs; by default, each fit's own.
        cores: The most cores to use; all by default.
        progress: False silences all output.

    Returns:
        For fits: `elpd` (by leave-one-out, or on `holdout`), `elpd_diff` from the best with its
        standard error `diff_se`, the stacking `weight`, and whether the estimate is `reliable`.
        For estimates: `log_likelihood`, `n_parameters`, `aic` and `bic`, ranked by BIC; with
        `holdout`, also `elpd`, `elpd_diff` and `diff_se`. With latent classes, also
        `smallest_share`, `entropy` (1 when classes are distinct) and `starts_agreeing`.
    """
    _check_comparable(results)
    Run.of(seed, cores)  # Checked even where no fit needs them.
    table = pd.DataFrame(index=pd.Index(list(results), tupleize_cols=False, name="model"))
    fits = [result for result in results.values() if isinstance(result, Fit)]
    if not fits:
        for name in ("log_likelihood", "n_parameters", "aic", "bic"):
            table[name] = [getattr(result, name) for result in results.values()]
    if holdout is not None:
        for result in results.values():
            check_unseen(result.model, result.data, holdout)
        scores = [
            score(result, holdout, cores=cores, progress=progress) for result in results.values()
        ]
        table = table.assign(**differences(_aligned(scores)))
        if fits:
            table = table.assign(weight=_stacking(_aligned(scores)), reliable=True)
    elif fits:
        runs = [Run.of(fit.seed if seed is None else seed, cores, progress) for fit in fits]
        elpds, reliable = zip(*map(_left_out, fits, runs), strict=True)
        pointwise = np.array(elpds)
        table = table.assign(**differences(pointwise))
        table = table.assign(weight=_stacking(pointwise), reliable=list(reliable))
    if any(getattr(result.model, "classes", 1) > 1 for result in results.values()):
        table = table.join(pd.DataFrame(map(_classes, results.values()), index=table.index))
    if "elpd" in table:
        return table.sort_values("elpd", ascending=False, kind="stable")
    return table.sort_values("bic", kind="stable")


def _left_out(fit: Fit, run: Run) -> Any:
    known = _LEFT_OUT.setdefault(fit, {})
    if run.seed not in known:
        known[run.seed] = leave_one_out(fit, run)
    return known[run.seed]


def _check_comparable(results: Mapping[str, Any]) -> None:
    if not results:
        raise InputError('results is empty. Give a dict such as {"matching": fit, ...}.')
    if {type(result) for result in results.values()} not in ({Fit}, {Estimate}):
        raise InputError("compare takes results of sample, or results of mle, but not a mix.")
    for name, result in results.items():
        if getattr(result, "kind", "posterior") != "posterior":
            raise InputError(f"{name!r} is not from sample, so it cannot be compared in this way.")
    first, *others = results
    key = results[first].family, results[first].rows
    different = [name for name in others if (results[name].family, results[name].rows) != key]
    if different:
        raise InputError(
            f"{listed(map(repr, different))} and {first!r} were fitted to different rows, so "
            "their scores cannot be compared. Fit them all to the rows that every model can use "
            "(for a choice log, log.complete(*models)), and read with the same group=. "
            "`.dropped` shows what each left out."
        )


def _aligned(scores: list[pd.Series]) -> np.ndarray:
    rows = {score.attrs.get("rows") for score in scores}
    if len(rows) > 1 or not all(score.index.equals(scores[0].index) for score in scores):
        raise InputError(
            "The models can use different rows of the holdout. Keep those that all can use "
            "(for a choice log, holdout.complete(*models))."
        )
    return np.array(scores)


def _stacking(pointwise: np.ndarray) -> np.ndarray:
    """The weights of the mixture of the models that predicts best."""
    from scipy.optimize import minimize

    densities = np.exp(pointwise - pointwise.max(axis=0))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        # With the sum as a penalty, the optimum sums to 1 with no constraint.
        mixture = weights @ densities + 1e-300
        return weights.sum() - np.log(mixture).mean(), 1 - (densities / mixture).mean(axis=1)

    count = len(pointwise)
    options = {"ftol": 1e-15, "gtol": 1e-10}
    start, bounds = np.full(count, 1 / count), [(1e-12, 1)] * count
    weights = minimize(loss, start, jac=True, bounds=bounds, options=options).x
    return np.round(weights / weights.sum(), 10)


def _classes(result: Any) -> dict[str, float]:
    columns = {"smallest_share": 1.0, "entropy": np.nan}
    if getattr(result.model, "classes", 1) > 1 and getattr(result, "is_changed", False):
        columns["smallest_share"] = np.nan  # Only the user's graph knows who is in which class.
    elif getattr(result.model, "classes", 1) > 1:
        from scipy.special import entr

        shares = membership(result).to_numpy(dtype=float)
        columns["smallest_share"] = shares.mean(axis=0).min()
        columns["entropy"] = 1 - entr(shares).sum(axis=1).mean() / np.log(shares.shape[1])
    return columns | {"starts_agreeing": result.details.get("starts_agreeing", np.nan)}
