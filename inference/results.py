"""What fitting returns."""

import math
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.arguments import check_type, checked
from ..data.errors import InputError, check_choice, check_limit, check_share, suggest
from ..data.kinds import Data
from ..data.reading import Source
from ..models.priors import UNIT
from ..models.spec import Spec
from .families import hook, optional_hook
from .profiles import profile_interval, profile_table, wald_interval
from .progress import progress_bar
from .summaries import annotate, lookup, summarize

LIBRARIES = ("matechoice", "pymc", "pytensor", "nutpie", "arviz-stats", "numba", "numpy", "scipy")
MOST_POINTWISE_VALUES = 250_000_000
KINDS = {"posterior": "Posterior", "prior": "Prior", "approximate": "Approximate posterior"}


@cache
def _versions() -> dict[str, str]:
    return {"python": sys.version.split()[0]} | {name: version(name) for name in LIBRARIES}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What every result can do. A subclass also has `family`, `rows` and `seed`.

    Attributes:
        versions: The versions of Python and the libraries that made it.
        surveyed: What was found in the table's unused columns, which a saved result lacks.
    """

    versions: dict[str, str] = field(default_factory=lambda: dict(_versions()), kw_only=True)
    surveyed: Any = field(default=None, kw_only=True)

    def summary(self) -> pd.DataFrame:
        """The result as one table."""
        raise NotImplementedError

    @checked
    def save(self, path: str | os.PathLike[str], keep: str | Sequence[str] = ()) -> Path:
        """Write one netCDF file, which `load` reads. It holds the data that the result uses.

        Args:
            path: The file.
            keep: Other columns of the table to keep, as for `class_profiles`.
        """
        from .storage import save

        return save(self, path, keep)

    @property
    def title(self) -> str:
        """The line that is printed above the summary."""
        return type(self).__name__

    def __repr__(self) -> str:
        return f"{self.title}\n{as_text(self.summary())}"

    def _repr_html_(self) -> str:
        from html import escape

        table = self.summary().to_html(float_format=number, max_rows=60)
        return f"<p>{escape(self.title)}</p>{table}"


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

        from .graphs import from_pymc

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
        return f"{KINDS[self.kind]} of {model}{_left_out(self.dropped)}"

    @checked
    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each parameter's `mean`, `sd`, central interval, `ess_bulk` and `r_hat`.

        What the data cannot identify is NaN, with the reason in a `note` column.
        """
        check_level(level)
        table = summarize(hook(self, "quantities")(self), level, self.kind == "posterior")
        return annotate(table, self.unidentified, self.notes)

    @checked
    def predict(self, data: Data | Source | None = None) -> pd.DataFrame:
        """Predictions for new data, or for the data that were fitted."""
        return hook(self, "predict")(self, self.data if data is None else data)

    @checked
    def screen(self, columns: Mapping[str, str] | None = None) -> Any:
        """A fitted `Screening` model as the `screen=` of a pairing rule.

        Args:
            columns: For each variable of the formulas, "judge.<column>" or "target.<column>":
                whose value it is, and where the couples' table holds it.
        """
        return hook(self, "screen")(self, columns)

    def with_predictive(self) -> "Fit":
        """A copy whose tree has ArviZ's `posterior_predictive` and `observed_data` groups."""
        from .graphs import with_predictive

        return with_predictive(self)

    def with_log_likelihood(self) -> "Fit":
        """A copy whose tree has the `log_likelihood` group that ArviZ's `loo` needs."""
        pointwise = hook(self, "log_likelihood")(self, self.data)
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


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    """A maximum of the likelihood.

    Attributes:
        model: The specification.
        data: The data that it was given.
        estimates: The estimate of each parameter.
        se: Their standard errors, from the observed information.
        log_likelihood: The maximum, with all constants.
        n_parameters: The number of free parameters.
        n_observations: The sample size in BIC.
        dropped: The rows that were left out, and why.
        rows: A digest of the rows used. Results that share it can be compared.
        seed: The seed of the search.
        profiled: The parameters whose default interval is the profile's, not Wald's.
        unidentified: The parameters that the data cannot identify, each with the reason.
        details: What else the model's family records.
        notes: Remarks on parameters, shown beside them in the summary.
        no_interval: The parameters for which no interval would hold. Their notes say why.
    """

    model: Any
    data: Any
    estimates: pd.Series
    se: pd.Series
    log_likelihood: float
    n_parameters: int
    n_observations: float
    dropped: pd.DataFrame
    rows: str
    seed: int
    profiled: tuple[str, ...] = ()
    unidentified: Mapping[str, str] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)
    no_interval: tuple[str, ...] = ()

    @property
    def family(self) -> str:
        return self.model.family

    @property
    def n_draws(self) -> int:
        """One: an estimate predicts as a single draw would."""
        return 1

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_observations) - 2 * self.log_likelihood

    @property
    def title(self) -> str:
        maximum = f"log-likelihood {self.log_likelihood:.4f}, {self.n_parameters} parameters"
        return f"Maximum likelihood of {self.model!r}: {maximum}{_left_out(self.dropped)}"

    @checked
    def summary(
        self, level: float = 0.95, interval: str | None = None, *, progress: bool = True
    ) -> pd.DataFrame:
        """Each parameter's `estimate`, `se` and confidence interval.

        What the data cannot identify is NaN, with the reason in a `note` column.

        Args:
            level: The interval's confidence level.
            interval: "profile" or "wald" for all parameters. By default the parameters in
                `profiled` get profile intervals, and the rest Wald's.
            progress: False silences the bar that many profiles get.
        """
        check_level(level)
        bounds = []
        with progress_bar("Finding intervals", len(self.estimates), progress) as advance:
            for name in self.estimates.index:
                bounds.append(self.interval(str(name), level, interval))
                advance()
        table = pd.DataFrame(
            np.column_stack([self.estimates, self.se, np.reshape(bounds, (-1, 2))]),
            index=self.estimates.index.rename("parameter"),
            columns=pd.Index(["estimate", "se", "lower", "upper"]),
        )
        return annotate(table, self.unidentified, self.notes)

    @checked
    def interval(
        self, name: str, level: float = 0.95, interval: str | None = None
    ) -> tuple[float, float]:
        """The confidence interval of one parameter, as in `summary`."""
        check_level(level)
        check_choice("interval", interval, [None, "profile", "wald"])
        estimate, se = self._point(name)
        if (
            not math.isfinite(estimate)
            or lookup(self.unidentified, name)
            or name in self.no_interval
        ):
            return math.nan, math.nan
        if interval == "profile" or (interval is None and name in self.profiled):
            known, key = self._profile_intervals, (name, level)
            if key not in known and (profiler := hook(self, "profiler")(self, name)) is not None:
                known[key] = profile_interval(profiler, estimate, se, self.log_likelihood, level)
            if key in known:
                return known[key]
        support = optional_hook(self, "support")
        return wald_interval(estimate, se, level, bool(support) and support(self, name) == UNIT)

    @checked
    def profile(self, name: str) -> pd.DataFrame:
        """A parameter's profile: the greatest `log_likelihood` at each `value`."""
        estimate, se = self._point(name)
        if reason := lookup(self.unidentified, name):
            raise InputError(f"{name} has no profile: {reason}")
        profiler = hook(self, "profiler", verb="profile")(self, name)
        if profiler is None or not math.isfinite(estimate):
            raise InputError(f"{name} has no profile: it is fixed, derived or has no maximum.")
        return profile_table(profiler, estimate, se, self.log_likelihood)

    @checked
    def predict(self, data: Data | Source | None = None) -> pd.DataFrame:
        """Predictions for new data, or for the data that were fitted."""
        return hook(self, "predict")(self, self.data if data is None else data)

    @cached_property
    def _profile_intervals(self) -> dict[tuple[str, float], tuple[float, float]]:
        """Those found so far. A report asks for each several times."""
        return {}

    def _point(self, name: str) -> tuple[float, float]:
        if name not in self.estimates.index:
            names = self.estimates.index
            raise InputError(f"There is no parameter {name!r}. {suggest(name, names)}")
        return float(self.estimates.at[name]), float(self.se.at[name])


def number(value: float) -> str:
    """A number for reading: four significant digits, or one decimal place if that shows more."""
    if 1000 <= abs(value) < 1e9:
        return f"{value:.1f}".removesuffix(".0")
    return f"{value + 0:.4g}"


def as_text(table: pd.DataFrame) -> str:
    """A table for a terminal. Long remarks go below it, so that its lines do not wrap."""
    remarks = [name for name in ("note", "advice") if name in table.columns]
    lines = [table.drop(columns=remarks).to_string(float_format=number, max_rows=80)]
    for name in remarks:
        for remark, rows in table.groupby(name, sort=False):
            if remark:
                labels = list(map(str, rows.index))
                shown = labels if len(labels) <= 6 else [*labels[:5], f"{len(labels) - 5} more"]
                lines.append(f"* {', '.join(shown)}: {remark}")
    return "\n".join(lines)


def _left_out(dropped: pd.DataFrame) -> str:
    count = len(dropped)
    return f" ({count:,} {'row' if count == 1 else 'rows'} left out: see .dropped)" if count else ""


def check_level(level: float) -> None:
    """Refuse a confidence level that is surely a test's size."""
    check_share("level", level)
    if level < 0.5:
        raise InputError(f"level is a confidence level, such as {1 - level:g}, not {level:g}.")
