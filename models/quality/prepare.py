"""The model checked against a sample: its rows, its terms and its priors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...data.errors import InputError
from ...data.table import Table, dropped_rows
from ..centring import Centring, centre
from ..design import Design
from ..priors import Prior, check_priors
from .names import SDS, coefficient_names, without_slash
from .spec import RelationshipQuality

# A priori, one SD of a predictor moves the outcome by this many of its own SDs, give or take.
PRIOR_WIDTH = 2.5


@dataclass(frozen=True, eq=False)
class Rows:
    """The people whom a model can use. Partners are next to each other.

    Attributes:
        people: Each one's position among the women in couples and then the men.
        couples: Each one's couple, by position.
        matrix: The [person, term] predictors, with the intercept first.
        outcome: On the model's scale.
    """

    people: np.ndarray
    couples: np.ndarray
    matrix: np.ndarray
    outcome: np.ndarray

    @cached_property
    def pairs(self) -> np.ndarray:
        """The first row of each couple in which both can be used."""
        return np.flatnonzero(self.couples[1:] == self.couples[:-1])

    @cached_property
    def alone(self) -> np.ndarray:
        """The rows of those whose partner cannot be used."""
        return np.setdiff1d(np.arange(len(self.couples)), [self.pairs, self.pairs + 1])

    def split(self, values: Any) -> list[Any]:
        """Rows as three independent kinds: partners' sums, their differences, and lone people."""
        first, second = values[self.pairs], values[self.pairs + 1]
        return [(first + second) / np.sqrt(2), (first - second) / np.sqrt(2), values[self.alone]]


def variances(couple_sd: Any, residual_sd: Any) -> list[Any]:
    """The variance of each kind of row that `Rows.split` gives."""
    return [residual_sd**2 + weight * couple_sd**2 for weight in (2, 0, 1)]


@dataclass(frozen=True, eq=False)
class Prepared:
    """A model checked against a sample.

    Attributes:
        model: The specification.
        design: The formula's terms.
        shift: The mean and the SD by which the outcome is standardised, or 0 and 1.
        frame: The women in couples and then the men, with the columns that the formula needs.
        saved_names: The coefficients of a saved fit whose default priors were for columns that
            were only moved to their means.
    """

    model: RelationshipQuality
    design: Design
    shift: tuple[float, float]
    frame: pd.DataFrame
    saved_names: list[str] | None = None

    @cached_property
    def names(self) -> list[str]:
        """The coefficients."""
        return self.saved_names or coefficient_names(self.design.names, self._given)

    def own(self, name: str) -> str:
        """The name of a variable that only the graph needs. It gives way to a coefficient's."""
        while any(taken == name or taken.startswith(f"{name}_") for taken in self.names):
            name += "'"
        return name

    @cached_property
    def rows(self) -> Rows:
        return self.rows_of(self.frame)

    def rows_of(self, frame: pd.DataFrame, needs_outcome: bool = True) -> Rows:
        """The usable rows of this sample's frame, or of another's."""
        people = _usable(self.model, frame, needs_outcome)
        used = frame.iloc[people]
        matrix = np.column_stack([np.ones(len(used)), self.design.matrix(used)])
        outcome = Table(used).numbers(self.model.outcome) if needs_outcome else np.empty(0)
        couples = people % (len(frame) // 2)
        return Rows(people, couples, matrix, (outcome - self.shift[0]) / self.shift[1])

    @property
    def dropped(self) -> pd.DataFrame:
        """Those in couples who lack a value."""
        left_out = np.setdiff1d(np.arange(len(self.frame)), self.rows.people)
        no_outcome = np.isnan(Table(self.frame).numbers(self.model.outcome))[left_out]
        reasons = np.where(no_outcome, f"no {self.model.outcome}", "a predictor is missing")
        return dropped_rows(self.frame.index[left_out], reasons.tolist())

    @cached_property
    def centring(self) -> Centring:
        """The columns on which the default priors are set."""
        columns = self.rows.matrix[:, 1:]
        if self.saved_names is None:
            return centre(self.design, columns)
        to_written = np.eye(len(self.names))
        to_written[0, 1:] = -columns.mean(axis=0)
        return Centring(to_written, np.append(1, columns.std(axis=0)))

    @cached_property
    def from_priors(self) -> np.ndarray:
        """The matrix to the coefficients from what their `priors` are for.

        A default prior, and any for the intercept, is for a centred coefficient.
        """
        as_written = [name in self._given for name in self.names[1:]]
        return self.centring.from_priors(np.array([False, *as_written]))

    @cached_property
    def priors(self) -> dict[str, Prior]:
        """The prior of each coefficient, and then of the two SDs."""
        mean, sd = 0.0, 1.0
        if not self.model.standardize:
            mean, sd = self.rows.outcome.mean(), self.rows.outcome.std()
        priors = {
            name: Prior("Normal", mu=0.0 if k else mean, sigma=PRIOR_WIDTH * sd / spread)
            for k, (name, spread) in enumerate(zip(self.names, self.centring.sds, strict=True))
        }
        priors |= dict.fromkeys(SDS, Prior("HalfNormal", sigma=sd))
        check_priors(self._given, priors)
        return priors | self._given

    @cached_property
    def _given(self) -> dict[str, Prior]:
        return {without_slash(name): prior for name, prior in self.model.priors.items()}


def prepare(model: RelationshipQuality, frame: pd.DataFrame) -> Prepared:
    """Check a model against the women in couples and then the men, in the same order."""
    used = frame.iloc[_usable(model, frame)]
    design = model.parsed.learn(used)
    for term in design.terms:
        if term.kind == "spline":
            raise InputError(f"{term.label}: this model has no splines. Use poly(x, 2) or log(x).")
    outcome = Table(used).numbers(model.outcome)
    if np.ptp(outcome) == 0:
        raise InputError(f"Everyone has the same {model.outcome}, so there is nothing to explain.")
    shift = (outcome.mean(), outcome.std(ddof=1)) if model.standardize else (0.0, 1.0)
    prepared = Prepared(model, design, shift, frame)
    _check_variation(prepared.rows, model.outcome)
    return prepared


def _usable(model: RelationshipQuality, frame: pd.DataFrame, outcome: bool = True) -> np.ndarray:
    missing = model.parsed.missing(frame)
    if outcome:
        missing |= np.isnan(Table(frame).numbers(model.outcome))
    by_couple = np.arange(len(frame)).reshape(2, -1).T.ravel()
    return by_couple[~missing[by_couple]]


def _check_variation(rows: Rows, outcome: str) -> None:
    """Refuse an outcome that leaves no residual, for then there is no posterior."""
    couples, terms = len(rows.pairs) + len(rows.alone), rows.matrix.shape[1]
    if couples < terms + 2:
        raise InputError(
            f"Only {couples} couples have {outcome} and every predictor, which is too few for "
            f"{terms} coefficients."
        )
    columns = np.column_stack([rows.matrix[:, 1:], rows.outcome])
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    for values, why in [
        (columns, "follows exactly from the predictors. Remove those that define it"),
        (
            rows.split(columns)[1],
            "differs between partners by nothing, or only as the predictors do. If it is one "
            "figure for the couple, keep it for one partner and leave the other's empty",
        ),
    ]:
        solution, _, rank, _ = np.linalg.lstsq(values[:, :-1], values[:, -1])
        residuals = values[:, -1] - values[:, :-1] @ solution
        if len(values) > rank and residuals @ residuals < 1e-18 * len(values):
            raise InputError(f"The outcome {outcome} {why}.")
