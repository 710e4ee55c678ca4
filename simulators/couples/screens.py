"""Who may meet whom."""

from typing import Any

import numpy as np

from ...data.couples import People, Questionnaire
from ...data.errors import InputError
from ...models.couples import DealBreakers, Encounters
from ...models.couples.screens import screens_of


def who_may_meet(
    screen: Any, women: People, men: People, questionnaire: Questionnaire, rng: np.random.Generator
) -> np.ndarray | None:
    """The [woman, man] mask of those who pass each other's screens, or None with no screen."""
    screens = screens_of(screen)
    if not screens:
        return None
    allowed = np.ones((len(women), len(men)), dtype=bool)
    for part, sexes in screens:
        if isinstance(part, Encounters):
            allowed &= _encounters(part.count, len(women), len(men), rng)
            continue
        if "female" in sexes:
            allowed &= _passes(part, women, men, questionnaire, rng)
        if "male" in sexes:
            allowed &= _passes(part, men, women, questionnaire, rng).T
    return allowed


def _passes(
    screen: Any,
    judges: People,
    targets: People,
    questionnaire: Questionnaire,
    rng: np.random.Generator,
) -> np.ndarray:
    if not isinstance(screen, DealBreakers):
        return screen.passes(judges.frame(questionnaire), targets.frame(questionnaire), rng)
    low, high = questionnaire.scale
    for trait, cutoff in [*screen.at_least.items(), *screen.at_most.items()]:
        if not low <= cutoff <= high:
            raise InputError(
                f"The cutoff of {cutoff:g} for {trait} is off the scale of {low:g} to {high:g}."
            )
    # A comparison with a missing rating is false, and so breaks no deal.
    breaks = np.zeros((len(judges), len(targets)), dtype=bool)
    for trait, lowest in screen.at_least.items():
        breaks |= targets.traits[:, questionnaire.position(trait)] < lowest
    for trait, highest in screen.at_most.items():
        breaks |= targets.traits[:, questionnaire.position(trait)] > highest
    for trait, distance in screen.within.items():
        position, reach = questionnaire.position(trait), distance + 1e-9 * questionnaire.range
        ideals, traits = judges.ideals[:, position, None], targets.traits[:, position]
        breaks |= (traits < ideals - reach) | (traits > ideals + reach)
    return ~breaks


def _encounters(count: int, women: int, men: int, rng: np.random.Generator) -> np.ndarray:
    """As at a speed-dating evening: all take random seats, and one side moves on at random."""
    seats = max(women, men)
    moves = np.tile(rng.permutation(seats) < count, 2)
    from_each_seat = np.lib.stride_tricks.sliding_window_view(moves, seats)
    return from_each_seat[rng.permutation(seats)[:women]][:, rng.permutation(seats)[:men]]
