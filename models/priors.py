"""Priors as data."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ..data.arguments import check_type, fits
from ..data.errors import InputError, suggest

# The least and the greatest value of a parameter.
Support = tuple[float, float]
REAL, POSITIVE, UNIT = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)
# A nested prior is drawn from this often, to find parameters that cannot be.
TRIAL_DRAWS = 200


@dataclass(frozen=True, init=False, repr=False)
class Prior:
    """A prior distribution, in the user's units.

    Args:
        name: Any univariate PyMC distribution, or "LogUniform" (with `lower` and `upper`).
        *unnamed: Refused, since distributions differ in the order of their parameters.
        **parameters: That distribution's parameters. Each is a number, or a `Prior` of its own,
            which is then estimated once for all the values that share this prior.

    Examples:
        `Prior("Gamma", alpha=2, beta=1)`, `Prior("LogUniform", lower=5, upper=400)`,
        `Prior("Normal", mu=0, sigma=Prior("HalfNormal", sigma=1))`
    """

    name: str
    parameters: "dict[str, float | Prior]"

    def __init__(self, name: str, /, *unnamed: float, **parameters: "float | Prior") -> None:
        check_type("name", name, str)
        if unnamed:
            raise InputError('Name each parameter of a prior: Prior("Normal", mu=0, sigma=1).')
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "parameters", parameters)
        self.__post_init__()
        if self.is_nested or not _is_plainly_valid(name, self.parameters):
            self._check_with_pymc()

    def __post_init__(self) -> None:
        for key, value in self.parameters.items():
            if not (isinstance(value, Prior) or (fits(value, float) and not math.isnan(value))):
                raise InputError(f"In {self!r}, {key} must be a number or a Prior.")
        plain = {key: np.asarray(value).item() for key, value in self.parameters.items()}
        object.__setattr__(self, "parameters", plain)

    def __repr__(self) -> str:
        given = "".join(f", {key}={value!r}" for key, value in self.parameters.items())
        return f'Prior("{self.name}"{given})'

    def __hash__(self) -> int:
        return hash((self.name, *sorted(self.parameters.items())))

    @property
    def is_nested(self) -> bool:
        """Whether any of its parameters has a prior."""
        return any(isinstance(value, Prior) for value in self.parameters.values())

    def variable(self, name: str, support: Support = REAL, **options: Any) -> Any:
        """A variable with this prior, in the PyMC model that is being built.

        It is cut to `support`. A nested prior becomes one scalar variable, such as `name_sigma`.
        """
        import pymc as pm

        given = {
            key: value.variable(f"{name}_{key}") if isinstance(value, Prior) else value
            for key, value in self.parameters.items()
        }
        low, high = self.support
        if not max(low, support[0]) < min(high, support[1]):
            raise InputError(f"{self!r} gives no weight to any value that {name} can take.")
        if self.name == "LogUniform":
            return _log_uniform(name, max(low, support[0]), min(high, support[1]), **options)
        if support[0] <= low and high <= support[1]:
            return _distribution(self.name)(name, **given, **options)
        lower, upper = (end if math.isfinite(end) else None for end in support)
        whole = _distribution(self.name).dist(**given)
        return pm.Truncated(name, whole, lower=lower, upper=upper, **options)

    def distribution(self, size: Any = None) -> Any:
        """This prior as a PyMC distribution that belongs to no model."""
        if self.name == "LogUniform":
            return _exp_of_uniform(self.parameters["lower"], self.parameters["upper"], size)
        given = {
            key: value.distribution(size) if isinstance(value, Prior) else value
            for key, value in self.parameters.items()
        }
        return _distribution(self.name).dist(**given, size=size)

    def log_density(self, value: Any) -> Any:
        """The log density at a PyTensor value, element by element. It must not be nested."""
        import pymc as pm

        return pm.logp(self.distribution(), value)

    def draw(self, size: int | tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        """Independent random draws."""
        given: Any = {
            key: value.draw(size, rng) if isinstance(value, Prior) else value
            for key, value in self.parameters.items()
        }
        # The default priors spare simulations and reports the slow import of PyMC.
        match self.name, sorted(given):
            case "LogUniform", _:
                return np.exp(rng.uniform(math.log(given["lower"]), math.log(given["upper"]), size))
            case "Uniform", ["lower", "upper"]:
                return rng.uniform(given["lower"], given["upper"], size)
            case "Normal", ["mu", "sigma"]:
                return rng.normal(given["mu"], given["sigma"], size)
            case "LogNormal", ["mu", "sigma"]:
                return rng.lognormal(given["mu"], given["sigma"], size)
            case "HalfNormal", ["sigma"]:
                return np.abs(rng.normal(0, given["sigma"], size))
        import pymc as pm

        distribution = _distribution(self.name).dist(**given, size=size)
        return np.asarray(pm.draw(distribution, 1, int(rng.integers(2**31)), mode="FAST_COMPILE"))

    @property
    def support(self) -> Support:
        """The least and the greatest value that it allows. An end that has a prior is open."""
        return _support(self)

    def _check_with_pymc(self) -> None:
        if self.name == "LogUniform":
            raise InputError(f"{self!r} needs the numbers lower and upper, with 0 < lower < upper.")
        signature = inspect.signature(_distribution(self.name).dist).parameters.values()
        known = [item.name for item in signature if "VAR" not in item.kind.name]
        for key in self.parameters:
            if key not in known:
                raise InputError(f"{self.name} has no parameter {key!r}. {suggest(key, known)}")
        rng = np.random.default_rng(0)
        try:
            with np.errstate(all="ignore"):
                value = self.draw(TRIAL_DRAWS if self.is_nested else 1, rng)
                density = 0 if self.is_nested else self.log_density(value).eval(mode="FAST_COMPILE")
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


def _is_plainly_valid(name: str, given: Mapping[str, Any]) -> bool:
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


@lru_cache(maxsize=256)
def _support(prior: Prior) -> Support:
    """PyMC's transform for a distribution maps the whole line onto its support."""
    import pymc as pm
    from pytensor.graph.traversal import ancestors

    given: Any = prior.parameters
    if prior.name == "LogUniform":
        return given["lower"], given["upper"]
    with pm.Model(model=None) as model:
        free = {key: pm.Flat(key) for key, value in given.items() if isinstance(value, Prior)}
        variable = _distribution(prior.name)("value", **given | free)
    if variable.dtype != "float64":
        raise InputError(f"{prior!r} is discrete, but these parameters are continuous.")
    transform = model.rvs_to_transforms[variable]
    if transform is None:
        return REAL
    ends: Any = transform.backward(pm.math.constant([-800.0, 800.0]), *variable.owner.inputs)
    if set(ancestors([ends])) & set(free.values()):
        return REAL
    with np.errstate(all="ignore"):
        low, high = sorted(ends.eval(mode="FAST_COMPILE").tolist())
    return low, high


def _exp_of_uniform(lower: Any, upper: Any, size: Any) -> Any:
    import pymc as pm

    return pm.math.exp(
        _distribution("Uniform").dist(pm.math.log(lower), pm.math.log(upper), size=size)
    )


def _log_uniform(name: str, lower: float, upper: float, **options: Any) -> Any:
    import pymc as pm
    from pymc.distributions.transforms import Interval

    bounds = np.float64(lower), np.float64(upper)
    within = Interval(*bounds)
    return pm.CustomDist(name, *bounds, dist=_exp_of_uniform, default_transform=within, **options)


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
