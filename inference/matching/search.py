"""Finding the highest point of a likelihood or a posterior."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...data.errors import InputError
from ...data.matching.measured import SEXES
from ...models.matching.layout import Layout
from ..newton import Function, Modes, Newton
from ..progress import progress_bar
from ..settings import Run

STARTS_PER_CLASS = 8
# Starts are compared on no more than about this many pairs and singles.
MOST_SEARCHED = 3_000
# Starts that end within this many nats of each other have found one mode.
SAME_MODE = 0.01
# Where few trials fail, or the best partner is out of range, δ has several modes. In SDs of u.
TRIAL_OFFSETS = (-1, 1, -5, 5)
WEAK_PREFERENCE = 0.02


class Surface(NamedTuple):
    """A function to maximise, with a start, bounds, and the places of each variable."""

    function: Function
    start: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    positions: Mapping[str, np.ndarray]

    def places(self, *names: str) -> np.ndarray:
        """Those of the free coordinates of some variables, or of their parts by trait."""
        wanted = [x for k, x in self.positions.items() if k.rstrip("_0123456789") in names]
        found = np.concatenate([np.empty(0, dtype=int), *wanted], axis=None)
        return found[found >= 0]

    def maximise(self, starts: np.ndarray) -> Modes:
        """The mode reached from each of some starts."""
        one_problem = Newton(lambda points, rows: self.function(points, np.zeros_like(rows)))
        return one_problem.maximise(starts, self.lower, self.upper)

    def feasible(self, start: np.ndarray) -> np.ndarray:
        """A start with its SDs narrowed, if need be, until a negative α is possible."""
        start, sds = start.copy(), self.places("female_sd", "male_sd")
        for _ in range(20):
            if np.isfinite(self.function(start[None], np.zeros(1, dtype=int))[0][0]):
                break
            start[sds] -= 0.3
        return start


def class_mode(
    layout: Layout, surface_of: Callable[[Layout], Surface], run: Run
) -> tuple[Modes, int]:
    """The best mode from many placings of the classes, and the number of starts that found it."""
    data: Any = layout.data
    rng, classes, searched = run.rng(1), layout.model.classes, layout
    if sum(data.sizes) > MOST_SEARCHED:
        most = MOST_SEARCHED // np.count_nonzero(data.sizes)
        searched = Layout(
            layout.model, data.subset([rng.permutation(n) < most for n in data.sizes])
        )
    surface = surface_of(searched)
    part: Any = searched.data
    traits = np.stack([part.female, part.male], axis=1) - [sex.mean[0] for sex in part.sample.sexes]
    sds = np.sqrt([sex.squares[0] / sex.count[0] for sex in part.sample.sexes])
    starts = np.tile(surface.start, (STARTS_PER_CLASS * classes, 1))
    # The more classes there are, the less of the spread lies within each.
    starts[:, surface.places("female_sd", "male_sd")] += 2 * np.log(min(3 / classes, 1))
    found = []
    with progress_bar("Searching for classes", len(starts), run.progress) as advance:
        for start in starts:
            centres = _scattered(traits / sds, classes, rng)
            for s, sex in enumerate(SEXES):
                places = surface.places(f"{sex}_mean", f"{sex}_measured_mean")
                is_split = not {f"{sex}_mean", f"{sex}_measured_mean"} & surface.positions.keys()
                start[places] = centres[:, s].ravel("F" if is_split else "C")
            found.append(surface.maximise(surface.feasible(start)[None]))
            advance()
    modes = Modes(*map(np.concatenate, zip(*found, strict=True)))
    best = modes.best()
    agreeing = int((modes.values > best.values - SAME_MODE).sum())
    return best if searched is layout else surface_of(layout).maximise(best.points), agreeing


def trial_starts(surface: Surface) -> np.ndarray:
    offsets = surface.places("delta")
    starts = np.tile(surface.start, (1 + len(TRIAL_OFFSETS) * bool(len(offsets)), 1))
    starts[1:, offsets] += np.array(TRIAL_OFFSETS)[: len(starts) - 1, None]
    starts[1:, surface.places("alpha")] = WEAK_PREFERENCE
    return starts


def check_possible(layout: Layout, value: Any) -> None:
    if not np.isfinite(value).all():
        raise InputError(
            f"These data are impossible under {layout.model!r}. Check the units of what it fixes "
            "and of its priors. A negative alpha must be above −1/(2V), where V is the sum of the "
            "two sexes' variances."
        )


def _scattered(traits: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Centres for classes: pairs that lie far apart, each moved to the middle of its neighbours."""
    points = traits.reshape(len(traits), -1)
    distances = np.empty((0, len(points)))
    for _ in range(count):
        weights = distances.min(axis=0) + 1e-12 if len(distances) else np.ones(len(points))
        # Among many classes, one draw would often fall in a class that has its centre already.
        drawn = points[rng.choice(len(points), 1 + count // 4 * 2, p=weights / weights.sum())]
        options = ((points - drawn[:, None]) ** 2).sum(axis=2)
        best = np.minimum(options, weights).sum(axis=1).argmin()
        distances = np.vstack([distances, options[best]])
    members = distances.argmin(axis=0) == np.arange(count)[:, None]
    return (members @ points / np.maximum(members.sum(axis=1, keepdims=True), 1)).reshape(
        count, *traits.shape[1:]
    )
