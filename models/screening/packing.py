"""Packing design matrices into the kernel's tiles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ...data.errors import InputError, check_limit
from ..design import MOST_CELLS
from .lanes import LANES
from .layout import Layout
from .tiles import CACHE_LINE, Tiles


@dataclass(frozen=True, eq=False)
class StageRows:
    """The rows used at one stage, in order of chooser.

    Attributes:
        rows: Their positions in the log.
        chooser: Their choosers' positions in `Choices.ids`.
        slots: Their places in the stage's tiles.
        passes: The weighted number of options that passed.
        trials: The weighted number that reached the stage.
    """

    rows: np.ndarray
    chooser: np.ndarray
    slots: np.ndarray
    passes: np.ndarray
    trials: np.ndarray


def as_tiles(
    layout: Layout,
    matrices: Sequence[np.ndarray],
    stages: Sequence[StageRows],
    first: np.ndarray,
    subsampling: float,
) -> Tiles:
    """The tiles of each stage's rows. The first matrix is that of the class predictors."""
    source = layout.table["source"].to_numpy()
    columns, widths = np.zeros(layout.width, dtype=np.int64), []
    for _, flags, _, end in layout.blocks[1:]:
        distinct, position = np.unique(source[flags:end], return_inverse=True)
        columns[flags:end] = 2 + position
        widths.append(2 + len(distinct))
    dense_at = np.cumsum([0, *(first[:, -1] * widths)])
    check_limit("cells in the padded log", int(dense_at[-1]) * LANES, MOST_CELLS)
    dense, bits = aligned(dense_at[-1] * LANES, np.float64), []
    for s, (stage, matrix) in enumerate(zip(stages, matrices[1:], strict=True)):
        (start, flags, _, end), count = layout.blocks[s + 1], first[s, -1]
        block = dense[dense_at[s] * LANES : dense_at[s + 1] * LANES]
        block = block.reshape(count, widths[s], LANES)
        sample = {columns[j]: j for j in range(flags, end)}
        standard = ((c, layout.standardised(j, matrix)) for c, j in sample.items())
        for group in (enumerate([stage.passes, stage.trials]), standard):
            for position, values in group:
                block[:, position] = _padded(values, stage, count)
        bits.append(_bits(layout, range(start + 1, flags), matrix, stage, count))
    flags_at = np.cumsum([0, *map(len, bits)])
    places = dense_at[:-1], widths, flags_at[:-1], np.cumsum(first[:, -1]) - first[:, -1]
    predictors = [layout.standardised(j, matrices[0]) for j in range(1, layout.share_width)]
    return Tiles(
        dense,
        np.concatenate(bits),
        first,
        np.ascontiguousarray(np.column_stack([layout.blocks[1:], *places]), np.int64),
        columns,
        layout.bounds,
        layout.origins[0],
        np.array([subsampling] + [0.0] * (len(stages) - 1)),
        np.ascontiguousarray(np.column_stack([np.ones(len(matrices[0])), *predictors])),
        np.array([(stage.trials != 1).any() for stage in stages]),
    )


def _bits(
    layout: Layout, flags: Iterable[int], matrix: np.ndarray, stage: StageRows, count: int
) -> np.ndarray:
    columns = [np.empty((count, 0), dtype=np.uint16)]
    for j in flags:
        values = matrix[:, layout.table["source"].iloc[j]]
        is_set = values == 1
        if not (is_set | (values == 0)).all():
            raise InputError(f"{layout.names[j]} was 0 or 1 in the fit, and must be so here too.")
        columns.append(np.packbits(_padded(is_set, stage, count), 1, "little").view("<u2"))
    return np.hstack(columns).ravel()


def _padded(values: np.ndarray, stage: StageRows, count: int) -> np.ndarray:
    padded = np.zeros(count * LANES, dtype=values.dtype)
    padded[stage.slots] = values
    return padded.reshape(count, LANES)


def aligned(size: int, dtype: type) -> np.ndarray:
    """An empty array that starts on a cache line, so that no tile straddles two."""
    spare = np.empty(size + LANES, dtype)
    skip = -spare.ctypes.data % CACHE_LINE // spare.itemsize
    return spare[skip : skip + size]
