"""Checks that say whether to trust a result."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from html import escape
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xarray as xr

from ..data.arguments import checked
from ..inference.findings import Finding, Kind, Refit, supported
from ..inference.progress import progress_bar
from ..inference.results import Fit, Result
from ..inference.settings import Run
from ..inference.summaries import HIGHEST_R_HAT, LEAST_ESS, flatten, mixing
from ..inference.survey import survey
from ..inference.text import as_text, number
from .advice import Advice, conflicts, is_accepted
from .families import reporter
from .wording import refit_in_words

# The predictive checks of a right model raise a false alarm at most this often, between them.
FALSE_ALARM_RATE = 0.05

AnyResult = Annotated[Result, "a result, as from sample(model, data)"]


@dataclass(frozen=True)
class Claims:
    """The claims of one kind about one subject. What is left out stands for any."""

    kind: Kind | None = None
    subject: str | None = None

    def __contains__(self, finding: Finding) -> bool:
        return self.kind in (None, finding.kind) and self.subject in (None, finding.subject)


EVERY_CLAIM = (Claims(),)


@dataclass(frozen=True, eq=False)
class Statistic:
    """A feature of the data, beside the same feature of data simulated from the model.

    Attributes:
        name: The feature, in words.
        observed: Its value in the data.
        replicated: Its value in each simulated data set.
        meaning: What a miss means.
        tail: Which misses count: "both", "upper" (observed too high) or "lower".
        undermines: As in `Check`, which also has the `remedies`.
    """

    name: str
    observed: float
    replicated: np.ndarray
    meaning: str
    tail: str = "both"
    _: KW_ONLY
    undermines: tuple[Claims, ...] = EVERY_CLAIM
    remedies: tuple[Advice, ...] = ()

    @property
    def p_value(self) -> float:
        """The share of simulated data sets that are as extreme as the real one."""
        replicated = self.replicated[np.isfinite(self.replicated)]
        upper = _upper_tail(self.observed, replicated)
        lower = _upper_tail(-self.observed, -replicated)
        return {"upper": upper, "lower": lower, "both": min(1.0, 2 * min(upper, lower))}[self.tail]


@dataclass(frozen=True)
class Check:
    """One check.

    Attributes:
        name: What is checked.
        value: The figure that is judged.
        ok: Whether it passed.
        meaning: What a failure means.
        undermines: The claims that are withheld if it fails.
        remedies: What to try if it fails.
        refit: The refit that settles it, if there is one.
    """

    name: str
    value: float
    ok: bool
    meaning: str = ""
    _: KW_ONLY
    undermines: tuple[Claims, ...] = EVERY_CLAIM
    remedies: tuple[Advice, ...] = ()
    refit: Refit | None = None

    @property
    def advice(self) -> str:
        """What a failure means and what to try, in words."""
        return " ".join(filter(None, [self.meaning, *map(str, self.remedies)]))

    def bears_on(self, finding: Finding) -> bool:
        """Whether a failure undermines a claim of this finding."""
        if self.refit is not None:
            return self.refit.removes(finding)
        return any(finding in claims for claims in self.undermines)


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
    checks = reporter(result).checks
    run = Run.of(getattr(result, "seed", None) if seed is None else seed, cores, progress)
    with progress_bar("Checking", show=progress), run.limited():
        return Checks((*_followable(checks(result, run.seed), result), *_survey_checks(result)))


def convergence_checks(fit: Fit, quantities: xr.Dataset) -> list[Check]:
    """R-hat and effective sample size on `quantities`, and divergences. None without chains."""
    if fit.kind != "posterior":
        return []
    labels, values = flatten(quantities)
    ess, r_hat = mixing(values)
    worst, slowest = np.nan_to_num(r_hat).argmax(), np.nan_to_num(ess, nan=np.inf).argmin()
    divergences = int(fit.idata["sample_stats"]["diverging"].to_numpy().sum())
    draws = values.shape[2]
    longer = Advice("For more draws", sampling={"draws": 4 * draws})
    disagree = (
        f"The computation has not settled: the chains disagree on {labels[worst]}. If longer ones "
        "still do, the data support rival answers, and a simpler model is safer."
    )
    agreeing = longer
    if values.shape[1] == 1:
        disagree = "One chain cannot show that sampling converged."
        agreeing = Advice("To compare chains", sampling={"chains": 4})
    return [
        Check(
            "largest R-hat",
            r_hat[worst],
            r_hat[worst] <= HIGHEST_R_HAT,
            disagree,
            remedies=(agreeing,),
        ),
        Check(
            "smallest effective sample size",
            ess[slowest],
            ess[slowest] >= LEAST_ESS,
            f"The computation was too short: it has few independent draws of {labels[slowest]}.",
            remedies=(longer,),
        ),
        Check(
            "divergences",
            divergences,
            divergences == 0,
            "The computation had trouble: the sampler could not reach part of the posterior. A "
            "simpler model or more informative priors may help.",
            remedies=(Advice("For smaller steps", sampling={"target_accept": 0.99}),),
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
    return [
        Check(
            f"{s.name} (p)",
            s.p_value,
            s.p_value >= threshold,
            s.meaning,
            undermines=s.undermines,
            remedies=s.remedies,
        )
        for s in usable
    ]


def _followable(checks: Sequence[Check], result: Any) -> list[Check]:
    """The checks, without remedies that the data would refuse or that undo an earlier one."""
    given: list[Advice] = []
    found, model = [], getattr(result, "model", None)
    for one in checks:
        start = len(given)
        for advice in () if one.ok else one.remedies:
            if not conflicts(advice, given[:start], model) and is_accepted(advice, result):
                given.append(advice)
        found.append(replace(one, remedies=tuple(given[start:])))
    return found


def _survey_checks(result: Any) -> list[Check]:
    """A check for each column with structure that the model lacks, or with extreme values."""
    surveyed, found = survey(result), []
    if surveyed.columns and not surveyed.p_values:
        found.append(Check("unused grouping columns (p)", surveyed.least_p_value, True))
    for refit in surveyed.refits:
        column, again = refit.column, refit.findings or ()
        name, value = f"extreme values of {column}", float(refit.left_out)
        if not refit.left_out:
            name, value = f"differences by {column} (p)", surveyed.p_values[column]
        lost = [one for one, holds in zip(again, supported(again), strict=True) if not holds]
        remedy = Advice(f"To allow for {column}", refit.model, refit.reading)
        # Advice on a second column would undo that on the first, which is the clearest.
        is_open = not any(one.remedies for one in found)
        found.append(
            Check(
                name,
                value,
                False,
                refit_in_words(refit),
                undermines=tuple(Claims(one.kind, one.subject) for one in lost),
                remedies=(remedy,)
                if is_open and (refit.reading or refit.model is not None)
                else (),
                refit=refit,
            )
        )
    return found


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
