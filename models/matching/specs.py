"""The rules of mate preference."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import ClassVar

from ...data.arguments import checked
from ...data.errors import InputError, check_choice, check_count, check_limit
from ..priors import Prior
from ..spec import Spec

MOST_CLASSES = 12
POOLINGS = ("shared", "partial", "separate")
ABOVE_ZERO = ("female_sd", "male_sd", "alpha_spread", "delta_spread", "gamma")

# A number is fixed, a prior is estimated, and None has the default prior. A dict goes by trait.
Parameter = float | Prior | Mapping[str, float | Prior] | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Preference(Spec):
    """What the rules share: the populations from which mates are drawn."""

    family: ClassVar[str] = "matching"
    # The name of the rule's parameter that says which partner is best.
    offset: ClassVar[str]

    pooling: str = "shared"
    classes: int = 1
    female_mean: Parameter = None
    male_mean: Parameter = None
    female_sd: Parameter = None
    male_sd: Parameter = None

    def __post_init__(self) -> None:
        check_choice("pooling", self.pooling, POOLINGS)
        check_count("classes", self.classes)
        check_limit("latent classes", self.classes, MOST_CLASSES)
        for name in self.parameters:
            for value in self.values(name):
                _check_value(name, value)
        if self.classes > 1 and any(map(is_fixed, self.values("female_mean", "male_mean"))):
            raise InputError("Latent classes differ in their means, so a mean cannot be fixed.")

    @property
    def parameters(self) -> list[str]:
        """The names of the options that take a number or a prior."""
        return [field.name for field in fields(self) if field.type == Parameter]

    def values(self, *names: str) -> list[float | Prior | None]:
        """Everything that was given for some parameters, over all traits."""
        given = [getattr(self, name, None) for name in names]
        return [v for g in given for v in (g.values() if isinstance(g, Mapping) else [g])]

    def given(self, name: str, trait: str) -> float | Prior | None:
        """What was given for a parameter of one trait."""
        value = getattr(self, name, None)
        return value.get(trait) if isinstance(value, Mapping) else value

    @property
    def weights(self) -> tuple[float, float]:
        """The weights of the female's and the male's trait in what is judged."""
        return (0.0, 1.0) if getattr(self, "chooser", None) == "female" else (1.0, 0.0)


@checked
@dataclass(frozen=True, repr=False)
class Matching(Preference):
    """Mating has probability γ·exp(−α·(female − male − δ)²), as in Clancey et al. (2022).

    A parameter given as a number is fixed, and one given as a `Prior` is estimated under it. With
    several traits, a dict gives either for each trait, as in `alpha={"tarsus": 0}`.

    Args:
        alpha: The strength of preference, per squared unit of the trait. 0 is random mating.
        delta: The preferred excess of the female over the male. 0 is strict matching.
        disassortative: Whether α is negative, so that δ is the difference most avoided.
        gamma: With `MatingTrials`, the probability of mating at the best difference.
        pooling: Whether groups have "shared", "partial" (related) or "separate" α and δ. Each
            always has its own trait distributions.
        alpha_spread: With partial pooling, the SD of log α among groups.
        delta_spread: With partial pooling, the SD of δ among groups.
        classes: The number of hidden subpopulations. They have their own means, mate within
            themselves, and share the rest.
        female_mean: The mean of all females, paired or not. `male_mean`, `female_sd` and
            `male_sd` are alike.
    """

    offset: ClassVar[str] = "delta"

    alpha: Parameter = None
    delta: Parameter = None
    _: KW_ONLY
    disassortative: bool = False
    gamma: Parameter = None
    alpha_spread: Parameter = None
    delta_spread: Parameter = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.disassortative and (self.alpha is not None or self.pooling == "partial"):
            raise InputError(
                'disassortative=True takes neither alpha= nor pooling="partial". To fix a negative '
                "α, give alpha= alone."
            )
        if self.pooling != "partial" and any(self.values("alpha_spread", "delta_spread")):
            raise InputError('alpha_spread= and delta_spread= need pooling="partial".')
        if isinstance(self.gamma, Mapping):
            raise InputError("gamma is one number or one prior, for all traits together.")

    @property
    def weights(self) -> tuple[float, float]:
        return 1.0, -1.0


@dataclass(frozen=True, repr=False)
class OneSided(Preference):
    """A rule in which the chooser's own trait plays no part."""

    chooser: str = "female"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("chooser", self.chooser, ["female", "male"])
        if self.pooling == "partial":
            raise InputError(f'{type(self).__name__} takes pooling="shared" or "separate".')


@checked
@dataclass(frozen=True, repr=False)
class Directional(OneSided):
    """Mating grows as exp(slope·trait) with the trait of the chosen sex: more is always better.

    It needs singles of the chosen sex. The other options are as in `Matching`.

    Args:
        chooser: The sex that chooses, "female" or "male".
        slope: The gain in log mating rate per unit of the trait. It is negative if less is better.
    """

    offset: ClassVar[str] = "slope"

    slope: Parameter = None


@checked
@dataclass(frozen=True, repr=False)
class FixedOptimum(OneSided):
    """Mating has probability γ·exp(−α·(trait − optimum)²): all choosers want the same partner.

    It needs singles of the chosen sex. The other options are as in `Matching`.

    Args:
        chooser: The sex that chooses, "female" or "male".
        alpha: The strength of preference, per squared unit of the trait.
        optimum: The preferred value of the chosen sex's trait.
    """

    offset: ClassVar[str] = "optimum"

    alpha: Parameter = None
    optimum: Parameter = None
    _: KW_ONLY
    gamma: Parameter = None


def is_fixed(value: object) -> bool:
    return isinstance(value, Real)


def _check_value(name: str, value: object) -> None:
    if value is None or isinstance(value, Prior):
        return
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number or a Prior, not {value!r}.")
    if name in ABOVE_ZERO and value <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")
    if name == "gamma" and float(value) > 1:
        raise InputError(f"gamma is a probability, so it cannot be {value!r}.")
