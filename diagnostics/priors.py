"""Priors as a report shows them."""

from ..inference.text import number
from ..models.priors import Prior


def in_brief(prior: Prior) -> str:
    """A prior with its numbers rounded, such as `Normal(mu=0, sigma=2.5)`."""
    given = [
        f"{key}={in_brief(value) if isinstance(value, Prior) else number(value)}"
        for key, value in prior.parameters.items()
    ]
    return f"{prior.name}({', '.join(given)})"
