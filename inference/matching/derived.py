"""Quantities that make α and δ easier to read."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
import xarray as xr

from ...data.arguments import checked
from ...data.errors import InputError, check_choice, check_share
from ...models.matching.layout import Layout
from ...models.matching.prepare import is_negative
from ..profiles import z_score
from ..results import Estimate, Fit, check_level
from .reported import variables_of

Numbers = Annotated[
    float | np.ndarray | pd.Series | xr.DataArray | Sequence[float], "a number or an array"
]


@checked
def tolerance(result: Fit | Estimate, within: float = 0.1, level: float = 0.95) -> pd.DataFrame:
    """The range in which mating is nearly as likely as it can be: δ ± √(−ln(1 − within) / α).

    Args:
        result: A fit or an estimate of `Matching` or `FixedOptimum`.
        within: The share of the highest probability that may be lost.
        level: The level of the interval for the range's half-width.

    Returns:
        A row for each α. The range runs `from` one difference, female less male, `to` another; or
        between two values of the trait, for `FixedOptimum`. These ends are NaN where δ is not
        identified. The `half_width` has an interval from `lower` to `upper`. A fit gives medians.
    """
    check_share("within", within)
    check_level(level)
    values = scalar_draws(result)
    layout = Layout(result.model, result.data)
    if not {"alpha", result.model.offset} <= set(layout.variables) or is_negative(result.model):
        raise InputError(f"{result.model!r} has no best partner, and so no range around one.")
    rows = {}
    for alpha, offset in zip(
        layout.variables["alpha"].scalars,
        layout.variables[result.model.offset].scalars,
        strict=True,
    ):
        draws, centre = values[alpha.label], values[offset.label]
        if isinstance(result, Estimate) and alpha.label in result.estimates.index:
            limits = np.array(result.interval(alpha.label, level))
        else:
            limits = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2])
        with np.errstate(divide="ignore"):
            half, bounds = (
                np.sqrt(-math.log1p(-within) / np.abs(x)) for x in (draws, limits[::-1])
            )
        name = alpha.label.removeprefix("alpha")[1:-1] or result.data.traits[0]
        rows[name] = *np.median([centre - half, centre + half, half], axis=1), *bounds
    return pd.DataFrame.from_dict(
        rows, "index", columns=["from", "to", "half_width", "lower", "upper"]
    )


@checked
def contrast(
    result: Fit | Estimate, first: str | int, second: str | int, level: float = 0.95
) -> pd.DataFrame:
    """The preference in the `first` group less that in the `second`.

    The model needs `pooling="separate"` or `"partial"`.

    Returns:
        For a fit: `mean`, `sd`, `lower`, `upper`, and `p_positive`, the probability that the first
        is the larger. For an estimate: `estimate`, `se`, and Wald's `lower` and `upper`.
    """
    check_level(level)
    values = scalar_draws(result)
    if result.model.pooling == "shared":
        raise InputError(
            'The groups share one preference. Fit with pooling="separate" or "partial".'
        )
    first, second = str(first), str(second)
    check_choice("first", first, result.data.groups)
    check_choice("second", second, set(result.data.groups) - {first})
    data, rows = result.data, {}
    variables = Layout(result.model, data).shown
    for name in filter(variables.__contains__, ("alpha", result.model.offset, "strength")):
        scalars = variables[name].scalars
        sides = [[s for s in scalars if data.groups[s.row] == group] for group in (first, second)]
        for one, other in zip(*sides, strict=True):
            label = f"{name}[{data.traits[one.trait]}]" if len(data.traits) > 1 else name
            gap = values[one.label] - values[other.label]
            if isinstance(result, Estimate):
                se = math.hypot(result.se.at[one.label], result.se.at[other.label])
                reach = z_score(level) * se
                rows[label] = {
                    "estimate": gap[0],
                    "se": se,
                    "lower": gap[0] - reach,
                    "upper": gap[0] + reach,
                }
            else:
                lower, upper = np.quantile(gap, [(1 - level) / 2, (1 + level) / 2])
                rows[label] = {
                    "mean": gap.mean(),
                    "sd": gap.std(ddof=1),
                    "lower": lower,
                    "upper": upper,
                }
                rows[label]["p_positive"] = np.heaviside(gap, 0.5).mean()
    return pd.DataFrame.from_dict(rows, "index").rename_axis("parameter")


@checked
def implied_correlation(alpha: Numbers, sds: tuple[Numbers, Numbers] = (1.0, 1.0)) -> Any:
    """The correlation between partners that matching produces.

    One α gives a higher correlation where the trait varies more, which is why a correlation does
    not measure preference.

    Args:
        alpha: The strength of preference: a number, or an array such as posterior draws.
        sds: The (female, male) SDs of the populations.
    """
    if any(np.any(np.asarray(sd) <= 0) for sd in sds):
        raise InputError(f"sds takes two SDs above 0, (female, male), not {sds!r}.")
    alpha, female, male = (np.asarray(x, dtype=float) for x in (alpha, *sds))
    if np.any(2 * alpha * (female**2 + male**2) <= -1):
        raise InputError("alpha must be above −1/(2V), where V is the sum of the two variances.")
    return (
        2 * alpha * female * male / np.sqrt((1 + 2 * alpha * female**2) * (1 + 2 * alpha * male**2))
    )


def scalar_draws(result: Fit | Estimate) -> dict[str, np.ndarray]:
    """The draws of every scalar by its label, with NaN for what is not identified."""
    variables = variables_of(result)
    layout = Layout(result.model, result.data)
    draws = {
        scalar.label: column
        for name, variable in layout.variables.items()
        if name in variables
        for scalar, column in zip(
            variable.scalars, variables[name].reshape(result.n_draws, -1).T, strict=True
        )
    }
    if isinstance(result, Estimate):
        draws |= {str(label): np.array([value]) for label, value in result.estimates.items()}
    return draws | {label: np.full(result.n_draws, np.nan) for label in result.unidentified}
