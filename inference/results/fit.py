"""What `sample` and `sample_prior` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.arguments import check_type, checked
from ...data.errors import check_limit
from ...data.kinds import Data
from ...models.spec import Spec
from ..families import Described, Predicting, Screens, family_of
from ..summaries import annotate, summarize
from ..text import left_out
from .base import Result, check_level, installed

MOST_POINTWISE_VALUES = 250_000_000
KINDS = {"posterior": "Posterior", "prior": "Prior", "approximate": "Approximate posterior"}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """Draws from a posterior or a prior.

    Attributes:
        model: The specification.
        data: The data that it was given.
        idata: ArviZ's tree of draws.
        dropped: The rows that were left out, and why.
        rows: A digest of the rows used. Results that share it can be compared.
        seed: The seed, which repeats the fit.
        kind: "posterior", "prior", or "approximate" for a posterior found by simulation.
        unidentified: The parameters that the data cannot identify, each with the reason.
        details: What else the model's family records.
        notes: Remarks on parameters, shown beside them in the summary.
        added: For a fit from `from_pymc`, the variables that the user added.
    """

    model: Any
    data: Any
    idata: xr.DataTree
    dropped: pd.DataFrame
    rows: str
    seed: int
    kind: str = "posterior"
    unidentified: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)
    added: tuple[str, ...] | None = None

    @staticmethod
    def from_pymc(pymc_model: Any, idata: Any, *, like: tuple[Any, Any]) -> "Fit":
        """The fit of a model from `build` that you have changed and sampled.

        It keeps its pointwise terms and predictive draws, so that `summary`, `check`, `compare`,
        `report` and `save` need no graph.

        Args:
            pymc_model: The changed model.
            idata: What `pm.sample` returned for it.
            like: The model and the data that `build` was given.
        """
        import pymc

        from ..graphs import from_pymc

        check_type("pymc_model", pymc_model, pymc.Model)
        check_type("like", like, Annotated[tuple[Spec, Any], "(model, data), as given to build"])
        return from_pymc(pymc_model, idata, *like)

    @property
    def family(self) -> str:
        return self.model.family

    @property
    def is_changed(self) -> bool:
        """Whether it is of a graph that the user changed, and so not of `model` itself."""
        return self.added is not None

    @property
    def has_known_priors(self) -> bool:
        """Whether today's defaults are its own. Another version's may have differed."""
        return not self.is_changed and self.versions["matechoice"] == installed()["matechoice"]

    @property
    def draws(self) -> xr.Dataset:
        """The draws of the parameters: the tree's `posterior` group, or its `prior`."""
        return self.idata["prior" if self.kind == "prior" else "posterior"].to_dataset()

    @property
    def n_draws(self) -> int:
        """The number of draws over all chains."""
        sizes = self.draws.sizes
        return sizes["chain"] * sizes["draw"]

    @property
    def title(self) -> str:
        model = f"{self.model!r}{', as changed in PyMC' * self.is_changed}"
        return f"{KINDS[self.kind]} of {model}{left_out(self.dropped)}"

    @checked
    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter's `mean`, `sd`, central interval, `ess_bulk` and `r_hat`.

        What the data cannot identify is NaN, with the reason in a `note` column.
        """
        check_level(level)
        table = summarize(
            family_of(self, Described, "summary").quantities(self), level, self.kind == "posterior"
        )
        return annotate(table, self.unidentified, self.notes)

    @checked
    def predict(self, data: Data | pd.DataFrame | None = None) -> pd.DataFrame:
        """Predictions for new data, or for the data that were fitted."""
        return family_of(self, Predicting, "predict").predict(
            self, self.data if data is None else data
        )

    @checked
    def screen(self, columns: Mapping[str, str] | None = None) -> Any:
        """A fitted `Screening` model as the `screen=` of a pairing rule.

        Args:
            columns: For each variable of the formulas, "judge.<column>" or "target.<column>":
                whose value it is, and where the couples' table holds it.
        """
        return family_of(self, Screens, "screen").screen(self, columns)

    def with_predictive(self) -> "Fit":
        """A copy whose tree has ArviZ's `posterior_predictive` and `observed_data` groups."""
        from ..graphs import with_predictive

        return with_predictive(self)

    def with_log_likelihood(self) -> "Fit":
        """A copy whose tree has the `log_likelihood` group that ArviZ's `loo` needs."""
        pointwise = family_of(self, Predicting, "with_log_likelihood").log_likelihood(
            self, self.data
        )
        size = self.n_draws * len(pointwise.units)
        check_limit("pointwise values (`compare` needs none)", size, MOST_POINTWISE_VALUES)
        values = np.hstack(list(pointwise.blocks(self.n_draws, "Scoring", progress=False)))
        coords: dict[str, Any] = {name: self.draws[name] for name in ("chain", "draw")}
        units = pointwise.units.to_flat_index()
        coords["unit"] = (
            units if units.dtype.kind in "iu" else np.array(list(map(str, units)), object)
        )
        shape = [len(labels) for labels in coords.values()]
        idata = self.idata.copy()
        idata["log_likelihood"] = xr.Dataset(
            {"observed": (list(coords), values.reshape(shape))}, coords
        )
        return replace(self, idata=idata)
