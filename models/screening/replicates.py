"""Drawing new decisions on the rows of a packed log."""

import numpy as np

from .kernel import logits, mean_chances, own_intercepts
from .lanes import LANES
from .likelihood import Likelihood, Problem
from .tiles import Tiles


def replicate(
    problem: Problem,
    theta: np.ndarray,
    rng: np.random.Generator,
    given: Likelihood | None = None,
    tiles: Tiles | None = None,
) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Each chooser's class, and at each stage each row's chance and simulated number of passes.

    Classes and intercepts are new or, `given` a likelihood, drawn in the light of the decisions.
    The rows at each stage are those that really reached it. Give `tiles` that hold offsets.
    """
    tiles, members = tiles or problem.choices.quick_tiles, problem.shares(theta)
    if given is not None:
        given.value(theta)
        members = given.members
    own = (members.cumsum(axis=1)[:, :-1] < rng.uniform(size=(len(members), 1))).sum(axis=1)
    chances, passes = [], []
    for s, rows in enumerate(problem.choices.stages):
        eta = logits(tiles, theta, problem.classes, s, own)
        if problem.n_sds:
            mean, sd = 0, problem.sds(theta)[s]
            if given is not None:
                mean, sd = own_intercepts(tiles, theta, problem.classes, s, own)
            eta += np.repeat(rng.normal(mean, sd, len(own)), np.diff(tiles.first[s]) * LANES)
        chance = mean_chances(eta, np.zeros(len(eta) // LANES))[rows.slots].astype(float)
        chances.append(chance)
        if tiles.weighted[s]:
            whole = np.ceil(rows.trials)
            passes.append(
                rng.binomial(whole.astype(np.int64), chance.clip(0, 1)) * rows.trials / whole
            )
        else:
            passes.append((rng.random(len(chance)) < chance).astype(float))
    return own, chances, passes
