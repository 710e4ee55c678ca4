"""Names for the coefficients that are neither the model's own nor barred by PyMC or xarray."""

from collections.abc import Iterator, Mapping, Sequence

from ..priors import Prior

SDS = ("couple_sd", "residual_sd")
# The other rows of a summary, and the dimensions of all draws.
RESERVED = ("intercept", *SDS, "partner_correlation", "chain", "draw")


def without_slash(name: str) -> str:
    return name.replace("/", "÷")


def coefficient_names(columns: Sequence[str], priors: Mapping[str, Prior]) -> list[str]:
    """The intercept and then the design's columns, in back quotes where a name is taken."""
    nested = [name for key, prior in priors.items() for name in nested_names(key, prior)]
    names, taken = ["intercept"], {*RESERVED, *nested}
    for name in map(without_slash, columns):
        # PyMC keeps a colon at either end, and two underscores last, for its own names.
        is_barred = name.startswith(":") or name.endswith((":", "__"))
        name = f"`{name}`" if is_barred or name.partition("[")[0] in RESERVED else name
        while name in taken:
            name = f"`{name}`"
        names.append(name)
        taken.add(name)
    return names


def nested_names(name: str, prior: Prior) -> Iterator[str]:
    """The variables that a prior's own priors add."""
    for key, value in prior.parameters.items():
        if isinstance(value, Prior):
            yield f"{name}_{key}"
            yield from nested_names(f"{name}_{key}", value)
