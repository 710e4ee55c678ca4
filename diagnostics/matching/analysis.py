"""The fits of a whole analysis of pairs or trials."""

from dataclasses import replace
from typing import Any

from ...inference.matching import sample
from ...inference.matching.hypotheses import random_mating
from ...inference.matching.rivals import maximum, name_of, usual_rivals
from ...inference.progress import progress_bar
from ...inference.results import Fit
from ...inference.settings import Sampling
from ...models.matching import Matching, Preference
from ...models.matching.prepare import prepare
from ..studies import checks_of
from .checks import class_checks


def analysis(
    model: Preference | None,
    data: Any,
    sampling: Sampling,
    *,
    classes: int | None = None,
    rivals: bool = True,
) -> dict[str, Fit]:
    first = Matching() if model is None else model
    first = first if classes is None else replace(first, classes=classes)
    prepare(first, data)
    models = {name_of(one, first): one for one in (random_mating(first), first)}
    models = dict(reversed(models.items()))
    if rivals:
        with progress_bar("Finding rivals (the first run also compiles)", show=sampling.progress):
            models = usual_rivals(first, data, sampling, search_classes=classes is None)
            models = _without_spare_classes(models, first, data, sampling.seed)
    fits = {}
    with progress_bar(f"Fitting {len(models)} models", len(models), sampling.progress) as advance:
        for name, rival in models.items():
            fits[name] = sample(rival, data, sampling)
            advance()
    # The search for classes is over, but a check may ask for another rule or pooling.
    failed = checks_of(next(iter(fits.values())), sampling.cores).failed if rivals else []
    for advice in (advice for check in failed for advice in check.remedies):
        asked = advice.model
        if asked is not None and not advice.reading and asked.classes == first.classes:
            name = name_of(asked, first)
            fits[name] = fits.get(name) or sample(asked, data, sampling)
    return fits


def _without_spare_classes(
    models: dict[str, Preference], first: Preference, data: Any, seed: int
) -> dict[str, Preference]:
    """Classes are slow to sample. Where no answer can rest on them, their best model will do."""
    maxima = {k: maximum(m, data, seed) for k, m in models.items() if m.classes > first.classes}
    if any(all(check.ok for check in class_checks(one)) for one in maxima.values()):
        return models
    spare = sorted(maxima, key=lambda name: maxima[name].bic)[1:]
    return {name: model for name, model in models.items() if name not in spare}
