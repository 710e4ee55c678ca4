"""What a new fit must pass, and a saved one need not."""

from ...data.screening import ChoiceLog
from ...models.expressions import check_labels
from ...models.screening import Screening
from ...models.screening.likelihood import Problem


def admit(model: Screening, log: ChoiceLog) -> Problem:
    """The problem of fitting a model to a log. Refuses a model that these choices do not allow."""
    problem = Problem.of(model, log)
    stages = problem.choices.stages
    # The first design is that of the class shares, which every chooser of the first stage has.
    for design, stage in zip(problem.layout.designs, [stages[0], *stages], strict=True):
        check_labels(design, log.frame, stage.rows)
    return problem
