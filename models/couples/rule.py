"""What every pairing rule shares, and a user's own rule."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from ...data.arguments import check_call, check_type, checked, fits
from ...data.errors import InputError, check_choice
from ..priors import Prior
from ..spec import Spec
from .integration import Integration, IntegrationLike, check_integration
from .ranges import Range
from .screens import DealBreakers, screens_of


@dataclass(frozen=True, repr=False, kw_only=True)
class PairingRule(Spec):
    """The options of every rule. Each parameter of a rule is a number or a `Prior`.

    Attributes:
        integration: How preferences become mate values: an `Integration`, the name of its kind,
            or a `function(ideals, traits)` that returns [judge, target] values from 0 to 10.
        screen: Who may meet: `DealBreakers`, `Encounters`, a `fit.screen()`, or a list of them.
            Two people meet only if each passes the other. `{"female": ..., "male": ...}` gives
            each sex its own.
        noise: The SD of the error in each perceived mate value, in SDs of mate value. By default
            it is the market's, or none.
        version: Change it when a function of yours changes, so that no old simulation is reused.
    """

    family: ClassVar[str] = "couples"
    default_name: ClassVar[str] = ""
    ranges: ClassVar[Mapping[str, Range]] = {}
    chooses_at_random: ClassVar[bool] = True

    integration: IntegrationLike = "euclidean"
    screen: Any = None
    noise: float | Prior | None = None
    version: str | int | None = None

    def __post_init__(self) -> None:
        check_integration(self.integration)
        check_type("version", self.version, str | int | None)
        screens_of(self.screen)
        for name, allowed in self._ranges.items():
            value = getattr(self, name)
            if not isinstance(value, Prior) and not (name == "noise" and value is None):
                object.__setattr__(self, name, allowed.checked(name, value))

    @property
    def name(self) -> str:
        """What results call the rule, unless the user names it."""
        return self.default_name

    @property
    def settings(self) -> dict[str, Any]:
        """Each parameter's number or prior."""
        return {name: getattr(self, name) for name in self._ranges}

    @property
    def priors(self) -> dict[str, Prior]:
        """The parameters that have a prior."""
        return {name: value for name, value in self.settings.items() if isinstance(value, Prior)}

    @property
    def perceives_at_random(self) -> bool:
        """Whether the values and the screens differ from one run to the next."""
        screens = [screen for screen, _ in screens_of(self.screen)]
        return bool(self.noise) or not all(isinstance(item, DealBreakers) for item in screens)

    @property
    def is_stochastic(self) -> bool:
        """Whether runs can differ by more than the breaking of ties."""
        return self.chooses_at_random or self.perceives_at_random or bool(self.priors)

    @property
    def traits(self) -> list[str]:
        """The traits that its weights and its deal breakers name."""
        cutoffs = [part for part, _ in screens_of(self.screen) if isinstance(part, DealBreakers)]
        named = [name for one in cutoffs for name in (*one.at_least, *one.at_most, *one.within)]
        weights = self.integration.weights if isinstance(self.integration, Integration) else ()
        return [*weights, *named]

    @checked
    def at(self, **values: float) -> Self:
        """The rule with parameters at these values, such as draws. Counts are rounded."""
        rule = copy.copy(self)
        for name, value in values.items():
            check_choice("A parameter", name, self.settings)
            rule._set(name, value)
        return rule

    @property
    def _ranges(self) -> dict[str, Range]:
        return {**self.ranges, "noise": Range()}

    def _set(self, name: str, value: float) -> None:
        allowed, was = self._ranges[name], getattr(self, name)
        label = f"{name}, drawn from {was!r}," if isinstance(was, Prior) else name
        value = round(value) if allowed.whole else float(value)
        object.__setattr__(self, name, allowed.checked(label, value))


@dataclass(frozen=True, repr=False, init=False)
class Rule(PairingRule):
    """A pairing rule of your own.

    Args:
        function: `function(female_values, male_values, allowed, rng, **parameters)`, plain or
            compiled by numba. It gets two matrices of mate values indexed [judge, target] and a
            [woman, man] mask of who may meet, on rows that are already shuffled. It returns the
            position of each woman's partner, or -1, and takes all its randomness from `rng`.
        **parameters: The function's parameters, each a value or a `Prior`; and `integration`,
            `screen`, `noise` and `version`, as for every rule.
    """

    function: Callable[..., Any]
    parameters: Mapping[str, Any]

    def __init__(self, function: Callable[..., Any], **parameters: Any) -> None:
        for name in ("integration", "screen", "noise", "version"):
            object.__setattr__(self, name, parameters.pop(name, getattr(PairingRule, name)))
        object.__setattr__(self, "function", function)
        object.__setattr__(self, "parameters", parameters)
        if not fits(function, Callable):
            raise InputError(f"Rule takes a function, not {function!r}.")
        given = "female_values", "male_values", "allowed", "rng"
        check_call("A rule's function", function, *given, **parameters)
        self.__post_init__()

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "rule").strip("<>")

    @property
    def settings(self) -> dict[str, Any]:
        return {**self.parameters, "noise": self.noise}

    def _set(self, name: str, value: float) -> None:
        if name == "noise":
            super()._set(name, value)
        else:
            object.__setattr__(self, "parameters", {**self.parameters, name: value})

    def __repr__(self) -> str:
        options = {name: getattr(self, name) for name in ("integration", "screen", "noise")}
        shared = repr(PairingRule(**options, version=self.version)).partition("(")[2][:-1]
        given = [f"{name}={value!r}" for name, value in self.parameters.items()]
        return f"Rule({', '.join(filter(None, [self.name, *given, shared]))})"
