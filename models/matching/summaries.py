"""The data as the kernel reads them, in standard units."""

import numpy as np

from ...data.matching import MatedPairs
from ...data.matching.moments import Moments
from .layout import Layout


def products(layout: Layout) -> np.ndarray:
    """The sums of products of (1, traits) for females, for males, and for u in pairs."""
    traits, groups, unit = layout.traits, len(layout.mean), layout.unit
    table = np.zeros((layout.cells, 3, traits + 1, traits + 1))
    sexes = [
        Moments(sex.count, layout.mean[:, s], sex.scatter / unit / unit[:, None])
        for s, sex in enumerate(layout.sample.sexes)
    ]
    for part, (count, mean, scatter) in enumerate([*sexes, layout.judged]):
        total = count[:, None] * mean
        table[:groups, part, 0, 0], table[:groups, part, 0, 1:] = count, total
        table[:groups, part, 1:, 1:] = scatter + total[:, :, None] * mean[:, None]
    return table


def rows(layout: Layout) -> np.ndarray:
    """The rows of a model whose likelihood has no sufficient statistics."""
    data, traits = layout.data, layout.traits
    if not isinstance(data, MatedPairs):
        u = layout.weights[0] * data.female + layout.weights[1] * data.male
        return np.column_stack([data.group, data.mated, (u - layout.origin) / layout.unit])
    if layout.model.classes == 1:
        return np.empty((0, 0))
    kind = np.repeat([0, 1, 2], data.sizes)
    table = np.zeros((len(kind), 2, traits))
    table[kind != 2, 0] = np.vstack([data.female, data.single_females]) - layout.centre[0]
    table[kind != 1, 1] = np.vstack([data.male, data.single_males]) - layout.centre[1]
    return np.column_stack([kind, (table / layout.unit).reshape(len(kind), -1)])


def narrowing(layout: Layout) -> np.ndarray:
    """A rough [group, trait] 1 + 2αV: how many times less u varies in pairs than at random."""
    u = layout.judged
    return np.maximum(u.count[:, None] / (u.squares / layout.variance + 1), 1.05)


def pull(layout: Layout, narrowed: np.ndarray) -> np.ndarray:
    """[cell, sex, trait]: the share of the sex that is paired, damped where preference is strong.

    With that weight, the kernel's raw means are those of the individuals measured.
    """
    table = np.zeros((layout.cells, 2, layout.traits))
    if not layout.is_trials:
        paired = np.array([layout.judged.count / sex.count for sex in layout.sample.sexes]).T[
            ..., None
        ]
        single = layout.weights**2 @ ((1 - paired) * layout.sd**2) / layout.variance
        table[:] = paired / (1 + (narrowed - 1) * single)[:, None]
    return table


def guide(layout: Layout) -> np.ndarray:
    """Roughly what each group says of the slope of log f at its pairs' mean u.

    That slope is the shift from singles to pairs, divided by the population's covariance.
    """
    sample, unit, traits = layout.sample, layout.unit, layout.traits
    table = np.zeros((layout.cells, traits, 4))
    u, slope, precision, error = np.moveaxis(table[: len(layout.mean)], -1, 0)
    pairs = layout.judged.count
    for s, (sex, singles) in enumerate(zip(sample.sexes, sample.singles, strict=True)):
        inverse = np.linalg.inv(sex.scatter / sex.count[:, None, None] / unit / unit[:, None])
        shift = (sample.pairs.mean[:, s * traits : (s + 1) * traits] - singles.mean) / unit
        sure = (pairs * singles.count / sex.count)[:, None] / inverse.diagonal(axis1=1, axis2=2)
        slope += layout.weights[s] * sure * np.einsum("gij,gj->gi", inverse, shift)
        precision += layout.weights[s] ** 2 * sure
    slope /= np.maximum(precision, 1e-300)
    u[:] = np.where(pairs[:, None] > 0, layout.judged.mean, layout.weights @ layout.mean)
    error[:] = (layout.judged.squares + layout.variance) / (pairs[:, None] + 1) ** 2
    return table
