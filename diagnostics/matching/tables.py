"""The tables and the record of a report."""

from collections.abc import Iterator
from contextlib import suppress

import pandas as pd

from ...data.errors import InputError
from ...inference.matching import tolerance
from ...inference.results import Estimate, Fit
from ...models.matching.layout import Layout, Scalar
from ...models.matching.specs import is_fixed
from ..parts import Section
from .verdict import evidence, is_random

MEANINGS = {
    "alpha": "alpha is the strength of preference, per squared unit of the trait.",
    "strength": "strength is alpha times the variance on offer (αV), which has no units.",
    "delta": "delta is the preferred difference, female less male.",
    "optimum": "optimum is the preferred value of the chosen sex's trait.",
    "slope": "slope is the gain in log mating rate per unit of the chosen sex's trait.",
    "gamma": "gamma is the probability of mating with the best partner.",
    "alpha_spread": "Spreads are SDs among groups: of log alpha, and of delta.",
    "female_mean": "Means and SDs are those of the whole population, paired or not.",
}
DEFAULT_PRIORS = {
    "alpha": "αV/(1 + αV) is uniform on 0 to 1",
    "delta": "normal about the difference between the means, with SD 2√V",
    "optimum": "normal about the chosen sex's mean, with SD 2√V",
    "slope": "normal about 0, with SD 1/√V",
    "correlation": "uniform over correlation matrices",
    "share": "Dirichlet, with concentration 4",
    "mean": "normal about the sample's mean, with 10 times its SD (2 times for latent classes)",
    "sd": "log-normal about the sample's SD, with 1 for the SD of the logarithm",
}


def sections(result: Fit | Estimate) -> list[Section]:
    return list(_sections(result))


def record(result: Fit | Estimate) -> dict[str, str]:
    data = result.data
    counts = (f"{n:,} {str(name).replace('_', ' ')}" for name, n in data.counts().sum().items())
    entries = {"Traits": ", ".join(data.traits), "Data": ", ".join(counts)}
    if data.groups:
        entries["Groups"] = f"{len(data.groups):,}"
    if isinstance(result, Fit):
        layout = Layout(result.model, data)
        for name, scalars in layout.variables.items():
            priors = dict.fromkeys(_prior(layout, scalar) for scalar in scalars)
            entries[f"Prior of {name}"] = "; ".join(priors)
    return entries


def _sections(result: Fit | Estimate) -> Iterator[Section]:
    table, data = result.summary(), result.data
    names = {str(label).partition("[")[0] for label in table.index}
    text = [meaning for name, meaning in MEANINGS.items() if name in names]
    if isinstance(result, Fit) and "alpha" in names:
        text.append(
            "An interval for alpha never includes 0, so it is no evidence of preference: the "
            "comparison with random mating is."
        )
    yield Section("Parameters, with 95% intervals", " ".join(text), table)
    if getattr(result, "kind", "") != "prior" and not is_random(result):
        with suppress(InputError):  # For a rule with no best partner.
            text = (
                "Within this range, mating is at least 90% as likely as with the best partner. "
                "The interval is for its half-width."
            )
            yield Section("Tolerance", text, tolerance(result).rename_axis("for"))
        if len(data.traits) > 1:
            tests = pd.DataFrame(
                {"p": [evidence(result, trait) for trait in data.traits]},
                pd.Index(data.traits, name="trait"),
                dtype=float,
            )
            text = (
                "A test of no preference by each trait, with the others allowed for. A trait that "
                "only goes along with a chosen one seldom has a small p."
            )
            yield Section("Which traits are chosen", text, tests)
    if data.groups:
        yield Section("Sample sizes", "", data.counts())


def _prior(layout: Layout, scalar: Scalar) -> str:
    if is_fixed(scalar.given):
        return f"fixed at {scalar.given:g}"
    if scalar.role in ("alpha", "offset") and not layout.is_leading(scalar):
        return f"{'log-normal' if scalar.role == 'alpha' else 'normal'} about the typical value"
    if scalar.given is not None:
        return repr(scalar.given)
    if scalar.role == "alpha" and getattr(layout.model, "disassortative", False):
        return "−2αV is uniform on 0 to 1"
    key = layout.model.offset if scalar.role == "offset" else scalar.role
    return DEFAULT_PRIORS.get(key) or repr(layout.default_prior(scalar))
