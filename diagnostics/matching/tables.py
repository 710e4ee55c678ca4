"""The tables and the record of a report."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pandas as pd

from ...data.errors import InputError
from ...inference.matching import tolerance
from ...inference.results import Estimate, Fit
from ...models.matching.defaults import IN_WORDS
from ...models.matching.layout import Layout, Variable
from ...models.matching.specs import is_fixed
from ..parts import Section
from .evidence import evidence, is_random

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


def sections(result: Fit | Estimate) -> list[Section]:
    return list(_sections(result))


def record(result: Fit | Estimate) -> dict[str, str]:
    data = result.data
    counts = (f"{n:,} {str(name).replace('_', ' ')}" for name, n in data.counts().sum().items())
    entries = {"Traits": ", ".join(data.traits), "Data": ", ".join(counts)}
    if data.groups:
        entries["Groups"] = f"{len(data.groups):,}"
    if isinstance(result, Fit) and result.has_known_priors:
        layout = Layout(result.model, data)
        for name, variable in layout.variables.items():
            if variable.role != "strength":
                priors = dict.fromkeys(_prior(layout, variable, given) for given in variable.given)
                entries[f"Prior of {name}"] = "; ".join(priors)
    return entries


def _sections(result: Fit | Estimate) -> Iterator[Section]:
    table, data = result.summary(), result.data
    names = Layout(result.model, data).shown
    text = [meaning for name, meaning in MEANINGS.items() if name in names]
    if isinstance(result, Fit) and "alpha" in names:
        text.append(
            "An interval for alpha never includes 0, so it is no evidence of preference: the "
            "test against random mating is."
        )
    yield Section("Parameters, with 95% intervals", " ".join(text), table)
    if getattr(result, "kind", "") != "prior" and not is_random(result):
        with suppress(InputError):  # For a rule with no best partner.
            text = (
                "Within this range, mating is at least 90% as likely as with the best partner. "
                "The interval is for its half-width."
            )
            yield Section("Tolerance", text, tolerance(result).rename_axis("for"))
        if len(data.traits) > 1 and not getattr(result, "is_changed", False):
            tests = pd.DataFrame(
                {"p": [evidence(result.model, data, result.seed, trait) for trait in data.traits]},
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


def _prior(layout: Layout, variable: Variable, given: Any) -> str:
    if is_fixed(given):
        return f"fixed at {given:g}"
    if layout.is_partial and variable.role in ("alpha", "offset") and not variable.parent:
        return f"{'log-normal' if variable.role == 'alpha' else 'normal'} about the typical value"
    return IN_WORDS[variable.role] if given is None else repr(given)
