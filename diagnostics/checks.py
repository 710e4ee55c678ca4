"""Checks that say whether to trust a result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Annotated

import numpy as np
import pandas as pd
import xarray as xr

from ..data.arguments import checked
from ..inference.families import hook
from ..inference.progress import progress_bar
from ..inference.results import Fit, Result, as_text, number
from ..inference.settings import Run
from ..inference.summaries import HIGHEST_R_HAT, LEAST_ESS, flatten, mixing

# The predictive checks of a right model raise a false alarm at most this often, between them.
FALSE_ALARM_RATE = 0.05

AnyResult = Annotated[Result, "a result, as from sample(model, data)"]


@dataclass(frozen=True, eq=False)
class Statistic:
    """A feature of the data, beside the same feature of data simulated from the model.

    Attributes:
        name: The feature, in words.
        observed: Its value in the data.
        replicated: Its value in each simulated data set.
        advice: What a miss means, and what to try.
        tail: Which misses count: "both", "upper" (observed too high) or "lower".
    """

    name: str
    observed: float
    replicated: np.ndarray
    advice: str
    tail: str = "both"

    @property
    def p_value(self) -> float:
        """The share of simulated data sets that are as extreme as the real one."""
        replicated = self.replicated[np.isfinite(self.replicated)]
        upper = _upper_tail(self.observed, replicated)
        lower = _upper_tail(-self.observed, -replicated)
        return {"upper": upper, "lower": lower, "both": min(1.0, 2 * min(upper, lower))}[self.tail]


@dataclass(frozen=True)
class Check:
    """One check: its name, the figure it judges, its verdict, and what to do if it fails."""

    name: str
    value: float
    ok: bool
    advice: str = ""


@dataclass(frozen=True, repr=False)
class Checks:
    """All the checks of one result."""

    items: tuple[Check, ...]

    @property
    def ok(self) -> bool:
        """Whether every check passed."""
        return not self.failed

    @property
    def failed(self) -> list[Check]:
        return [item for item in self.items if not item.ok]

    @property
    def verdict(self) -> str:
        """The outcome in a sentence."""
        if self.ok:
            return f"All {len(self.items)} checks passed." if self.items else "No check applies."
        return f"{len(self.failed)} of {len(self.items)} checks failed."

    def summary(self) -> pd.DataFrame:
        """A row per check: `value`, `ok`, and `advice` where it failed."""
        rows = [(float(c.value), bool(c.ok), "" if c.ok else c.advice) for c in self.items]
        index = pd.Index([item.name for item in self.items], name="check")
        return pd.DataFrame(rows, index=index, columns=pd.Index(["value", "ok", "advice"]))

    def __repr__(self) -> str:
        return f"{self.verdict}\n{as_text(self.summary())}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self.verdict)}</p>{self.summary().to_html(float_format=number)}"


@checked
def check(
    result: AnyResult, *, seed: int | None = None, cores: int | None = None, progress: bool = True
) -> Checks:
    """Check that the sampler converged, and that the model can reproduce the data.

    Args:
        result: A fit, an estimate or another result.
        seed: For the simulated data. By default the result's own, so that the verdict is stable.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    checks = hook(result, "checks", "diagnostics", verb="check")
    run = Run.of(getattr(result, "seed", None) if seed is None else seed, cores, progress)
    with progress_bar("Checking", show=progress), run.limited():
        return Checks(tuple(checks(result, run.seed)))


def convergence_checks(fit: Fit, quantities: xr.Dataset) -> list[Check]:
    """R-hat and effective sample size on `quantities`, and divergences. None without chains."""
    if fit.kind != "posterior":
        return []
    labels, values = flatten(quantities)
    ess, r_hat = mixing(values)
    worst, slowest = np.nan_to_num(r_hat).argmax(), np.nan_to_num(ess, nan=np.inf).argmin()
    divergences = int(fit.idata["sample_stats"]["diverging"].to_numpy().sum())
    longer = f"Sample again with draws={4 * values.shape[2]}"
    disagree = (
        f"The chains disagree on {labels[worst]}. {longer} and a larger tune=; if they still "
        "disagree, the data support rival answers, and a simpler model is safer."
    )
    if values.shape[1] == 1:
        disagree = "One chain cannot show that sampling converged. Sample again with chains=4."
    return [
        Check("largest R-hat", r_hat[worst], r_hat[worst] <= HIGHEST_R_HAT, disagree),
        Check(
            "smallest effective sample size",
            ess[slowest],
            ess[slowest] >= LEAST_ESS,
            f"There are too few independent draws of {labels[slowest]}. {longer}.",
        ),
        Check(
            "divergences",
            divergences,
            divergences == 0,
            "The sampler could not reach part of the posterior. Sample again with "
            "target_accept=0.99, or with a simpler model or more informative priors.",
        ),
    ]


def predictive_checks(statistics: Sequence[Statistic]) -> list[Check]:
    """A check per statistic, whose value is its p-value, corrected for the number of them."""
    usable = [
        statistic
        for statistic in statistics
        if math.isfinite(statistic.observed) and np.isfinite(statistic.replicated).any()
    ]
    threshold = FALSE_ALARM_RATE / max(len(usable), 1)
    return [Check(f"{s.name} (p)", s.p_value, s.p_value >= threshold, s.advice) for s in usable]


def _upper_tail(observed: float, replicated: np.ndarray) -> float:
    beyond = int((replicated >= observed - 1e-12 * abs(observed)).sum())
    share = (beyond + 1) / (len(replicated) + 1)
    if beyond:
        return share
    # Counting cannot go below 1/n, which many checks at once would need. Past the last
    # replicate, the tail is continued as an exponential, which is cautious for a normal one.
    start = np.quantile(replicated, 0.9)
    scale = float(np.mean(replicated[replicated >= start] - start))
    return share * math.exp(-(observed - replicated.max()) / scale) if scale > 0 else share
