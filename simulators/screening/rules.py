"""Screening rules as plain values in the user's units, and the choices that they make."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...data.errors import InputError, listed
from ...data.screening import ChoiceLog
from ...data.table import Table
from ...models.design import Design
from ...models.formula import Formula
from ...models.screening import Screening
from ...models.screening.attributes import ramps
from ...models.screening.names import Names, name_parameters

# The most pairs of people whose attributes are held at once.
BLOCK_SIZE = 500_000


@dataclass(frozen=True, eq=False)
class Rules:
    """A model with values for its parameters.

    Attributes:
        model: The specification.
        states: What was learned for the formula of the class shares, and for each stage's.
        values: Each parameter's [draw, class] values, by its name.
    """

    model: Screening
    states: tuple[Any, ...]
    values: Mapping[str, np.ndarray]

    @cached_property
    def designs(self) -> list[Design]:
        formulas = [self.model.predictors, *self.model.formulas]
        return [
            formula.restore(state) for formula, state in zip(formulas, self.states, strict=True)
        ]

    @cached_property
    def names(self) -> Names:
        return name_parameters(self.model, self.designs)

    def drawn(self, rng: np.random.Generator) -> "Rules":
        """The rules of one draw."""
        draw = rng.integers(len(self.values[self.names.intercepts[0]]))
        rules = replace(self, values={name: v[draw : draw + 1] for name, v in self.values.items()})
        vars(rules).update(designs=self.designs, names=self.names)
        return rules

    def choosers(
        self, frame: pd.DataFrame, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A class and [stage, chooser] intercepts for each row's chooser, under the first draw."""
        classes = range(self.model.classes)
        logits = np.array([self.logits(-1, frame, np.full(len(frame), k)) for k in classes])
        sds = [self.values[name][0, 0] for name in self.model.sd_names]
        sds = sds or [0] * len(self.model.stages)
        intercepts = np.array([rng.normal(0, sd, len(frame)) for sd in sds])
        return (logits + rng.gumbel(size=logits.shape)).argmax(axis=0), intercepts

    def logits(self, stage: int, frame: pd.DataFrame, own: np.ndarray) -> np.ndarray:
        """Each row's logit in its `own` class, under the first draw. Stage -1 is the class's."""
        intercept, design = self.names.intercepts[stage + 1], self.designs[stage + 1]
        if not len(frame):
            return np.empty(0)
        matrix, logits = design.matrix(frame), self.values[intercept][0][own]
        for term in design.terms:
            slopes, knots = (
                np.array([self.values[name][0] for name in names]).T
                for names in self.names.terms[term]
            )
            for k in range(self.model.classes):
                columns = matrix[own == k, term.columns]
                logits[own == k] += (
                    ramps(columns[:, 0], knots[k]) if term.knots else columns
                ) @ slopes[k]
        return logits

    def simulate(self, log: ChoiceLog, rng: np.random.Generator) -> ChoiceLog:
        """The log's options with new decisions. Rows that lack an attribute get none."""
        if log.weights:
            raise InputError("Choices cannot be simulated for a log with weights. Use trials=.")
        used = [*self.model.outcomes, *(c for f in self.model.formulas for c in f.columns)]
        if self.model.classes > 1 and "true_class" in [*used, *self.model.predictors.columns]:
            raise InputError("The simulated classes go in true_class. Rename the model's column.")
        rules, frame, (codes, ids) = self.drawn(rng), log.frame.copy(), log.choosers()
        usable = (codes >= 0) & ~self.model.predictors.missing(frame)
        present, firsts = np.unique(codes[usable], return_index=True)
        own = np.zeros(len(ids), dtype=int)
        intercepts = np.zeros((len(self.model.stages), len(ids)))
        own[present], intercepts[:, present] = rules.choosers(frame.loc[usable].iloc[firsts], rng)
        passes = np.where(usable, log.column(log.trials), np.nan)
        for stage, formula in enumerate(self.model.formulas):
            passes = np.where(formula.missing(frame) & (passes != 0), np.nan, passes)
            at = np.flatnonzero(passes > 0)
            logits = (
                rules.logits(stage, frame.iloc[at], own[codes[at]]) + intercepts[stage, codes[at]]
            )
            passes[at] = rng.binomial(passes[at].astype(np.int64), (1 + np.tanh(logits / 2)) / 2)
            frame[self.model.outcomes[stage]] = passes
        if self.model.classes > 1:
            frame["true_class"] = np.where(usable, own[codes] + 1.0, np.nan)
        return replace(log, frame=frame)


@dataclass(frozen=True, eq=False, repr=False)
class FittedScreen:
    """Fitted rules as the screen of a pairing rule: a target must pass every stage.

    Attributes:
        rules: The rules. Each market gets one of their draws, and each judge a class.
        columns: For each variable of the formulas, where the couples' table holds it.
    """

    rules: Rules
    columns: Mapping[str, str]

    def __post_init__(self) -> None:
        for name, source in self.columns.items():
            if not isinstance(source, str) or not re.search(r"\b(judge|target)\.", source):
                raise InputError(
                    f'columns[{name!r}] must be "judge.<column>", "target.<column>" or arithmetic '
                    f"on those, not {source!r}."
                )
            if name in self.rules.model.predictors.columns and "target." in source:
                raise InputError(f'{name} predicts the class, so it must be a "judge." column.')

    def __repr__(self) -> str:
        return f"FittedScreen({self.rules.model!r}, columns={dict(self.columns)})"

    def passes(
        self, judges: pd.DataFrame, targets: pd.DataFrame, rng: np.random.Generator
    ) -> np.ndarray:
        """Whether each judge lets each target through."""
        rules, model, everyone = self.rules.drawn(rng), self.rules.model, np.arange(len(judges))
        people = {"judge": Table(judges), "target": Table(targets)}
        own, intercepts = rules.choosers(
            self._pairs(model.predictors, people, everyone, everyone), rng
        )
        passed = np.ones((len(judges), len(targets)), dtype=bool)
        step = max(1, BLOCK_SIZE // max(len(targets), 1))
        for first in range(0, len(judges), step):
            for stage, formula in enumerate(model.formulas):
                judge, target = np.nonzero(passed[first : first + step])
                judge += first
                logits = rules.logits(
                    stage, self._pairs(formula, people, judge, target), own[judge]
                )
                passed[judge, target] = (
                    rng.logistic(size=len(judge)) < logits + intercepts[stage, judge]
                )
        return passed

    def _pairs(
        self, formula: Formula, people: Mapping[str, Table], judge: np.ndarray, target: np.ndarray
    ) -> pd.DataFrame:
        def column(source: str) -> Any:
            side, _, name = source.partition(".")
            if side not in people:
                raise InputError(f'In a screen, write "judge.{source}" or "target.{source}".')
            table = people[side]
            missing = Formula.is_missing(table, name)
            if missing.any():
                raise InputError(
                    f"The screen needs {name}, which is missing for {listed(table.rows[missing])}. "
                    "Fill it in, or remove those people."
                )
            return table.frame[table.find(name)].array[judge if side == "judge" else target]

        columns = {}
        for name in formula.columns:
            source = self.columns[name]
            if re.fullmatch(r"(judge|target)\.((?!judge\.|target\.)[^*/+])+", source):
                columns[name] = column(source)
                continue
            arithmetic = Formula(f"I({source})")
            parts = pd.DataFrame({part: column(part) for part in arithmetic.columns})
            columns[name] = arithmetic.restore(None).matrix(parts)[:, 0]
        return pd.DataFrame(columns, index=pd.RangeIndex(len(judge)))
