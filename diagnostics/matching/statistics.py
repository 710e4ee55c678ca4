"""Features of the data, beside the same features of data simulated from a result."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...data.matching import MatedPairs, MatingTrials
from ...data.matching.measured import SEXES
from ...inference.matching.reported import parameters_of
from ...inference.results import Estimate, Fit
from ...inference.settings import Run
from ...simulators.matching import draw_pairs
from ..checks import FALSE_ALARM_RATE, Claims, Statistic
from .advice import Fault, remedies

# Larger data are checked on a random part of about this many measurements.
MOST_VALUES = 20_000
# Data sets are simulated until they hold this many between them, within the limits below.
VALUES_SIMULATED = 1_000_000
FEWEST_REPLICATES, MOST_REPLICATES = 200, 1000
# A milder skew leaves the test of a preference sound.
GRAVE_SKEW = 1.0

# A name, the [data set, trait] values, what a miss means, and the tail that counts.
Feature = tuple[str, np.ndarray, Fault, str]


@lru_cache(maxsize=1)  # A report needs them for its checks and again for their figure.
def statistics(result: Fit | Estimate, seed: int) -> list[Statistic]:
    data, rng = result.data, Run(seed).rng(2)
    simulate: Any = _of_pairs if isinstance(data, MatedPairs) else _of_trials
    with np.errstate(all="ignore"):
        features = list(simulate(result, data, rng))
    found = []
    for name, values, fault, tail in features:
        for at, (trait, column) in enumerate(zip(data.traits, values.T, strict=False)):
            subject = trait if values.shape[1] > 1 else None
            is_mild = fault is Fault.SKEW and abs(column[0]) < GRAVE_SKEW
            # Groups that differ in preference still have one.
            is_harmless = is_mild or fault is Fault.VARYING
            one = Statistic(
                f"{name}: {subject}" if subject else name,
                column[0],
                column[1:],
                fault.value,
                tail,
                undermines=() if is_harmless else (Claims("preference", subject),),
            )
            if (
                np.isfinite(column[0])
                and np.isfinite(column[1:]).any()
                and one.p_value < FALSE_ALARM_RATE
            ):  # Some cost a search.
                one = replace(one, remedies=remedies(fault, result, at))
            found.append(one)
    return found


class _Groups:
    """Sums by group over the rows of [data set, row, trait] arrays, whose rows are sorted."""

    def __init__(self, codes: np.ndarray, count: int) -> None:
        self.codes, self.size = codes, np.bincount(codes, minlength=count)[:, None]
        self.present = self.size[:, 0] > 0

    def sum(self, values: np.ndarray) -> np.ndarray:
        total = np.zeros((len(values), len(self.size), values.shape[2]))
        starts = (self.size.cumsum() - self.size[:, 0])[self.present]
        total[:, self.present] = np.add.reduceat(values, starts, axis=1) if len(starts) else 0
        return total

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / np.maximum(self.size, 1)

    def each(self, table: np.ndarray) -> np.ndarray:
        """Each row's entry in a table by group."""
        return table if len(self.size) == 1 else table[:, self.codes]

    def centred(self, values: np.ndarray) -> np.ndarray:
        return values - self.each(self.mean(values))


def _replicates(result: Fit | Estimate, values: int) -> Any:
    count = min(max(VALUES_SIMULATED // values, FEWEST_REPLICATES), MOST_REPLICATES)
    return parameters_of(result).thinned(count)


def _stored(result: Fit | Estimate, name: str) -> np.ndarray | None:
    """The [data set, unit, ...] predictive draws of a model that was changed in PyMC."""
    if not (isinstance(result, Fit) and result.is_changed):
        return None
    draws = result.idata["posterior_predictive"][name].to_numpy()
    return draws.reshape(-1, *draws.shape[2:])[:: result.n_draws // MOST_REPLICATES or 1]


def _of_pairs(
    result: Fit | Estimate, data: MatedPairs, rng: np.random.Generator
) -> Iterator[Feature]:
    traits = len(data.traits)
    most = MOST_VALUES // traits // (1 + np.count_nonzero(data.sizes))
    chosen = [rng.permutation(size)[:most] for size in data.sizes]
    chosen = [rows[np.argsort(codes[rows])] for rows, codes in zip(chosen, data.codes, strict=True)]
    codes = [codes[rows] for rows, codes in zip(chosen, data.codes, strict=True)]
    if (stored := _stored(result, "measured")) is None:
        values = traits * sum(map(len, [codes[0], *codes]))
        simulated = draw_pairs(_replicates(result, values), codes, rng)
    else:
        kinds = np.split(stored, np.cumsum(data.sizes)[:2], axis=1)
        sexes = slice(None), slice(traits), slice(traits, None)
        simulated = [x[:, rows, sex] for x, rows, sex in zip(kinds, chosen, sexes, strict=True)]
    # The real data go first, so that each feature is computed once for all.
    both, *singles = (
        np.concatenate([np.hstack([x[rows] for x in part])[None], fake])
        for part, rows, fake in zip(data.parts, chosen, simulated, strict=True)
    )
    pairs, *others = (_Groups(part, data.n_groups) for part in codes)
    partners = both[..., :traits], both[..., traits:]
    gap = partners[0] - partners[1]
    yield "mean difference within pairs", gap.mean(axis=1), Fault.OFFSET, "both"
    yield (
        "spread of differences within pairs",
        _root_mean_square(pairs.centred(gap)),
        Fault.OFFSET,
        "both",
    )
    scores, shifts = [], []
    for sex, paired, single, alone in zip(SEXES, partners, singles, others, strict=True):
        paired, single = _standardised((pairs, alone), (paired, single))
        everyone = np.concatenate([paired, single], axis=1)
        scores.append(pairs.centred(paired))
        shifts.append(pairs.mean(paired) * np.sqrt(pairs.size))
        yield f"skew of {sex}s", (everyone * everyone * everyone).mean(axis=1), Fault.SKEW, "both"
        if single.shape[1]:
            yield (
                f"mean of paired less single {sex}s",
                paired.mean(axis=1) - single.mean(axis=1),
                Fault.SINGLES,
                "both",
            )
        if alone.size.max() > 2:
            ratio = _root_mean_square(scores[-1]) / _root_mean_square(alone.centred(single))
            yield f"spread of paired against single {sex}s", np.log(ratio), Fault.SINGLES, "both"
    x, y = (score / _root_mean_square(score)[:, None] for score in scores)
    yield "correlation within pairs", (x * y).mean(axis=1), Fault.PARTNERS, "both"
    yield "a second mode", _one_mode(x + y), Fault.HIDDEN, "lower"
    if result.model.pooling == "shared" and data.n_groups > 1:
        yield (
            "differences among groups in correlation",
            _unevenness(pairs, x * y),
            Fault.VARYING,
            "upper",
        )
        if sum(data.sizes[1:]):
            yield (
                "differences among groups in who pairs",
                (shifts[0] - shifts[1]).var(axis=1),
                Fault.VARYING,
                "upper",
            )


def _of_trials(
    result: Fit | Estimate, data: MatingTrials, rng: np.random.Generator
) -> Iterator[Feature]:
    rows = rng.permutation(len(data.mated))[: MOST_VALUES // len(data.traits)]
    rows = rows[np.argsort(data.group[rows])]
    female, male, groups = (
        data.female[rows],
        data.male[rows],
        _Groups(data.group[rows], data.n_groups),
    )
    if (stored := _stored(result, "mated")) is None:
        chance = np.exp(_replicates(result, female.size).log_acceptance(female, male, groups.codes))
        simulated = rng.random(chance.shape) < chance
    else:
        simulated = stored[:, rows]
    mated = np.vstack([data.mated[rows], simulated]).astype(float)

    def among_mated(values: np.ndarray) -> np.ndarray:
        return mated @ values / mated.sum(axis=1, keepdims=True)

    yield "share that mated", mated.mean(axis=1, keepdims=True), Fault.OFFSET, "both"
    for name, values in (
        ("female trait", female),
        ("male trait", male),
        ("difference", female - male),
    ):
        z = groups.centred(values[None])[0] / values.std(axis=0)
        fault, mean = Fault.OFFSET if name == "difference" else Fault.SIZE, among_mated(z)
        yield f"mean {name} in matings", mean, fault, "both"
        yield f"spread of {name} in matings", np.sqrt(among_mated(z**2) - mean**2), fault, "both"
    if result.model.pooling == "shared" and data.n_groups > 1:
        z = groups.centred((female - male)[None])
        matings = groups.sum(mated[..., None])
        for name, values in (("best difference", z), ("strength", z**2)):
            means = groups.sum(mated[..., None] * values) / np.maximum(matings, 1)
            spread = (matings * (means - among_mated(values[0])[:, None]) ** 2).sum(axis=1)
            yield f"differences among groups in {name}", spread, Fault.VARYING, "upper"


def _standardised(groups: tuple[_Groups, ...], parts: tuple[np.ndarray, ...]) -> list[np.ndarray]:
    """Some arrays, on the scale of the mean and SD that they have together in each group."""
    size = np.maximum(sum(group.size for group in groups), 1)
    mean = sum(group.sum(part) for group, part in zip(groups, parts, strict=True)) / size
    centred = [(group, part - group.each(mean)) for group, part in zip(groups, parts, strict=True)]
    sd = np.sqrt(sum(group.sum(part**2) for group, part in centred) / size)
    return [part / group.each(np.where(sd > 0, sd, 1)) for group, part in centred]


def _root_mean_square(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("drt,drt->dt", values, values) / values.shape[1])


def _one_mode(centred: np.ndarray) -> np.ndarray:
    """Kurtosis less squared skew: 3 for a normal distribution, and 1 for any two points."""
    z = centred / _root_mean_square(centred)[:, None]
    square = z * z
    return (square * square).mean(axis=1) - (square * z).mean(axis=1) ** 2


def _unevenness(groups: _Groups, values: np.ndarray) -> np.ndarray:
    """The sum of squares between groups."""
    return (groups.size * (groups.mean(values) - values.mean(axis=1, keepdims=True)) ** 2).sum(
        axis=1
    )
