"""Each rule's approximate posterior, and how the verdict depends on the market's priors."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from ....data.couples import Couples
from ....models.couples.market import Market
from ...results import Fit
from .classifier import Networks
from .neighbours import Reference, fit_p, normal_scores
from .results import LEAST_FIT_P, RuleInMarket
from .simulations import Simulations

# The SD of a posterior, in prior SDs on the scale of normal scores, above which little was learnt.
UNINFORMED = 0.85
# A third of a prior that is less probable than this holds too few draws to compare rules in.
LEAST_SHARE = 0.03


def approximate_fit(
    couples: Couples,
    table: Simulations,
    rule: int,
    networks: Networks,
    observed: np.ndarray,
    named: Sequence[str],
) -> Fit:
    """One rule's fit. `named` labels the first of the `observed` summaries, which are checked."""
    draws, reference = table.draws[rule], reference_for(table, rule, networks)
    names, estimate = list(draws.parameters), networks.estimates(observed[None], rule)[0]
    summaries, observed = table.summaries[0, rule, :, : len(named)], observed[: len(named)]
    scores = reference.posterior_scores(estimate)
    posterior = dict(zip(names, reference.values(scores).T, strict=True))
    widths = zip(names, scores.std(axis=0), strict=True)
    notes = {name: "no narrower than its prior" for name, sd in widths if sd > UNINFORMED}
    details = {
        "fit_p": fit_p(summaries, table.pools, observed[None]).item(),
        "coverage": dict(zip(names, reference.coverage().tolist(), strict=True)),
        "simulations": len(table.pools),
        "pools": int(table.pools[-1]) + 1,
    }
    unidentified = {}
    if details["fit_p"] < LEAST_FIT_P:
        unidentified = dict.fromkeys(names, "the rule does not fit, so this has no estimate")
    if not names:
        posterior = {k: np.full(len(scores), draws.market.value(k)) for k in draws.market.parts}
        notes = dict.fromkeys(posterior, "fixed")
    replicated, labels = reference.predictive(estimate, summaries), {"summary": list(named)}
    groups = {
        "posterior": _chain(posterior),
        "prior": _chain(dict(zip(names, reference.parameters.T, strict=True)) or posterior),
        "posterior_predictive": _chain({"summaries": replicated}).assign_coords(labels),
        "observed_data": xr.Dataset({"summaries": ("summary", observed)}, labels),
    }
    return Fit(
        RuleInMarket(draws.rule, draws.market),
        couples,
        xr.DataTree.from_dict(groups),
        couples.dropped,
        couples.rows,
        table.run.seed,
        "approximate",
        unidentified,
        details,
        notes,
    )


def reference_for(table: Simulations, rule: int, networks: Networks) -> Reference:
    parameters = table.parameters(rule)
    estimates = networks.held_out_estimates[rule]
    return Reference(parameters, normal_scores(parameters), estimates, table.pools)


def sensitivity(market: Market, probabilities: np.ndarray, fits: Mapping[str, Fit]) -> pd.DataFrame:
    """The probabilities with one prior at a time cut to its lowest or highest third.

    By Bayes' rule, a rule's probability is multiplied by its posterior probability of that third.
    """
    rows = {}
    for name, prior in market.priors.items() if np.isfinite(probabilities).all() else ():
        thirds = np.quantile(prior.draw(100_000, np.random.default_rng(0)), [1 / 3, 2 / 3])
        for word, sign, edge in (("below", -1, thirds[0]), ("above", 1, thirds[1])):
            within = [
                (sign * fit.draws[name].to_numpy() > sign * edge).mean()
                if name in fit.model.market.priors
                else 1 / 3
                for fit in fits.values()
            ]
            joint = probabilities * within
            share = joint.sum()
            shown = joint / share if share >= LEAST_SHARE else joint * np.nan
            rows[f"{name} {word} {float(f'{edge:.2g}'):g}"] = [share, *shown]
    index, columns = pd.Index(rows, name="prior"), pd.Index(["share", *fits])
    return pd.DataFrame(list(rows.values()), index, columns, dtype=float)


def _chain(draws: Mapping[str, np.ndarray]) -> xr.Dataset:
    """Draws as ArviZ holds one chain."""
    dims = ("chain", "draw", "summary")
    dataset = xr.Dataset({name: (dims[: v.ndim + 1], v[None]) for name, v in draws.items()})
    return dataset.assign_coords(chain=[0], draw=np.arange(dataset.sizes["draw"]))
