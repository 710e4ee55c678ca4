"""The likelihood-ratio test between two nested models."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from ..data.arguments import checked
from ..data.errors import InputError
from .families import Corrected, Maximised, family_of, family_with
from .results import Estimate

# Two searches that end at one maximum differ by less than this.
SEARCH_TOLERANCE = 1e-3

Maximum = Annotated[Estimate, "one of the results of mle (for fits, use compare)"]


@dataclass(frozen=True)
class LikelihoodRatio:
    """A likelihood-ratio test.

    Attributes:
        statistic: Twice the gain in log-likelihood.
        p_value: The chance of a statistic as large, if the simpler model is true.
        null_distribution: The weight of χ² at each number of degrees of freedom. It is a mixture
            where the simpler model lies on the edge of the other.
        correction: What the statistic is multiplied by before it is referred to that distribution,
            since in a small sample it runs high.
    """

    statistic: float
    p_value: float
    null_distribution: Mapping[int, float]
    correction: float = 1.0

    @staticmethod
    def of(
        statistic: float, null_distribution: Mapping[int, float], correction: float = 1.0
    ) -> "LikelihoodRatio":
        """Find the p-value of a statistic under a mixture of χ² distributions."""
        from scipy.special import chdtrc

        statistic = max(float(statistic), 0.0)
        tails = [
            weight * chdtrc(df, statistic * correction)
            for df, weight in null_distribution.items()
            if df
        ]
        p_value = 1.0 if statistic < 1e-8 else float(sum(tails))
        return LikelihoodRatio(statistic, p_value, dict(null_distribution), correction)

    def __repr__(self) -> str:
        parts = self.null_distribution.items()
        law = " + ".join(f"{'' if w == 1 else f'{w:.3g} '}χ²({df})" for df, w in parts)
        law += "" if self.correction == 1 else f", after scaling by {self.correction:.3g}"
        return f"Likelihood ratio {self.statistic:.4g}, p = {self.p_value:.3g}, against {law}"


@checked
def likelihood_ratio(null: Maximum, full: Maximum) -> LikelihoodRatio:
    """Test a model against one that contains it, both from `mle` on the same rows."""
    if (null.family, null.rows) != (full.family, full.rows):
        raise InputError("The two models were fitted to different rows. Fit both to the same.")
    if null.n_parameters > full.n_parameters:
        raise InputError("Give the simpler model first: likelihood_ratio(null, full).")
    distribution = family_of(full, Maximised, "likelihood_ratio").null_distribution(null, full)
    statistic = 2 * (full.log_likelihood - null.log_likelihood)
    if statistic < -SEARCH_TOLERANCE:
        raise InputError(
            "The simpler model has the higher likelihood, so the other does not contain it or "
            "missed its maximum. Use compare, or run mle with another seed."
        )
    family = family_with(full, Corrected)
    correction = family.small_sample_correction(null, full) if family else 1.0
    return LikelihoodRatio.of(statistic, distribution, correction)
