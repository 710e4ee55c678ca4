"""A whole analysis: a model, its rivals, and what their checks ask for."""

from dataclasses import fields
from inspect import signature
from typing import Any

from ..data.arguments import checked
from ..data.couples import Couples
from ..data.errors import InputError, suggest
from ..data.screening import ChoiceLog
from ..inference.families import family_module
from ..inference.results import Result
from ..inference.settings import Run, Sampling
from ..inference.verbs import Data, Model


@checked
def analyze(
    data: Data,
    model: Model | None = None,
    *,
    draws: int | None = None,
    tune: int | None = None,
    chains: int | None = None,
    target_accept: float | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
    **options: Any,
) -> dict[str, Result]:
    """Fit what the command fits: the model, its rivals, and what the checks then ask for.

    Give the results to `conclude` or `report`. The options of `sample` mean the same here.

    Args:
        data: `MatedPairs`, `MatingTrials`, a `ChoiceLog` or `Couples`.
        model: The model to start from; for pairs and trials, `Matching()` by default.
        options: The family's own, as on the command line. For pairs and trials, `classes` fixes
            the number of latent classes, and `rivals=False` fits only random mating beside the
            model.
    """
    run = Run.of(seed, cores, progress)
    sampling = Sampling(run.seed, run.cores, progress, draws, tune, chains, target_accept)
    family = {ChoiceLog: "screening", Couples: "couples"}.get(type(data), "matching")
    analysis = family_module("diagnostics", family if model is None else model.family).analysis
    known = [p.name for p in signature(analysis).parameters.values() if p.kind is p.KEYWORD_ONLY]
    for name in sorted(options.keys() - known):
        known += [one.name for one in fields(sampling)]
        raise InputError(f"analyze has no option {name!r} for these data. {suggest(name, known)}")
    return analysis(model, data, sampling, **options)
