"""Draws from the posterior and the prior of the relationship-quality model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.couples import Couples
from ...data.digest import digest
from ...data.errors import InputError
from ...data.table import dropped_rows
from ...models.quality import SDS, Prepared, RelationshipQuality, graphs
from ...models.quality.names import nested_names
from ..engine import Density, Posed, prior_draws
from ..results import Fit
from ..sampler import sample_density
from ..settings import Run, Sampling
from ..trees import as_tree
from .columns import derive, prepared_of, prepared_with
from .prediction import replicate

if TYPE_CHECKING:
    import pymc

SINGLE = "single, so in no relationship"
ONE_PARTNER = "no couple has both partners' values, so the two SDs cannot be told apart"
IN_SDS = "in SDs of the outcome"
# `build` takes no seed, and a stochastic rule needs one.
BUILD_SEED = 0
MOST_PRIOR_VALUES = 20_000_000


def build(model: RelationshipQuality, couples: Couples) -> "pymc.Model":
    return graphs.build(prepared_with(model, couples, derive(model, couples, Run(BUILD_SEED))))


def rebuild(fit: Fit) -> "pymc.Model":
    """The graph of a fit, with the couples that its own seed restored."""
    return graphs.build(prepared_of(fit))


def sample(model: RelationshipQuality, couples: Couples, sampling: Sampling) -> Fit:
    return sample_with(model, couples, derive(model, couples, sampling), sampling)


def sample_with(
    model: RelationshipQuality, couples: Couples, derived: Any, sampling: Sampling
) -> Fit:
    """The posterior, given the derived columns."""
    prepared, sampling = prepared_with(model, couples, derived), sampling.with_defaults()
    posed, to_written = _posed(prepared, sampling)
    draws, statistics = sample_density(Density(posed, progress=sampling.progress), sampling)
    posterior = _with_coefficients(prepared, posed.structure, to_written, draws)
    tree = as_tree({}, {}, posterior=posterior, sample_stats=statistics)
    return _fit(prepared, couples, derived, tree, sampling.seed, "posterior")


def sample_prior(model: RelationshipQuality, couples: Couples, sampling: Sampling) -> Fit:
    derived = derive(model, couples, sampling)
    prepared, rng = prepared_with(model, couples, derived), sampling.rng(5)
    posed, to_written = _posed(prepared, sampling)
    draws = {name: x[None] for name, x in prior_draws(posed, sampling.draws, rng).items()}
    draws = _with_coefficients(prepared, posed.structure, to_written, draws)
    values = np.vstack([draws[name] for name in (*prepared.names, *SDS)]).T
    outcomes = replicate(prepared.rows, values[: MOST_PRIOR_VALUES // len(prepared.frame)], rng)
    outcome, person = prepared.own("outcome"), prepared.own("person")
    tree = as_tree(
        {outcome: [person]}, {}, prior=draws, prior_predictive={outcome: outcomes.T[None]}
    )
    return _fit(prepared, couples, derived, tree, sampling.seed, "prior")


def adopt(model: RelationshipQuality, couples: Couples, tree: xr.DataTree) -> Fit:
    """The fit that holds what `pm.sample` drew from a model that `build` gave."""
    derived = derive(model, couples, Run(BUILD_SEED))
    prepared = prepared_with(model, couples, derived)
    graph, draws = graphs.build(prepared), tree["posterior"].to_dataset()
    ours = [*prepared.names, *SDS, *(variable.name for variable in graph.free_RVs)]
    tree = tree.copy()
    tree["posterior"] = draws[list(dict.fromkeys(ours))]
    return _fit(prepared, couples, derived, tree, BUILD_SEED, "posterior")


def quantities(fit: Fit) -> xr.Dataset:
    """The coefficients, the two SDs, any nested priors, and the correlation of partners."""
    draws = fit.draws.drop_vars(fit.details.get("working", ()))
    shared, own = (draws[name] ** 2 for name in SDS)
    return draws.assign(partner_correlation=shared / (shared + own))


def _posed(prepared: Prepared, sampling: Sampling) -> tuple[Posed, np.ndarray]:
    """The graph with its data, and the matrix from its values to the coefficients."""
    sampling.check_size(2 * (len(prepared.names) + len(SDS)))  # As stated, and as written.
    _check_positive(prepared)
    structure, data, to_written = graphs.pose(prepared)
    free = {structure.centred: np.full(len(data["mu"]), np.nan)} if structure.centred else {}
    return Posed(graphs.on_sums_of_squares, structure, data, free), to_written


def _with_coefficients(
    prepared: Prepared, structure: Any, to_written: np.ndarray, draws: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """The draws of each coefficient, of the two SDs, and then of the graph's other variables."""
    names = [*filter(None, [structure.centred]), *(name for name, _ in structure.others)]
    values = np.dstack([draws[name] for name in names]) @ to_written.T
    written = dict(zip(prepared.names, np.moveaxis(values, -1, 0), strict=True))
    return written | {name: draws[name] for name in SDS} | dict(draws)


def _check_positive(prepared: Prepared) -> None:
    for name in set(SDS) & set(prepared.model.priors):
        prior = prepared.priors[name]
        if prior.name != "HalfNormal" and prior.draw(1000, np.random.default_rng(0)).min() < 0:
            raise InputError(f"{name} cannot be negative, as {prior!r} can. Use HalfNormal.")


def _fit(
    prepared: Prepared, couples: Couples, derived: Any, tree: xr.DataTree, seed: int, kind: str
) -> Fit:
    rows = prepared.rows
    tables = [side.frame(couples.questionnaire) for side in (couples.women, couples.men)]
    singles = np.concatenate([table.index[couples.n_couples :] for table in tables])
    dropped = pd.concat([couples.dropped, dropped_rows(singles, SINGLE), prepared.dropped])
    confounded = () if len(rows.pairs) or kind == "prior" else (*SDS, "partner_correlation")
    observed = {prepared.own("outcome"): (prepared.own("person"), rows.outcome)}
    tree["observed_data"] = xr.Dataset(observed)
    # The summary leaves out the variables in which the graph states its priors.
    shown = [*prepared.names, *SDS]
    variables = [prepared.own("mean_outcome"), *shown[1:]]
    for name, prior in zip(variables, prepared.priors.values(), strict=True):
        shown += nested_names(name, prior)
    working = [name for name in tree[kind].data_vars if name not in shown]
    return Fit(
        prepared.model,
        couples,
        tree,
        dropped.sort_values("row", kind="stable", ignore_index=True),
        rows=digest(couples.rows, rows.people, rows.outcome),
        seed=seed,
        kind=kind,
        unidentified=dict.fromkeys(confounded, ONE_PARTNER),
        details={"derived": derived, "working": working},
        notes=dict.fromkeys([*prepared.names, *SDS], IN_SDS) if prepared.model.standardize else {},
    )
