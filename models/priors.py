"""Priors as data."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..data.errors import InputError, suggest


@dataclass(frozen=True, init=False, repr=False)
class Prior:
    """A prior distribution, in the user's units.

    Args:
        name: Any univariate PyMC distribution, or "LogUniform" (with `lower` and `upper`).
        *unnamed: Refused, since distributions differ in the order of their parameters.
        **parameters: That distribution's parameters, as numbers.

    Examples:
        `Prior("Gamma", alpha=2, beta=1)`, `Prior("LogUniform", lower=5, upper=400)`
    """

    name: str
    parameters: dict[str, float]

    def __init__(self, name: str, /, *unnamed: float, **parameters: float) -> None:
        if unnamed:
            raise InputError('Name each parameter of a prior: Prior("Normal", mu=0, sigma=1).')
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "parameters", parameters)
        self.__post_init__()
        if not _is_plainly_valid(name, parameters):
            self._check_with_pymc()

    def __post_init__(self) -> None:
        for key, value in self.parameters.items():
            if not isinstance(value, Real) or math.isnan(value):
                raise InputError(f"In {self!r}, {key} must be a number.")
        numbers = {key: np.asarray(value).item() for key, value in self.parameters.items()}
        object.__setattr__(self, "parameters", numbers)

    def __repr__(self) -> str:
        given = "".join(f", {key}={value!r}" for key, value in self.parameters.items())
        return f'Prior("{self.name}"{given})'

    def __hash__(self) -> int:
        return hash((self.name, *sorted(self.parameters.items())))

    def variable(self, name: str, **options: Any) -> Any:
        """A variable with this prior, in the PyMC model that is being built."""
        import pymc as pm

        if self.name != "LogUniform":
            return _distribution(self.name)(name, **self.parameters, **options)
        logarithm = pm.Uniform(f"log_{name}", *self._log_bounds, **options)
        return pm.Deterministic(name, pm.math.exp(logarithm), dims=options.get("dims"))

    def distribution(self, size: Any = None) -> Any:
        """This prior as a PyMC distribution that belongs to no model."""
        import pymc as pm

        if self.name == "LogUniform":
            return pm.math.exp(_distribution("Uniform").dist(*self._log_bounds, size=size))
        return _distribution(self.name).dist(**self.parameters, size=size)

    def log_density(self, value: Any) -> Any:
        """The log density at a PyTensor value, element by element."""
        import pymc as pm

        return pm.logp(self.distribution(), value)

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Random draws."""
        given = self.parameters
        if self.name == "LogUniform":
            return np.exp(rng.uniform(*self._log_bounds, size))
        # The default priors spare simulations and reports the slow import of PyMC.
        match self.name, sorted(given):
            case "Uniform", ["lower", "upper"]:
                return rng.uniform(given["lower"], given["upper"], size)
            case "Normal", ["mu", "sigma"]:
                return rng.normal(given["mu"], given["sigma"], size)
            case "LogNormal", ["mu", "sigma"]:
                return rng.lognormal(given["mu"], given["sigma"], size)
            case "HalfNormal", ["sigma"]:
                return np.abs(rng.normal(0, given["sigma"], size))
        import pymc as pm

        seed = int(rng.integers(2**31))
        return np.asarray(pm.draw(self.distribution(size), random_seed=seed, mode="FAST_COMPILE"))

    @property
    def _log_bounds(self) -> tuple[float, float]:
        return math.log(self.parameters["lower"]), math.log(self.parameters["upper"])

    def _check_with_pymc(self) -> None:
        if self.name == "LogUniform":
            raise InputError(f"{self!r} needs lower and upper, with 0 < lower < upper.")
        signature = inspect.signature(_distribution(self.name).dist).parameters.values()
        known = [item.name for item in signature if "VAR" not in item.kind.name]
        for key in self.parameters:
            if key not in known:
                raise InputError(f"{self.name} has no parameter {key!r}. {suggest(key, known)}")
        try:
            with np.errstate(all="ignore"):
                value = self.draw(1, np.random.default_rng(0))
                density = self.log_density(value).eval(mode="FAST_COMPILE")
        except (TypeError, ValueError, NotImplementedError) as error:
            reason = str(error).splitlines()[0] if str(error) else "it cannot be drawn from"
            raise InputError(
                f"{self!r} is not a proper distribution: {reason.rstrip('.')}."
            ) from None
        if np.isnan(density).any() or not np.isfinite(value).all():
            raise InputError(f"{self!r} is not a proper distribution. Check its parameters.")


def check_priors(priors: Mapping[str, object], names: Iterable[str]) -> None:
    """Refuse a `priors=` dict with a misspelt name, or with something that is not a prior."""
    names = list(names)
    for name, prior in priors.items():
        if name not in names:
            raise InputError(f"No parameter is named {name!r} in priors. {suggest(name, names)}")
        if not isinstance(prior, Prior):
            raise InputError(f"priors[{name!r}] must be a Prior, not {prior!r}.")


def _is_plainly_valid(name: str, given: Mapping[str, float]) -> bool:
    """Whether a common prior is valid, which is known without the slow import of PyMC."""
    if not all(map(math.isfinite, given.values())):
        return False
    keys = set(given)
    if name in ("Uniform", "LogUniform") and keys == {"lower", "upper"}:
        return (0 if name == "LogUniform" else -math.inf) < given["lower"] < given["upper"]
    forms = {
        "Normal": {"mu", "sigma"},
        "LogNormal": {"mu", "sigma"},
        "HalfNormal": {"sigma"},
        "StudentT": {"nu", "mu", "sigma"},
        "Exponential": {"lam"},
        "Gamma": {"alpha", "beta"},
        "Beta": {"alpha", "beta"},
    }
    return forms.get(name) == keys and all(given[key] > 0 for key in keys - {"mu"})


def _distribution(name: str) -> Any:
    from pymc.distributions import continuous, discrete

    known = {
        key: value
        for module in (continuous, discrete)
        for key in module.__all__
        if isinstance(value := getattr(module, key), type)
    }
    if name not in known:
        options = [*known, "LogUniform"]
        raise InputError(f"There is no distribution {name!r}. {suggest(name, options)}")
    return known[name]
