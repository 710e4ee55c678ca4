"""What a result says of each pair, single or trial."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...data.errors import InputError, listed, suggest
from ...data.header import name_key
from ...data.matching import MatedPairs, MatingTrials
from ...data.matching.measured import SEXES, unnamed
from ...data.table import as_positions
from ...models.matching.algebra import NUMPY
from ...models.matching.inputs import stacked_rows
from ...models.matching.likelihood import coefficients, flattened, normal, powers, row_powers
from ...models.matching.normals import Normal
from ...models.matching.parameters import Parameters
from ..pointwise import BLOCK_SIZE, Pointwise, log_mean_exp
from ..results import Estimate, Fit
from .reported import BLIND, parameters_of

# Enough draws for an average, whose error is then a small part of the posterior's SD.
DRAWS_AVERAGED = 400


def log_likelihood(result: Fit | Estimate, data: Any) -> Pointwise:
    parameters, groups = parameters_of(result), _groups(result, data)
    if isinstance(data, MatingTrials):

        def trials(rows: slice) -> np.ndarray:
            log_chance = parameters.log_acceptance(
                data.female[rows], data.male[rows], groups[0][rows]
            )
            with np.errstate(divide="ignore"):
                return np.where(data.mated[rows], log_chance, np.log(-np.expm1(log_chance)))

        return Pointwise(data.units, trials)
    _check_singles(result, groups)
    joint = _unit_scorer(parameters, result.data, data, groups)

    def block(units: slice) -> np.ndarray:
        values = joint(units)
        return _log_sum(values) if len(values) > 1 else values[0]

    return Pointwise(data.units, block)


def membership(result: Fit | Estimate) -> pd.DataFrame:
    parameters, data, classes = _averaged(result), result.data, result.model.classes
    if classes == 1:
        raise InputError(
            "membership needs a model with latent classes, such as Matching(classes=2)."
        )
    joint, size = _unit_scorer(parameters, data, data, data.codes), BLOCK_SIZE // len(parameters)
    shares = [
        _weights(joint(slice(first, first + size))).mean(axis=1).T
        for first in range(0, sum(data.sizes), size)
    ]
    return pd.DataFrame(
        np.vstack(shares), data.units, pd.RangeIndex(1, classes + 1, name="latent_class")
    )


def predict(result: Fit | Estimate, data: Any) -> pd.DataFrame:
    """For trials, the `probability` of mating. For the rest, each individual's expected partner."""
    parameters, groups = _averaged(result), _groups(result, data)
    traits = len(data.traits)
    if isinstance(data, MatingTrials):
        chances = [
            np.exp(parameters.log_acceptance(both[:, :traits], both[:, traits:], codes)).mean(
                axis=0
            )
            for both, codes in _blocks(np.hstack([data.female, data.male]), groups[0], parameters)
        ]
        index = as_positions(data.ids, data.file_rows)
        return pd.DataFrame({"probability": np.concatenate([[], *chances])}, index)
    kinds, columns = np.repeat([0, 1, 2], data.sizes), {}
    for s, sex in enumerate(SEXES):
        judges = np.vstack([data.parts[0][1 - s], data.parts[2 - s][0]])
        expected = np.full((len(kinds), traits), np.nan)
        expected[kinds != 1 + s] = _partners(
            parameters, s, judges, np.append(groups[0], groups[2 - s])
        )
        names = [
            f"expected_{sex}_{name}" if traits > 1 else f"expected_{sex}"
            for name in data.columns[s]
        ]
        columns |= dict(zip(names, expected.T, strict=True))
    return pd.DataFrame(columns, data.units)


class _Scorer:
    """The log density of rows in each class: the graph's coefficients times the rows' powers."""

    def __init__(self, table: np.ndarray, classes: int) -> None:
        self.table, self.classes = table.swapaxes(0, 1).copy(), classes

    def __call__(self, powers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """[class, draw, row], from [row, power]."""
        if self.classes > 1 or len(self.table) == 1:
            return self.table @ powers.T
        joint = np.empty((1, self.table.shape[1], len(powers)))
        for cell in np.unique(groups):
            rows = np.flatnonzero(groups == cell)
            joint[0][:, rows] = self.table[cell] @ powers[rows].T
        return joint


def _unit_scorer(
    parameters: Parameters, fitted: MatedPairs, data: MatedPairs, groups: list[np.ndarray]
) -> Callable[[slice], np.ndarray]:
    """Gives the [class, draw, unit] log density of a slice of the pairs and singles."""
    # Traits are centred, or their squares would swamp their variation.
    centres, weights = [sex.mean for sex in fitted.sample.sexes], parameters.weights
    means = [parameters.mean[:, :, s] - centre for s, centre in enumerate(centres)]
    offset = parameters.offset - np.tensordot(weights, centres, 1)
    slope = parameters.slope + 2 * parameters.alpha * offset
    covariances = np.moveaxis(parameters.covariance, 2, 0)
    female, male, pair = coefficients(NUMPY, weights, means, covariances, parameters.alpha, slope)
    # A pair has both sexes' constants, and so must shed the singles' share twice.
    paired, single = np.log(parameters.shares).swapaxes(0, 1)
    constants = single, single, paired - 2 * single
    terms = [
        term._replace(constant=term.constant + constant)
        for term, constant in zip((female, male, pair), constants, strict=True)
    ]
    scorer = _Scorer(flattened(NUMPY, terms), paired.shape[1])
    rows, codes = stacked_rows(data), np.concatenate(groups)

    def joint(units: slice) -> np.ndarray:
        centred = (x[units] - centre[codes[units]] for x, centre in zip(rows, centres, strict=True))
        return scorer(flattened(NUMPY, row_powers(NUMPY, weights, *centred)), codes[units])

    return joint


def _partners(
    parameters: Parameters, sex: int, judges: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """The mean traits of the partners, of one `sex`, of paired individuals like `judges`."""
    (mean, covariance), traits = parameters.normals[0], judges.shape[1]
    wanted, known = (slice(traits), slice(traits, None))[:: 1 - 2 * sex]
    own = Normal(mean[..., known], covariance[..., known, known])
    gain = np.linalg.solve(own.covariance, covariance[..., known, wanted])
    base = mean[..., wanted] - (own.mean[..., None] * gain).sum(axis=-2)
    if parameters.shares.shape[-1] == 1:
        return base.mean(axis=0)[groups] + np.einsum(
            "ri,rij->rj", judges, gain.mean(axis=0)[groups]
        )
    centre, expected = own.mean.mean(axis=(0, 1)), [np.empty((0, traits))]
    term = normal(NUMPY, own.mean - centre, own.covariance)
    term = term._replace(constant=term.constant + np.log(parameters.shares[:, 0]))
    scorer = _Scorer(flattened(NUMPY, [term]), parameters.shares.shape[-1])
    for values, codes in _blocks(judges, groups, parameters):
        rows = flattened(NUMPY, [powers(NUMPY, np.ones(len(values), bool), values - centre)])
        levels = np.tensordot(_weights(scorer(rows, codes)), base, ([0, 1], [1, 0])) / len(base)
        expected.append(levels + values @ gain[:, 0].mean(axis=0))
    return np.vstack(expected)


def _averaged(result: Fit | Estimate) -> Parameters:
    return parameters_of(result).thinned(min(result.n_draws, DRAWS_AVERAGED))


def _blocks(
    values: np.ndarray, groups: np.ndarray, parameters: Parameters
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    size = max(1, BLOCK_SIZE // len(parameters) // values.shape[1])
    for first in range(0, len(values), size):
        yield values[first : first + size], groups[first : first + size]


def _log_sum(joint: np.ndarray) -> np.ndarray:
    return log_mean_exp(joint) + np.log(len(joint))


def _weights(joint: np.ndarray) -> np.ndarray:
    weights = np.exp(joint - joint.max(axis=0))
    return weights / weights.sum(axis=0)


def _groups(result: Fit | Estimate, data: Any) -> list[np.ndarray]:
    """The group of each row of new data, numbered as in the data that were fitted."""
    fitted = result.data
    if type(data) is not type(fitted):
        raise InputError(f"This result needs {type(fitted).__name__}, not {type(data).__name__}.")
    names = [list(map(name_key, sum(table.columns, ()))) for table in (data, fitted)]
    is_unnamed = any(table.traits == unnamed(len(table.traits)) for table in (data, fitted))
    if len(data.traits) != len(fitted.traits) or (names[0] != names[1] and not is_unnamed):
        raise InputError(
            f"The new data must have the traits {listed(map(repr, fitted.traits))}, in that order."
        )
    if bool(data.groups) != bool(fitted.groups):
        raise InputError("Read the new data as the old were read: both with group=, or neither.")
    for name in sorted(set(data.groups) - set(fitted.groups)):
        raise InputError(f"The fit has no group {name!r}. {suggest(name, fitted.groups)}")
    numbers = np.array([fitted.groups.index(name) for name in data.groups] or [0])
    return [
        numbers[codes] for codes in (data.codes if isinstance(data, MatedPairs) else [data.group])
    ]


def _check_singles(result: Fit | Estimate, groups: list[np.ndarray]) -> None:
    if BLIND in result.unidentified.values():
        singles = result.data.sample.singles
        seen = singles[0].count + singles[1].count > 0
        if not seen[np.append(groups[1], groups[2])].all():
            raise InputError(
                "A fit to pairs alone does not identify the populations' means, so it cannot score "
                "singles. Leave them out, or fix delta=."
            )
