"""The verbs that fit and score a model of any family."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd

from ..data.arguments import checked
from ..data.kinds import Data
from ..models.spec import Spec
from .families import Classified, Maximised, Predicting, Sampled, family_of
from .pointwise import log_mean_exp
from .results import Estimate, Fit
from .settings import Run, Sampling

if TYPE_CHECKING:
    import pymc

Model = Annotated[Spec, "a specification, such as Matching()"]


@checked
def sample(
    model: Model,
    data: Data,
    *,
    draws: int | None = None,
    tune: int | None = None,
    chains: int | None = None,
    target_accept: float | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Fit:
    """Draw from the posterior by NUTS.

    Args:
        model: A specification, such as `Matching()`.
        data: The data of that family, such as `MatedPairs`.
        draws: Draws kept per chain. This and the next three have defaults that suit the model.
        tune: Warm-up draws per chain.
        chains: The number of chains.
        target_accept: NUTS's target acceptance rate. Raise it if there are divergences.
        seed: One seed gives one answer, on any number of cores.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    run = Run.of(seed, cores, progress)
    sampling = Sampling(run.seed, run.cores, progress, draws, tune, chains, target_accept)
    return family_of(model, Sampled, "sample").sample(model, data, sampling)


@checked
def sample_prior(
    model: Model,
    data: Data,
    *,
    draws: int = 1000,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> Fit:
    """Draw from the prior and the prior predictive distribution, for `check` and `plot`.

    The data give the design, and the scale of the default priors. Options are as in `sample`.
    """
    run = Run.of(seed, cores, progress)
    sampling = Sampling(run.seed, run.cores, progress, draws=draws, chains=1)
    return family_of(model, Sampled, "sample_prior").sample_prior(model, data, sampling)


@checked
def mle(
    model: Model,
    data: Data,
    *,
    seed: int | None = 0,
    cores: int | None = None,
    progress: bool = True,
) -> Estimate:
    """Find the maximum of the likelihood. Priors play no part; fixed parameters stay fixed.

    The seed matters only where the search has random starts. Options are as in `sample`.
    """
    return family_of(model, Maximised, "mle").maximize(model, data, Run.of(seed, cores, progress))


@checked
def build(model: Model, data: Data) -> "pymc.Model":
    """The PyMC model, to extend or to sample in any other way."""
    return family_of(model, Sampled, "build").build(model, data)


@checked
def score(
    result: Fit | Estimate, data: Data, *, cores: int | None = None, progress: bool = True
) -> pd.Series:
    """The log predictive density of each pair, single, chooser or couple in new data."""
    run = Run.of(0, cores)
    pointwise = family_of(result, Predicting, "score").log_likelihood(result, data)
    blocks = pointwise.blocks(result.n_draws, "Scoring", progress)
    with run.limited():
        values = np.concatenate([np.empty(0), *map(log_mean_exp, blocks)])
    scores = pd.Series(values, index=pointwise.units, name="score")
    scores.attrs["rows"] = pointwise.rows
    return scores


@checked
def membership(result: Fit | Estimate) -> pd.DataFrame:
    """The probability of each latent class, for each chooser or pair, indexed by the user's ids."""
    return family_of(result, Classified, "membership").membership(result)
