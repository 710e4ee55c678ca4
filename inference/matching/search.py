"""Finding the highest point of a likelihood or a posterior."""

from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...data.errors import InputError
from ...data.matching import MatedPairs
from ...models.matching.layout import Layout
from ..progress import progress_bar
from ..settings import Run
from .newton import Climber, Summit

if TYPE_CHECKING:
    from ...models.matching.density import Density

STARTS_PER_CLASS = 8
# Starts are compared on no more than about this many pairs and singles.
MOST_SEARCHED = 3_000
# With more coordinates, a sampler's warm-up finds the posterior sooner than a climb does.
MOST_CLIMBED = 150


class Search(NamedTuple):
    """The best summit, and the number of starts that ended on it."""

    density: "Density"
    summit: Summit
    agreeing: int


def density_of(layout: Layout, progress: bool = False, **options: Any) -> "Density":
    """The compiled density. numba is imported here, so that reading a result never waits for it."""
    from ...models.matching.density import Density
    from ...models.matching.kernel.density import compiled

    if not compiled.cache_info().currsize:
        with progress_bar("Loading the likelihood (the first use ever compiles it)", show=progress):
            compiled()
    return Density(layout, **options)


def search(layout: Layout, run: Run, prior: bool) -> Search:
    """Climb from one start where there is one summit, and from several where there may be more."""
    density = density_of(layout, run.progress, prior=prior)
    climb = partial(Climber(density).climb, lower=density.lower, upper=density.upper)
    if layout.model.classes > 1:
        summits = _class_summits(density, run)
    elif layout.is_trials and not prior:
        summits = list(map(climb, _trial_starts(density)))
    elif prior and len(density.start) > MOST_CLIMBED:
        start = feasible_start(density, density.start)
        summits = [Summit(start, density(start[None])[0][0], False)]
    else:
        summits = [climb(feasible_start(density, density.start))]
    best = max(summits, key=lambda summit: summit.height)
    agreeing = sum(summit.height > best.height - 0.01 for summit in summits)
    if layout.model.classes > 1:
        best = climb(best.point)
    if not np.isfinite(best.height):
        raise InputError(
            f"These data are impossible under {layout.model!r}. Check the units of what it fixes "
            "and of its priors. A negative alpha must be above −1/(2V), where V is the sum of the "
            "two sexes' variances."
        )
    return Search(density, best, agreeing)


def feasible_start(density: "Density", start: np.ndarray) -> np.ndarray:
    """A start with its SDs narrowed, if need be, until a negative α is possible."""
    start = start.copy()
    for _ in range(20):
        if np.isfinite(density(start[None])[0][0]):
            break
        start[[scalar.role == "sd" for scalar in density.free]] -= 0.3
    return start


def in_class_order(layout: Layout, values: np.ndarray) -> np.ndarray:
    """The kernel's [draw, value], with the classes sorted along the line that best parts them."""
    if layout.model.classes == 1:
        return values
    slots = layout.slots["mean"].reshape(layout.cells, -1)
    means = values[:, slots] - values[:, slots].mean(axis=1, keepdims=True)
    line = np.linalg.eigh(np.einsum("dki,dkj->ij", means, means))[1][:, -1]
    order = np.argsort(means @ (line if line.sum() > 0 else -line), axis=1)
    values[:, slots] = np.take_along_axis(values[:, slots], order[..., None], axis=1)
    for shares in layout.slots["share"]:
        values[:, shares] = np.take_along_axis(values[:, shares], order, axis=1)
    return values


def _trial_starts(density: "Density") -> list[np.ndarray]:
    """Where few trials fail, or the best partner is out of range, δ has several summits."""
    offsets = np.array([scalar.role == "offset" for scalar in density.free])
    alphas = np.array([scalar.role == "alpha" for scalar in density.free])
    starts = [
        density.start + shift * offsets for shift in (0, -1, 1, -5, 5)[: 1 + 4 * offsets.any()]
    ]
    return [starts[0], *(np.where(alphas, 0.02, start) for start in starts[1:])]


def _class_summits(density: "Density", run: Run) -> list[Summit]:
    layout, rng = density.layout, run.rng(1)
    data: Any = layout.data
    searched = _thinned(density, data, rng)
    traits = (np.stack([data.female, data.male], axis=1) - layout.centre) / layout.unit
    traits = traits[rng.permutation(len(traits))[:MOST_SEARCHED]]
    summits, count = [], STARTS_PER_CLASS * layout.model.classes
    with progress_bar("Searching for classes", count, run.progress) as advance:
        for _ in range(count):
            centres, start = _scattered(traits, layout.model.classes, rng), density.start.copy()
            for index, scalar in enumerate(density.free):
                if scalar.role == "mean":
                    at = density.coordinate(index, centres[scalar.row, scalar.sex, scalar.trait])
                    start[index] = at if np.isfinite(at) else start[index]
                elif scalar.name.endswith("_sd") and scalar.given is None:
                    # The more classes there are, the less of the spread lies within each.
                    start[index] += 2 * np.log(min(3 / layout.model.classes, 1))
            start = feasible_start(searched, start)
            summits.append(Climber(searched).climb(start, density.lower, density.upper))
            advance()
    return summits


def _thinned(density: "Density", data: MatedPairs, rng: np.random.Generator) -> "Density":
    """The density of a random part of large data, in the same coordinates."""
    if sum(data.sizes) <= MOST_SEARCHED:
        return density
    most = MOST_SEARCHED // np.count_nonzero(data.sizes)
    return density.on(data.subset([rng.permutation(size) < most for size in data.sizes]))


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
