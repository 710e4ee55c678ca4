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
from .checking import class_checks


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
            models = _with_sound_classes(models, first, data, sampling.seed)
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


def _with_sound_classes(
    models: dict[str, Preference], first: Preference, data: Any, seed: int
) -> dict[str, Preference]:
    """The models, with as many of BIC's classes as pass their checks.

    Classes are slow to sample. If none pass, no answer can rest on them, and their best will do.
    """
    classed = [model for model in models.values() if model.classes > first.classes]
    if not classed:
        return models
    kept = [min(classed, key=lambda model: maximum(model, data, seed).bic)]
    for classes in range(classed[0].classes, first.classes, -1):
        fewer = [replace(model, classes=classes) for model in classed]
        if any(all(x.ok for x in class_checks(maximum(model, data, seed))) for model in fewer):
            kept = fewer
            break
    plain = {name: model for name, model in models.items() if model.classes == first.classes}
    return plain | {name_of(model, first): model for model in kept}
