"""The coordinates in which a model is searched and sampled."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from ...data.errors import InputError
from ..priors import Prior
from . import summaries
from .kernel import arrays as k
from .layout import Layout, Scalar
from .prior_forms import shape_of
from .specs import is_fixed

# A search that takes an SD this far past the sample's is on its way to infinity.
WIDEST_SD = 300.0


class Coordinates:
    """How a point gives a layout's free parameters, and their priors, in the kernel's terms.

    Args:
        layout: The model on its data.
        prior: Without a prior, coordinates have bounds in place of links, so that a maximum can lie
            on one, and the slope 2αδ stands for δ, so that δ can be infinite.
        plain: A parameter that must have a coordinate all its own, for its profile.
        relative: Whether that parameter is α, and its coordinate is αV.

    Attributes:
        free: The scalar that each coordinate stands for.
        start: A rough estimate of the coordinates.
        lower: Their bounds, with `upper`.
    """

    def __init__(
        self,
        layout: Layout,
        prior: bool = True,
        plain: Scalar | None = None,
        relative: bool = False,
    ) -> None:
        self.layout, self.has_prior, self._plain, self._relative = layout, prior, plain, relative
        self._slots = np.zeros((layout.size, 2))
        self._slots[:, 0] = -1
        self._rules = np.zeros((layout.units + 1, layout.traits, k.RULE_COLUMNS))
        self._narrowing = summaries.narrowing(layout)
        self._pull = summaries.pull(layout, self._narrowing)
        self._guide = (
            summaries.guide(layout) if prior else np.zeros((layout.cells, layout.traits, 4))
        )
        self._links: list[tuple[float, ...]] = []
        self._priors: list[tuple[float, ...]] = []
        self._tables: dict[Any, np.ndarray] = {}
        self.free: list[Scalar] = []
        if layout.is_trials:  # The default priors are relative to the individuals tested.
            self._slots[layout.slots["mean"], 1], self._slots[layout.slots["sd"], 1] = (
                layout.mean,
                layout.sd,
            )
        for scalar in layout.scalars:
            self._add(scalar)
        links = np.array(self._links).reshape(-1, 6)
        self.start, self.lower, self.upper = links[:, 3:].T.copy()
        self.links = links[:, :3]

    def coordinate(self, index: int, value: float) -> float:
        """The coordinate at which a link gives a value in standard units."""
        link, shift, scale = self.links[index]
        return _unlink(link, shift, scale, value)

    def is_slope(self, scalar: Scalar) -> bool:
        """Whether the kernel holds an offset as the slope 2αδ."""
        return (
            scalar.role == "offset"
            and self._rules[scalar.row, scalar.trait, k.OFFSET_FORM] == k.SLOPE
        )

    def _add(self, scalar: Scalar) -> None:
        layout, role, given = self.layout, scalar.role, scalar.given
        if scalar.name == "slope":
            self._rules[scalar.row, scalar.trait, k.OFFSET_FORM] = k.SLOPE
        if role in ("alpha", "offset") and not layout.is_leading(scalar):
            if not is_fixed(given):
                self._link(scalar, k.IDENTITY, 0.0, 1.0, 0.0)
        elif is_fixed(given):
            self._fix(scalar, (given - scalar.shift) / scalar.scale)
        elif role == "correlation":
            self._link(scalar, k.IDENTITY, 0.0, 1.0, self._rough_correlation(scalar))
        elif role == "share":
            if scalar.row:
                self._link(scalar, k.IDENTITY, 0.0, 1.0, 0.0)
        elif self.has_prior:
            self._add_with_prior(scalar, *self._rough(scalar))
        else:
            self._add_with_bounds(scalar, *self._rough(scalar))

    def _add_with_bounds(self, scalar: Scalar, start: float, step: float) -> None:
        role, rule = scalar.role, self._rules[min(scalar.row, self.layout.units), scalar.trait]
        low, high = -math.inf, math.inf
        if role == "sd":
            return self._link(scalar, k.EXP, 0.0, step, start, -12.0, math.log(WIDEST_SD))
        if role == "alpha":
            is_negative = getattr(self.layout.model, "disassortative", False)
            start, low, high = (-0.02 * step, low, 0.0) if is_negative else (start, 0.0, high)
            if scalar is self._plain and self._relative:
                rule[k.ALPHA_FORM] = k.RELATIVE
        elif role == "gamma":
            low, high = 1e-9, 1.0
        elif role == "mean" and scalar is self._plain:
            self._pull[scalar.row, scalar.sex, scalar.trait] = 0.0
        elif role == "offset" and self.layout.is_blind(scalar):
            return self._fix(scalar, start)  # Every value fits equally well.
        elif role == "offset" and scalar is not self._plain and not self.layout.is_trials:
            rule[k.OFFSET_FORM], start, step = (
                k.SLOPE,
                0.0,
                step if scalar.name == "slope" else 1 / step,
            )
        self._link(scalar, k.IDENTITY, 0.0, step, start, low, high)

    def _add_with_prior(self, scalar: Scalar, start: float, step: float) -> None:
        layout, role, prior = self.layout, scalar.role, scalar.given
        rule = self._rules[min(scalar.row, layout.units), scalar.trait]
        low, high = (
            (-math.inf if role in ("mean", "offset") else 0.0),
            (1.0 if role == "gamma" else math.inf),
        )
        centre, precision = start, 0.0
        if prior is None and role in ("alpha", "offset"):
            rule[k.ALPHA_DEFAULT if role == "alpha" else k.OFFSET_DEFAULT] = True
        else:
            least, most, centre, spread = self._add_prior(
                scalar, prior or layout.default_prior(scalar)
            )
            low, high, precision = max(low, least), min(high, most), spread**-2
            if not low < high:
                raise InputError(
                    f"{prior!r} gives no weight to any value that {scalar.name} can take."
                )
            margin = min(spread, step, high - low) / 10
            start = min(
                max(start, low + margin, centre - 20 * spread),
                high - margin,
                max(centre, low) + 20 * spread,
            )
        if (
            role == "mean"
            and prior is not None
            and (math.isfinite(low) or math.isfinite(high) or precision * step**2 > 100)
        ):
            self._pull[scalar.row, scalar.sex, scalar.trait] = (
                0.0  # The prior holds it, not the data.
            )
        if role == "alpha" and getattr(layout.model, "disassortative", False):
            rule[k.ALPHA_FORM], start = k.NEGATIVE, 0.05 * step
        if math.isfinite(high - low):
            self._link(scalar, k.LOGISTIC, low, high - low, start)
        elif role in ("alpha", "spread"):
            # Logarithmic near 0, and linear where the likelihood would make a logarithm steep.
            noise = 1 / math.sqrt(layout.judged.count[layout.groups_of(scalar.row)].sum())
            self._link(scalar, k.SOFTPLUS, low, step * noise + start / 2, start)
        elif math.isfinite(low) or math.isfinite(high):
            self._link(
                scalar, k.EXP, *((low, step) if math.isfinite(low) else (high, -step)), start
            )
        elif role == "offset" and scalar.name != "slope":
            rule[[k.OFFSET_FORM, k.PRIOR_CENTRE, k.PRIOR_PRECISION]] = (
                k.STANDARDISED,
                centre,
                precision,
            )
            rule[k.PULL] = self._pull[layout.groups_of(scalar.row), :, scalar.trait].mean()
            self._link(scalar, k.IDENTITY, 0.0, 1.0, 0.0)
        else:
            self._link(scalar, k.IDENTITY, 0.0, step, start)

    def _add_prior(self, scalar: Scalar, prior: Prior) -> tuple[float, ...]:
        """Record a prior, and return its bounds, centre and spread in standard units."""
        shape, shift, scale = shape_of(prior, scalar.shift != 0), scalar.shift, scalar.scale
        slot, mu, sigma = (
            scalar.slots[0],
            prior.parameters.get("mu", 0),
            prior.parameters.get("sigma", 1),
        )
        if shape.nodes is not None:
            key = prior, shift, scale
            self._tables.setdefault(key, (shape.nodes - [shift, 0, 0, 0, 0]) / [scale, 1, 1, 1, 1])
            end = np.cumsum(list(map(len, self._tables.values())))[list(self._tables).index(key)]
            self._priors.append((slot, k.TABULATED, end - len(shape.nodes), end))
        elif prior.name == "LogNormal":
            self._priors.append((slot, k.LOG_NORMAL, mu - math.log(scale), sigma))
        elif prior.name != "Uniform":
            self._priors.append((slot, k.NORMAL, (mu - shift) / scale, sigma / scale))
        return *((value - shift) / scale for value in shape[:3]), shape.spread / scale

    def _rough(self, scalar: Scalar) -> tuple[float, float]:
        """A rough estimate, and a natural size for a change in it."""
        layout, role, trait = self.layout, scalar.role, scalar.trait
        if role in ("mean", "sd"):
            at = min(scalar.row, len(layout.sd) - 1), scalar.sex, trait
            return float((layout.sd if role == "sd" else layout.mean)[at]), float(layout.sd[at])
        if role in ("gamma", "spread"):
            return 0.4, 1.0
        groups, u = layout.groups_of(scalar.row), layout.judged
        variances, counts = layout.variance[groups, trait], u.count[groups]
        variance, count = float(variances.sum()) / len(variances), float(counts.sum())
        if role == "alpha":
            narrowing = float(counts @ self._narrowing[groups, trait]) / count
            return (narrowing - 1) / (2 * variance), 1 / variance
        if scalar.name == "slope":
            return 0.0, variance**-0.5
        return float(counts @ u.mean[groups, trait]) / count, variance**0.5

    def _rough_correlation(self, scalar: Scalar) -> float:
        layout = self.layout
        factor = np.linalg.cholesky(layout.sample.sexes[scalar.sex].scatter[scalar.row])
        couples = list(combinations(range(layout.traits), 2))
        i, j = couples[layout.variables[scalar.name].index(scalar) % len(couples)]
        return factor[j, i] / factor[j, j]

    def _fix(self, scalar: Scalar, value: float) -> None:
        self._slots[scalar.slots, 1] = value
        if scalar.role == "mean":
            self._pull[scalar.row, scalar.sex, scalar.trait] = 0.0

    def _link(
        self,
        scalar: Scalar,
        link: int,
        shift: float,
        scale: float,
        start: float,
        lower: float = -math.inf,
        upper: float = math.inf,
    ) -> None:
        for slot in scalar.slots:
            self._slots[slot, 0] = len(self.free)
        self.free.append(scalar)
        self._links.append((link, shift, scale, _unlink(link, shift, scale, start), lower, upper))


def _unlink(link: float, shift: float, scale: float, value: float) -> float:
    y = (value - shift) / scale
    if link == k.IDENTITY:
        return y
    if y <= 0 or (y >= 1 and link == k.LOGISTIC):
        return math.copysign(math.inf, y - 0.5)
    if link == k.SOFTPLUS:
        return y + math.log(-math.expm1(-y))
    return math.log(y if link == k.EXP else y / (1 - y))
