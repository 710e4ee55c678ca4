"""What `mle` returns."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError, check_choice, suggest
from ...data.kinds import Data
from ...models.priors import UNIT
from ..families import Maximised, Predicting, family_of
from ..profiles import profile_interval, profile_table, wald_interval
from ..progress import progress_bar
from ..summaries import annotate
from ..text import left_out
from .base import Result, check_level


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
        return f"Maximum likelihood of {self.model!r}: {maximum}{left_out(self.dropped)}"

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
        if not math.isfinite(estimate) or name in self.unidentified or name in self.no_interval:
            return math.nan, math.nan
        family = family_of(self, Maximised, "interval")
        if interval == "profile" or (interval is None and name in self.profiled):
            known, key = self._profile_intervals, (name, level)
            if key not in known and (profiler := family.profiler(self, name)) is not None:
                known[key] = profile_interval(profiler, estimate, se, self.log_likelihood, level)
            if key in known:
                return known[key]
        return wald_interval(estimate, se, level, family.support(self, name) == UNIT)

    @checked
    def profile(self, name: str) -> pd.DataFrame:
        """A parameter's profile: the greatest `log_likelihood` at each `value`."""
        estimate, se = self._point(name)
        if reason := self.unidentified.get(name):
            raise InputError(f"{name} has no profile: {reason}")
        profiler = family_of(self, Maximised, "profile").profiler(self, name)
        if profiler is None or not math.isfinite(estimate):
            raise InputError(f"{name} has no profile: it is fixed, derived or has no maximum.")
        return profile_table(profiler, estimate, se, self.log_likelihood)

    @checked
    def predict(self, data: Data | pd.DataFrame | None = None) -> pd.DataFrame:
        """Predictions for new data, or for the data that were fitted."""
        return family_of(self, Predicting, "predict").predict(
            self, self.data if data is None else data
        )

    @cached_property
    def _profile_intervals(self) -> dict[tuple[str, float], tuple[float, float]]:
        """Those found so far. A report asks for each several times."""
        return {}

    def _point(self, name: str) -> tuple[float, float]:
        if name not in self.estimates.index:
            names = self.estimates.index
            raise InputError(f"There is no parameter {name!r}. {suggest(name, names)}")
        return float(self.estimates.at[name]), float(self.se.at[name])
