"""Draws from the posterior and the prior of the relationship-quality model."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.couples import Couples
from ...data.digest import digest
from ...data.errors import InputError
from ...data.table import dropped_rows
from ...models.quality import SDS, Prepared, RelationshipQuality, graphs
from ..nuts import COMPILING, as_tree, compile_model, run_chains
from ..progress import progress_bar
from ..results import Fit
from ..settings import Run, Sampling
from .columns import derive, prepared_with
from .prediction import replicate

if TYPE_CHECKING:
    import pymc

SINGLE = "single, so in no relationship"
ONE_PARTNER = "no couple has both partners' values, so the two SDs cannot be told apart"
IN_SDS = "in SDs of the outcome"
MOST_PRIOR_VALUES = 20_000_000


def build(model: RelationshipQuality, couples: Couples) -> "pymc.Model":
    return graphs.build(prepared_with(model, couples, derive(model, couples, Run(seed=0))))


def sample(model: RelationshipQuality, couples: Couples, sampling: Sampling) -> Fit:
    return sample_with(model, couples, derive(model, couples, sampling), sampling)


def sample_with(
    model: RelationshipQuality, couples: Couples, derived: Any, sampling: Sampling
) -> Fit:
    """The posterior, given the derived columns."""
    prepared = prepared_with(model, couples, derived)
    _check_positive(prepared)
    structure, data, mapping = graphs.reduce(prepared)
    with progress_bar(COMPILING, show=sampling.progress):
        compiled = _compiled(structure)
    draws, statistics = run_chains(compiled.with_data(**data), sampling.with_defaults())
    others = [draws[f"other_{k}"] for k in range(len(structure.others))]
    points = np.dstack([draws["white"], *others, np.ones(draws["white"].shape[:2])])
    posterior = _named(prepared, points @ mapping.T) | {name: draws[name] for name in SDS}
    tree = as_tree({}, {}, posterior=posterior, sample_stats=statistics)
    return _fit(prepared, couples, derived, tree, sampling.seed, "posterior")


def sample_prior(model: RelationshipQuality, couples: Couples, sampling: Sampling) -> Fit:
    derived = derive(model, couples, sampling)
    prepared, rng = prepared_with(model, couples, derived), sampling.rng(5)
    draws = {name: prior.draw((1, sampling.draws), rng) for name, prior in prepared.priors.items()}
    _check_positive(prepared)
    draws |= _named(prepared, np.dstack([draws[name] for name in prepared.names]))
    values = np.vstack(list(draws.values())).T[: MOST_PRIOR_VALUES // len(prepared.frame)]
    outcomes = {"outcome": replicate(prepared.rows, values, rng).T[None]}
    tree = as_tree({"outcome": ["person"]}, {}, prior=draws, prior_predictive=outcomes)
    return _fit(prepared, couples, derived, tree, sampling.seed, "prior")


def quantities(fit: Fit) -> xr.Dataset:
    """The coefficients, the two SDs, and the correlation of partners that they imply."""
    draws = fit.draws
    shared, own = (draws[name] ** 2 for name in SDS)
    return draws.assign(partner_correlation=shared / (shared + own))


@lru_cache(maxsize=16)
def _compiled(structure: graphs.Structure) -> Any:
    return compile_model(graphs.build_reduced(structure))


def _check_positive(prepared: Prepared) -> None:
    for name in set(SDS) & set(prepared.model.priors):
        prior = prepared.priors[name]
        if prior.name != "HalfNormal" and prior.draw(1000, np.random.default_rng(0)).min() < 0:
            raise InputError(f"{name} cannot be negative, as {prior!r} can. Use HalfNormal.")


def _named(prepared: Prepared, centred: np.ndarray) -> dict[str, np.ndarray]:
    """Each coefficient's draws, with the intercept moved from the predictors' means to zero."""
    named = dict(zip(prepared.names, np.moveaxis(centred, -1, 0), strict=True))
    return named | {"intercept": centred[..., 0] - centred @ prepared.centres}


def _fit(
    prepared: Prepared, couples: Couples, derived: Any, tree: xr.DataTree, seed: int, kind: str
) -> Fit:
    rows = prepared.rows
    tables = [side.frame(couples.questionnaire) for side in (couples.women, couples.men)]
    singles = np.concatenate([table.index[couples.n_couples :] for table in tables])
    dropped = pd.concat([couples.dropped, dropped_rows(singles, SINGLE), prepared.dropped])
    confounded = () if len(rows.pairs) or kind == "prior" else (*SDS, "partner_correlation")
    tree["observed_data"] = xr.Dataset({"outcome": ("person", rows.outcome)})
    return Fit(
        prepared.model,
        couples,
        tree,
        dropped.sort_values("row", kind="stable", ignore_index=True),
        rows=digest(couples.rows, rows.people, rows.outcome),
        seed=seed,
        kind=kind,
        unidentified=dict.fromkeys(confounded, ONE_PARTNER),
        details={"derived": derived},
        notes=dict.fromkeys([*prepared.names, *SDS], IN_SDS) if prepared.model.standardize else {},
    )
