"""A log, checked against a model's formulas and packed for the kernel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ...data.digest import digest
from ...data.errors import InputError
from ...data.screening import ChoiceLog
from ...data.table import Table
from ..formula import Formula
from .lanes import LANES
from .layout import Layout
from .learning import learn_layout
from .packing import StageRows, aligned, as_tiles
from .spec import Decisions, Screening
from .tiles import DENSE_AT, OFFSETS_AT, PASSES, TILE_WIDTH, Tiles

# float32 saves time from so many tiles on, and is exact enough up to this sum of squared trials.
FEWEST_QUICK_TILES, MOST_QUICK_ROUNDING = 4000, 1e8
# Every verb on a result needs its log packed, so the last packing of each log is kept.
_packed: WeakKeyDictionary[ChoiceLog, tuple[Any, "Choices"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Choices:
    """What the likelihood needs of a log, whatever the number of classes.

    Attributes:
        layout: The parameters of a class.
        ids: The choosers.
        stages: The rows of each stage.
        tiles: The kernel's arrays, in float64.
        dropped: The rows left out, and why.
        rows: A digest of the rows used.
    """

    layout: Layout
    ids: pd.Index
    stages: tuple[StageRows, ...]
    tiles: Tiles
    dropped: pd.DataFrame
    rows: str

    @cached_property
    def n_tiles(self) -> int:
        return int(self.tiles.first[:, -1].sum())

    @cached_property
    def patterns(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct rows of the class predictors, and the share of choosers with each."""
        patterns, counts = np.unique(self.tiles.predictors, axis=0, return_counts=True)
        return patterns, counts / counts.sum()

    @cached_property
    def has_quick_tiles(self) -> bool:
        """Whether float32 saves time, and its rounding stays under 0.01 nats."""
        rounding = sum(float(stage.trials @ stage.trials) for stage in self.stages)
        return self.n_tiles >= FEWEST_QUICK_TILES and rounding <= MOST_QUICK_ROUNDING

    @cached_property
    def quick_tiles(self) -> Tiles:
        """The tiles in float32 where that pays, and else as they are."""
        if not self.has_quick_tiles:
            return self.tiles
        dense = aligned(len(self.tiles.dense), np.float32)
        dense[:] = self.tiles.dense
        return self.tiles._replace(dense=dense)

    @cached_property
    def slots(self) -> list[np.ndarray]:
        """The places of each stage's rows in `Tiles.row_offsets`."""
        starts = self.tiles.stages[:, OFFSETS_AT] * LANES
        return [start + rows.slots for start, rows in zip(starts, self.stages, strict=True)]

    @cached_property
    def passes(self) -> np.ndarray:
        """The passes in every stage's rows, end to end."""
        return np.concatenate([rows.passes for rows in self.stages])

    def with_passes(self, passes: np.ndarray) -> "Choices":
        """The same rows with other `passes`."""
        dense, stages = self.tiles.dense.copy(), []
        parts = np.split(
            passes, np.cumsum([len(rows.rows) for rows in self.stages[:-1]], dtype=int)
        )
        for rows, part, (at, width) in zip(
            self.stages, parts, self.tiles.stages[:, [DENSE_AT, TILE_WIDTH]], strict=True
        ):
            tile, lane = np.divmod(rows.slots, LANES)
            dense[(at + tile * width + PASSES) * LANES + lane] = part
            stages.append(replace(rows, passes=part))
        return replace(self, stages=tuple(stages), tiles=self.tiles._replace(dense=dense))

    @cached_property
    def places(self) -> tuple[np.ndarray, np.ndarray]:
        """The `splines` and `places` of `curvature.inform`."""
        splines, places = [], [np.empty(0, np.float32)]
        for spline in self.layout.splines:
            at, width = self.tiles.stages[spline.stage, [DENSE_AT, TILE_WIDTH]]
            count, knot = self.tiles.first[spline.stage, -1], spline.knots[0]
            dense = self.tiles.dense[at * LANES : (at + count * width) * LANES]
            x = dense.reshape(count, width, LANES)[:, self.tiles.columns[knot]].ravel()
            grid = self.layout.standard_grid(spline)
            splines.append((spline.stage, sum(map(len, places)) // LANES))
            places.append(np.interp(x, grid, np.arange(len(grid))).astype(np.float32))
        return np.array(splines, dtype=np.int64).reshape(-1, 2), np.concatenate(places)


def prepare(model: Screening, log: ChoiceLog) -> Choices:
    """Check a log against a model, and learn the model's layout from it."""
    key = model.stages, model.class_predictors, model.chooser_intercepts, set(model.priors)
    if isinstance(log, ChoiceLog) and log in _packed and _packed[log][0] == key:
        return _packed[log][1]
    choices = pack(model, log, None, *model.decisions(log))
    _packed[log] = key, choices
    return choices


def pack(
    model: Screening,
    log: ChoiceLog,
    layout: Layout | None,
    decisions: Sequence[Decisions],
    dropped: pd.DataFrame,
) -> Choices:
    """Pack decisions under the layout of an earlier fit, or else under one learned from them."""
    codes, ids = log.choosers()
    present = np.bincount(codes[decisions[0].used], minlength=len(ids)) > 0
    codes, ids = np.append(np.cumsum(present) - 1, -1)[codes], ids[present]
    if not len(ids):
        reasons = "; ".join(dropped["reason"].unique()[:3])
        raise InputError(f"No row has all the values that the model needs ({reasons}).")
    weights, subsampling = _weights(log, decisions[0])
    order = np.argsort(codes, kind="stable")
    first = np.zeros((len(decisions), len(ids) + 1), dtype=np.int64)
    stages = []
    for starts, stage in zip(first, decisions, strict=True):
        rows = order[stage.used[order]]
        chooser = codes[rows]
        counts = np.bincount(chooser, minlength=len(ids))
        starts[1:] = np.cumsum(-(-counts // LANES))
        slots = np.arange(len(rows)) + (starts[:-1] * LANES - np.cumsum(counts) + counts)[chooser]
        passes, trials = stage.passes[rows] * weights[rows], stage.trials[rows] * weights[rows]
        stages.append(StageRows(rows, chooser, slots, passes, trials))
    frames = [
        _by_chooser(model.predictors, log, stages[0]),
        *(_needed(f, log, stage.rows) for f, stage in zip(model.formulas, stages, strict=True)),
    ]
    if layout is None:
        # The layout describes the options shown, so subsampled rejections count in full.
        full = log.column(log.weights)
        shown = [(d.trials * full)[s.rows] for d, s in zip(decisions, stages, strict=True)]
        layout, matrices = _learn(model, frames, stages, [np.ones(len(ids)), *shown])
    else:
        matrices = [design.matrix(f) for design, f in zip(layout.designs, frames, strict=True)]
    tiles = as_tiles(layout, matrices, stages, first, subsampling)
    used = [(log.frame.index.to_numpy()[s.rows], s.chooser, s.passes, s.trials) for s in stages]
    return Choices(layout, ids, tuple(stages), tiles, dropped, digest(used))


def _weights(log: ChoiceLog, first: Decisions) -> tuple[np.ndarray, float]:
    """Each row's weight, and the offset of the first stage's logit.

    Where every pass has weight 1 and every rejection one larger weight, rejections were subsampled.
    Counting each many times would overstate the evidence; an offset is exact.
    """
    weights = log.column(log.weights)
    if log.weights and not log.trials:
        kept, thinned = (np.unique(weights[first.used & (first.passes == y)]) for y in (1, 0))
        if list(kept) == [1] and len(thinned) == 1 and thinned[0] > 1:
            return np.ones(len(log)), math.log(thinned[0])
    return weights, 0.0


def _needed(formula: Formula, log: ChoiceLog, rows: np.ndarray) -> pd.DataFrame:
    return Table(log.frame).only(formula.columns).iloc[rows]


def _by_chooser(formula: Formula, log: ChoiceLog, stage: StageRows) -> pd.DataFrame:
    """A row per chooser of the columns in a formula, which must not vary within a chooser."""
    frame = _needed(formula, log, stage.rows)
    firsts = np.flatnonzero(np.diff(stage.chooser, prepend=-1))
    for name in frame.columns:
        codes = pd.factorize(frame[name])[0]
        why = "unlike that chooser's first row. A class predictor describes the chooser: correct it"
        Table(frame).refuse(codes != codes[firsts][stage.chooser], name, why)
    return frame.iloc[firsts]


def _learn(
    model: Screening,
    frames: Sequence[pd.DataFrame],
    stages: Sequence[StageRows],
    weights: Sequence[np.ndarray],
) -> tuple[Layout, list[np.ndarray]]:
    for name, stage in zip(model.outcomes, stages, strict=True):
        if not 0 < stage.passes.sum() < stage.trials.sum():
            who = "Every row that reached it" if stage.passes.any() else "No row"
            raise InputError(f"Nothing can be learned of stage {name!r}. {who} passed.")
    return learn_layout(model, frames, weights)
