"""Simulated pairs, singles and mating trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from ..data.arguments import checked
from ..data.errors import InputError, check_choice, check_count, check_limit
from ..data.matching import MatedPairs, MatingTrials
from ..data.matching.measured import MOST_GROUPS, MOST_TRAITS, SEXES, nothing_dropped, unnamed
from ..models.matching import Directional, FixedOptimum, Matching, Preference
from ..models.matching.parameters import Parameters
from ..models.matching.specs import is_fixed

MOST_VALUES = 50_000_000

ByTrait = Annotated[float | Sequence[float], "a number, or a list with one for each trait"]
BySex = Annotated[tuple[ByTrait, ByTrait], "(female, male), each a number or a list of numbers"]


@checked
def simulate_pairs(
    rule: Preference | None = None,
    *,
    alpha: ByTrait | None = None,
    delta: ByTrait | None = None,
    means: BySex | None = None,
    sds: BySex | None = None,
    pairs: int,
    singles: int | Sequence[int] = 0,
    correlation: float | Sequence[Sequence[float]] = 0.0,
    shifts: Sequence[ByTrait] | None = None,
    hidden: bool = False,
    seed: int | None = None,
) -> MatedPairs:
    """Simulate mated pairs and singles from normal populations.

    Args:
        rule: In place of `alpha` and `delta`, a rule with its parameters fixed, such as
            `Directional(slope=0.5)`.
        alpha: The strength of matching; a list if there are several traits. It may be negative.
        delta: The preferred excess of the female over the male, 0 by default; a list likewise.
        means: The (female, male) means: the rule's, or else 0. With several traits, each may be
            a list.
        sds: The (female, male) SDs, likewise; 1 by default.
        pairs: The number of pairs in each subpopulation.
        singles: The (female, male) numbers of singles in each, or one number for both.
        correlation: Between traits within a sex: one number, or a matrix.
        shifts: For subpopulations that mate within themselves, what each adds to both means.
        hidden: Whether those subpopulations go unlabelled. Otherwise they are groups.
        seed: One seed gives one data set.
    """
    counts = [pairs, *(singles if isinstance(singles, Sequence | np.ndarray) else [singles] * 2)]
    if len(counts) != 3:
        raise InputError(f"singles is one number, or (female, male), not {singles!r}.")
    for name, count in zip(("pairs", "singles", "singles"), counts, strict=True):
        check_count(name, count, least=0)
    if hidden and shifts is None:
        raise InputError("hidden=True needs shifts=, which makes the subpopulations.")
    truth = true_parameters(rule, alpha, delta, means, sds, correlation, shifts)
    cells, _, traits = truth.mean.shape[1:]
    check_limit("values to simulate", (pairs + sum(counts)) * cells * traits, MOST_VALUES)
    codes = tuple(np.repeat(np.arange(cells), count) for count in counts)
    both, females, males = (part[0] for part in draw_pairs(truth, codes, _generator(seed)))
    groups = tuple(str(cell + 1) for cell in range(cells)) if cells > 1 and not hidden else ()
    codes = codes if groups else tuple(map(np.zeros_like, codes))
    measured = both[:, :traits], both[:, traits:], (unnamed(traits),) * 2, groups, nothing_dropped()
    return MatedPairs(*measured, females, males, codes)


@checked
def simulate_trials(
    rule: Preference | None = None,
    *,
    alpha: ByTrait | None = None,
    delta: ByTrait | None = None,
    gamma: float | None = None,
    means: BySex | None = None,
    sds: BySex | None = None,
    trials: int,
    correlation: float | Sequence[Sequence[float]] = 0.0,
    seed: int | None = None,
) -> MatingTrials:
    """Simulate random encounters, which end in mating with probability γ·exp(−α·(x − y − δ)²).

    `trials` is their number, and `gamma` is the rule's or else 1. The other options are as in
    `simulate_pairs`.
    """
    check_count("trials", trials)
    truth = true_parameters(rule, alpha, delta, means, sds, correlation, None)
    gamma = float(_once(rule, "gamma", gamma, "gamma", 1.0))
    if truth.slope.any() or (truth.alpha < 0).any() or not 0 < gamma <= 1:
        raise InputError("Trials need a probability: 0 < gamma ≤ 1, alpha ≥ 0, and no slope.")
    traits, rng = truth.alpha.shape[-1], _generator(seed)
    check_limit("values to simulate", 2 * trials * traits, MOST_VALUES)
    group = np.zeros(trials, dtype=int)
    female, male = (sex.draw(rng, group[None])[0] for sex in truth.normals[1:])
    chance = np.exp(
        replace(truth, gamma=np.array([[gamma]])).log_acceptance(female, male, group)[0]
    )
    measured = female, male, (unnamed(traits),) * 2, (), nothing_dropped()
    return MatingTrials(*measured, rng.random(trials) < chance, group, np.arange(trials))


def draw_pairs(
    parameters: Parameters, codes: Sequence[np.ndarray], rng: np.random.Generator
) -> list[np.ndarray]:
    """The [draw, row, trait] pairs, single females and single males of some groups."""
    parts = []
    for kind, (normal, groups) in enumerate(zip(parameters.normals, codes, strict=True)):
        cells = np.broadcast_to(groups, (len(parameters), len(groups)))
        if parameters.shares.shape[-1] > 1:
            edges = parameters.shares[:, min(kind, 1), None, :-1].cumsum(axis=-1)
            cells = (rng.random((*cells.shape, 1)) > edges).sum(axis=-1)
        parts.append(normal.draw(rng, cells))
    return parts


def true_parameters(
    rule: Any = None,
    alpha: Any = None,
    delta: Any = None,
    means: Any = None,
    sds: Any = None,
    correlation: Any = 0.0,
    shifts: Any = None,
) -> Parameters:
    """The options of `simulate_pairs`, as one draw of the parameters."""
    weights, *preference = _preference(rule, alpha, delta)
    means, sds = (
        [
            _once(rule, f"{sex}_{name}", None if given is None else given[s], f"{name}s", default)
            for s, sex in enumerate(SEXES)
        ]
        for name, given, default in (("mean", means, 0.0), ("sd", sds, 1.0))
    )
    try:
        table = np.array(np.broadcast_arrays(*preference, *means, *sds), dtype=float).reshape(7, -1)
        traits = table.shape[1]
        check_limit("traits", traits, MOST_TRAITS)
        moves = np.zeros((1, 1)) if shifts is None else np.reshape(shifts, (len(shifts), -1))
        check_limit("groups", len(moves), MOST_GROUPS)
        mean = table[3:5] + moves[:, None]
        matrix = np.where(np.eye(traits), 1.0, np.asarray(correlation, dtype=float))
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            "Give numbers, or lists that all have one number for each trait."
        ) from None
    if not (np.isfinite(table).all() and np.isfinite(mean).all() and (table[5:] > 0).all()):
        raise InputError("The parameters must be finite, and the sds above 0.")
    if (
        matrix.shape != (traits, traits)
        or not np.array_equal(matrix, matrix.T)
        or (traits > 1 and np.linalg.eigvalsh(matrix)[0] <= 0)
    ):
        raise InputError(f"correlation={correlation!r} is not possible among {traits} traits.")
    covariance = table[5:, :, None] * table[5:, None] * matrix
    spread = weights[0] ** 2 * covariance[0] + weights[1] ** 2 * covariance[1]
    if (table[0] < 0).any() and np.linalg.eigvalsh(np.linalg.inv(spread) + 2 * np.diag(table[0]))[
        0
    ] <= 0:
        raise InputError("alpha must be above −1/(2V), where V is the sum of the two variances.")
    alpha, offset, slope = table[:3, None, None]
    return Parameters(
        weights, alpha, offset, slope, mean[None], covariance[None, None], np.ones((1, 2, 1))
    )


def _preference(rule: Any, alpha: Any, delta: Any) -> tuple[Any, ...]:
    """The weights, α, offset and slope."""
    if rule is None and alpha is not None:
        return (1.0, -1.0), alpha, 0.0 if delta is None else delta, 0.0
    if (
        not isinstance(rule, Matching | Directional | FixedOptimum)
        or alpha is not None
        or delta is not None
    ):
        raise InputError("Give alpha=, or else a rule such as Directional(slope=0.5).")
    check_choice("The classes of a simulated rule (see shifts=)", rule.classes, [1])
    check_choice("The pooling of a simulated rule", rule.pooling, ["shared"])
    alpha, offset = getattr(rule, "alpha", 0.0), getattr(rule, rule.offset)
    offset = 0.0 if offset is None and isinstance(rule, Matching) else offset
    if not (is_fixed(alpha) and is_fixed(offset)):
        raise InputError(f"To simulate {rule!r}, give each of its own parameters as a number.")
    return (
        (rule.weights, alpha, 0.0, offset)
        if isinstance(rule, Directional)
        else (rule.weights, alpha, offset, 0.0)
    )


def _once(rule: Any, name: str, given: Any, keyword: str, default: float) -> Any:
    """A value that the rule or a keyword may give, but not both."""
    own = getattr(rule, name, None)
    if own is None:
        return default if given is None else given
    if not is_fixed(own):
        raise InputError(f"To simulate {rule!r}, give {name} as a number, or leave it out.")
    if given is not None and np.any(given != own):
        raise InputError(f"The rule has {name}={own!r}, and {keyword}= says otherwise. Give one.")
    return own


def _generator(seed: int | None) -> np.random.Generator:
    if seed is not None:
        check_count("seed", seed, least=0)
    return np.random.default_rng(seed)
