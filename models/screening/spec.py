"""The specification of a screening model, and the rows of a log that it can use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ...data.arguments import checked
from ...data.errors import InputError, check_count, check_limit
from ...data.screening import ChoiceLog
from ...data.table import Table, dropped_rows
from ..formula import Formula
from ..priors import Prior, check_priors
from ..spec import Spec

MOST_CLASSES = 20
MOST_STAGES = 10
# The names of the parameters of the class shares start with this.
CLASS = "class"


@dataclass(frozen=True, eq=False)
class Decisions:
    """One stage of a log. Each array has an entry per row.

    Attributes:
        outcome: The stage's column.
        used: Whether the row reached the stage and has every value that it needs.
        lost: Whether it reached the stage and lacks one.
        trials: The number of options that reached the stage.
        passes: The number that passed.
    """

    outcome: str
    used: np.ndarray
    lost: np.ndarray
    trials: np.ndarray
    passes: np.ndarray


@checked
@dataclass(frozen=True, init=False, repr=False)
class Screening(Spec):
    """Choosers of several latent classes, who pass or reject options in stages.

    Args:
        *stages: A formula per stage, in order, such as `"browse ~ spline(age_gap) + C(smokes)"`.
            `spline(x)` has two free knots, `spline(x, knots=1)` one, and `spline(x, at=[2, 5])`
            fixed ones.
        classes: The number of kinds of chooser, each with its own rule at every stage.
        class_predictors: Chooser-level terms on which the class shares depend, such as
            `"age + C(education)"`.
        chooser_intercepts: Whether each chooser has a pickiness of their own at each stage.
        priors: Priors in the user's units, by the names in `summary()` without the class.
            `"browse.age_gap.slope"` and `"browse.age_gap.knot"` cover a whole spline, and
            the level of a stage is `"browse.intercept_at_means"`.
    """

    family: ClassVar[str] = "screening"

    stages: tuple[str, ...] = field(repr=False)
    classes: int = 1
    class_predictors: str | None = None
    chooser_intercepts: bool = False
    priors: Mapping[str, Prior] = field(default_factory=dict, hash=False)

    def __init__(
        self,
        *stages: str,
        classes: int = 1,
        class_predictors: str | None = None,
        chooser_intercepts: bool = False,
        priors: Mapping[str, Prior] | None = None,
    ) -> None:
        vars(self).update(
            stages=stages,
            classes=classes,
            class_predictors=class_predictors,
            chooser_intercepts=bool(chooser_intercepts),
            priors=dict(priors or {}),
        )
        self.__post_init__()

    def __post_init__(self) -> None:
        check_count("classes", self.classes)
        vars(self)["classes"] = int(self.classes)
        check_limit("latent classes", self.classes, MOST_CLASSES)
        check_limit("stages", len(self.stages), MOST_STAGES)
        check_priors(self.priors, self.priors)
        if not self.stages or not all(formula.outcome for formula in self.formulas):
            raise InputError('Give a formula per stage, with its outcome: "browse ~ spline(age)".')
        if len(set(self.outcomes)) < len(self.stages):
            raise InputError("Two stages have the same outcome. Give each its own column.")
        for position, formula in enumerate(self.formulas):
            for name in set(formula.columns) & set(self.outcomes[position:]):
                raise InputError(f"The outcome {name} cannot predict itself or an earlier stage.")
        if self.class_predictors is not None:
            if self.classes == 1:
                raise InputError("class_predictors= needs classes=2 or more.")
            if self.predictors.outcome or self.predictors.has_spline:
                raise InputError('class_predictors= takes no outcome or spline: "age + C(degree)".')

    def __repr__(self) -> str:
        options = super().__repr__().removeprefix("Screening(")[:-1]
        return f"Screening({', '.join(filter(None, [*map(repr, self.stages), options]))})"

    @cached_property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(map(Formula, self.stages))

    @cached_property
    def predictors(self) -> Formula:
        """The formula of the class shares."""
        return Formula(self.class_predictors or "1")

    @property
    def outcomes(self) -> list[str]:
        """Each stage's column."""
        return [str(formula.outcome) for formula in self.formulas]

    @property
    def prefixes(self) -> list[str]:
        """How the names of parameters start: for the class shares, and then for each stage."""
        return [CLASS, *(f"`{name}`" if name == CLASS else name for name in self.outcomes)]

    @property
    def sd_names(self) -> list[str]:
        """The names of the SDs of any chooser intercepts."""
        return [f"{prefix}.chooser_sd" for prefix in self.prefixes[1:] if self.chooser_intercepts]

    def changed(self, **changes: Any) -> "Screening":
        """A copy with other `stages` or options. Priors that no longer apply are left out."""
        names = ("stages", "classes", "class_predictors", "chooser_intercepts", "priors")
        options = {name: getattr(self, name) for name in names} | changes
        if options["classes"] == 1:
            options["class_predictors"] = None
        options["priors"] = {
            name: prior
            for name, prior in options["priors"].items()
            if (options["classes"] > 1 or self._prefix_of(name) != CLASS)
            and (options["chooser_intercepts"] or name not in self.sd_names)
        }
        return Screening(*options.pop("stages"), **options)

    def _prefix_of(self, name: str) -> str:
        return max((p for p in self.prefixes if name.startswith(f"{p}.")), key=len, default="")

    def with_degree(self, degree: int, frame: pd.DataFrame | None = None) -> "Screening":
        """The model with polynomials for its splines, and default priors. Degree 1 is a line."""
        stages = [formula.with_degree(degree, frame).text for formula in self.formulas]
        return self.changed(stages=stages, priors={})

    def decisions(self, log: ChoiceLog) -> tuple[list[Decisions], pd.DataFrame]:
        """Each stage's decisions, and the record of the rows left out."""
        if not isinstance(log, ChoiceLog):
            raise InputError(f"Screening needs a ChoiceLog, not {type(log).__name__}.")
        table = Table(log.frame)
        trials, earlier = log.column(log.trials), log.trials
        weights = log.column(log.weights)
        reached = (trials != 0) & (weights != 0)
        needs = [*filter(None, [log.chooser, log.trials, log.weights]), *self.predictors.columns]
        stages, rows, reasons = [], [], []
        for outcome, formula in zip(self.outcomes, self.formulas, strict=True):
            passes = log.passes(outcome)
            why = f"which is more than {earlier!r}. Correct one of them"
            if not log.trials:
                why = f"but that row did not pass {earlier!r}. Correct it, or reorder the stages"
            table.refuse(passes > trials, table.find(outcome), why)
            used = reached.copy()
            for name in [*needs, outcome, *formula.columns]:
                lacking = used & Formula.is_missing(table, name)
                rows.append(table.rows[lacking])
                since = f" (left out from stage {outcome} on)" if stages else ""
                reasons += [f"{name} is missing{since}"] * len(rows[-1])
                used &= ~lacking
            stages.append(Decisions(outcome, used, reached & ~used, trials, passes))
            reached, needs, earlier = used & (passes > 0), [], outcome
            trials = np.where(trials == 0, 0, passes)
        dropped = dropped_rows(np.concatenate(rows), reasons)
        return stages, dropped.sort_values("row", ignore_index=True)
