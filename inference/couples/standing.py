"""How each person's real partner stands among the alternatives, by Euclidean mate value."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...data.couples import Couples, People
from ...simulators.couples import value_matrix

CELLS_PER_BLOCK = 2_000_000


def best_match(couples: Couples) -> tuple[float, float]:
    """The share of people whose partner is their best match, and the share with a tie for it.

    A partner who is one of k best matches counts as 1 / k.
    """
    credit, tied = 0.0, 0
    for judges, targets in ((couples.women, couples.men), (couples.men, couples.women)):
        for values, partner in _blocks(couples, judges, targets):
            top = values.max(axis=1)
            equals = (values == top[:, None]).sum(axis=1)
            credit += ((partner == top) / equals).sum()
            tied += (equals > 1).sum()
    return float(credit / (2 * couples.n_couples)), float(tied / (2 * couples.n_couples))


def standing(couples: Couples) -> pd.DataFrame:
    """Fulfilment and mate values, for each woman in a couple and then for each man."""
    sides = (couples.women, couples.men), (couples.men, couples.women)
    appeal = [_appeal(couples, targets, judges) for judges, targets in sides]
    parts = []
    for judges, targets in sides:
        others = len(targets) - 1
        for values, partner in _blocks(couples, judges, targets):
            below, equal = values < partner[:, None], values == partner[:, None]
            rank = below.sum(axis=1) + (equal.sum(axis=1) - 1) / 2
            parts.append([partner, (values.sum(axis=1) - partner) / others, rank / others])
    fulfilment, alternatives, percentile = np.hstack(parts)
    own, partners = np.concatenate(appeal), np.concatenate(appeal[::-1])
    return pd.DataFrame(
        {
            "fulfilment": fulfilment,
            "partner_fulfilment": np.roll(fulfilment, couples.n_couples),
            "mate_value": own,
            "partner_mate_value": partners,
            "partner_self_gap": partners - own,
            "partner_alternatives_gap": fulfilment - alternatives,
            "partner_percentile": percentile,
        }
    )


def _appeal(couples: Couples, judges: People, targets: People) -> np.ndarray:
    """The value of each target who is in a couple, by the judges' average ideals."""
    average = pd.DataFrame(judges.ideals).mean().to_numpy()
    return value_matrix(average[None], targets.traits, couples.questionnaire)[
        0, : couples.n_couples
    ]


def _blocks(
    couples: Couples, judges: People, targets: People
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For some judges at a time, the value of every target, and that of the partner."""
    step = max(1, CELLS_PER_BLOCK // len(targets))
    for first in range(0, couples.n_couples, step):
        ideals = judges.ideals[first : min(first + step, couples.n_couples)]
        values = value_matrix(ideals, targets.traits, couples.questionnaire)
        yield values, values.diagonal(first)
