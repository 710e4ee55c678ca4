"""A whole analysis of a log: rivals by maximum likelihood, and the posterior of the best."""

from dataclasses import replace
from typing import Any

from ...data.arguments import check_type
from ...data.errors import InputError
from ...data.screening import ChoiceLog
from ...inference.findings import Survey
from ...inference.results import Result
from ...inference.screening import sample
from ...inference.screening.admission import admit
from ...inference.screening.rivals import best_rival, fit_rival, name_of, usual_rivals
from ...inference.settings import Sampling
from ...models.screening import Screening
from ..advice import differences


def analysis(
    model: Screening | None,
    log: ChoiceLog,
    sampling: Sampling,
    *,
    classes: int | None = None,
    chooser_intercepts: bool | None = None,
) -> dict[str, Result]:
    """See `matechoice.analyze`. BIC chooses what neither the options nor the model settle."""
    if model is None:
        raise InputError(
            'A log of choices needs a model: analyze(log, Screening("browse ~ spline(age_gap)")).'
        )
    check_type("chooser_intercepts", chooser_intercepts, bool | None)
    # Class predictors need classes, so two say nothing of their number.
    if classes is None and model.classes > (2 if model.class_predictors else 1):
        classes = model.classes
    if chooser_intercepts is None and model.chooser_intercepts:
        chooser_intercepts = True
    count = 1 if classes is None else classes  # A refusal shows before the search.
    admit(model.changed(classes=count, chooser_intercepts=bool(chooser_intercepts)), log)
    rivals = usual_rivals(model, log, sampling, classes, chooser_intercepts)
    best = best_rival(rivals, model, chooser_intercepts)
    posterior = fit_rival(sample, best, model, log, sampling)
    # The answer rests on the posterior. Refitting each rival for unused columns would take long.
    rivals = {name: replace(rival, surveyed=Survey()) for name, rival in rivals.items()}
    return {f"posterior of {name_of(best)}": posterior, **rivals}


def command_options(model: Screening, base: Screening) -> dict[str, Any] | None:
    """The command's options for a change of model. It has none for priors."""
    options = differences(model, base)
    if options.pop("priors", None):
        return None
    if model.classes == 1:
        options.pop("class_predictors", None)
    return {"stage" if name == "stages" else name: value for name, value in options.items()}
