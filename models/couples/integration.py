"""Ways to integrate many preferences into one mate value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ...data.arguments import check_call, check_type
from ...data.errors import InputError, check_choice
from ..spec import Spec
from .ranges import Range, checked_by_trait

KINDS = ("euclidean", "city_block", "linear", "tolerance")


@dataclass(frozen=True, repr=False)
class Integration(Spec):
    """How a judge's ideals and a target's traits give a mate value from 0 to 10.

    Attributes:
        kind: "euclidean" or "city_block" for closeness to the ideal by that distance; "linear"
            for the mean of the traits, weighted by how high the ideals are; "tolerance" for the
            share of traits that lie within `tolerance` of the ideal.
        weights: The weight of each trait, by name. Those left out weigh 1.
        tolerance: In points of the rating scale; by default a tenth of its range.

    Examples:
        `GaleShapley(integration=Integration("city_block", weights={"kindness": 3}))`
    """

    kind: str = "euclidean"
    weights: Mapping[str, float] = field(default_factory=dict)
    tolerance: float | None = None

    def __post_init__(self) -> None:
        check_choice("The kind of integration", self.kind, KINDS)
        object.__setattr__(self, "weights", checked_by_trait("weights", self.weights, Range()))
        if self.tolerance is not None:
            object.__setattr__(self, "tolerance", Range().checked("tolerance", self.tolerance))
            if self.kind != "tolerance":
                raise InputError('tolerance applies only to Integration("tolerance").')


IntegrationLike = Integration | str | Callable[..., np.ndarray]


def check_integration(integration: object) -> None:
    """Refuse anything but an `Integration`, the name of its kind, or a function."""
    check_type("integration", integration, IntegrationLike)
    if isinstance(integration, str):
        check_choice("integration", integration, KINDS)
    elif callable(integration):
        check_call("integration", integration, "ideals", "traits")
