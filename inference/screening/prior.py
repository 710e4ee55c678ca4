"""Sampling the prior."""

import numpy as np
import xarray as xr

from ...data.screening import ChoiceLog
from ...models.screening import Screening
from ...models.screening.replicates import replicate
from ..progress import progress_bar
from ..results import Fit
from ..settings import Sampling
from ..trees import as_dataset, as_variables
from .admission import admit
from .values import as_draws, some_choosers

# Pass rates are simulated on random choosers with about this many rows between them.
SIMULATED_ROWS = 50_000


def sample_prior(model: Screening, data: ChoiceLog, sampling: Sampling) -> Fit:
    """Draws of the graph's variables from their priors, with the pass rates that each gives."""
    from ...models.screening.graph import draw_prior, prior_graph, theta_from

    problem, rng = admit(model, data), sampling.rng()
    sampling.check_size(2 * problem.size)  # As free variables, and as the summary shows them.
    graph = prior_graph(problem)
    values = draw_prior(graph, sampling.draws, rng)
    theta = theta_from(problem, values, np, (sampling.draws,))
    draws = as_draws(problem, theta[None])
    draws = draws.assign(as_variables(graph, {name: own[None] for name, own in values.items()}))
    rates = np.empty((1, len(theta), len(model.stages)))
    sample = some_choosers(problem, data, SIMULATED_ROWS, rng)[0]
    with progress_bar("Simulating", len(theta), sampling.progress) as advance:
        for draw, one in enumerate(theta):
            stages = zip(replicate(sample, one, rng)[2], sample.choices.stages, strict=True)
            rates[0, draw] = [
                passes.sum() / max(rows.trials.sum(), 1e-9) for passes, rows in stages
            ]
            advance()
    predictive = as_dataset(
        {"pass_rate": rates}, {"pass_rate": ["stage"]}, {"stage": model.outcomes}
    )
    tree = xr.DataTree.from_dict({"prior": draws, "prior_predictive": predictive})
    choices = problem.choices
    return Fit(model, data, tree, choices.dropped, choices.rows, sampling.seed, "prior")
