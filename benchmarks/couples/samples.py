"""Simulated surveys of any shape, quick to make at any size."""

from dataclasses import replace

import numpy as np
import pandas as pd

import matechoice as mc

OPTIONS = {"couple": "couple", "sex": "sex", "scale": (0, 10), "person": "person"}


def survey(couples, traits=16, seed=0):
    """Ratings share a general factor, 1% are missing, and ideals lean toward the partner."""
    rng, people = np.random.default_rng(seed), 2 * couples

    def ratings():
        return rng.normal(7, 0.8, (people, 1)) + rng.normal(0, 1.3, (people, traits))

    own, lean = ratings(), np.repeat(rng.beta(2, 3, couples), 2)[:, None]
    ideals = (1 - lean) * ratings() + lean * own[np.arange(people) ^ 1]
    answers = np.hstack([ideals, own]).clip(0, 10).round(3)
    answers[rng.random(answers.shape) < 0.01] = np.nan
    names = [f"{kind}_{k}" for kind in ("ideal", "self") for k in range(traits)]
    shared = np.repeat(rng.normal(size=couples), 2)
    return pd.DataFrame(answers, columns=names).assign(
        person=np.arange(people),
        couple=np.arange(people) // 2,
        sex=["F", "M"] * couples,
        satisfaction=2 * lean[:, 0] + shared + rng.normal(size=people),
    )


def sample(couples, traits=16, seed=0):
    return mc.Couples.from_long(survey(couples, traits, seed), **OPTIONS)


def with_outcome(frame, expected, couple_sd, residual_sd, rng):
    """The survey with a column `y` drawn from the quality model."""
    shared = rng.normal(0, couple_sd, len(frame) // 2)[frame["couple"]]
    return frame.assign(y=expected + shared + rng.normal(0, residual_sd, len(frame)))


def part(population, couples, rng):
    """A random sample of a population's couples."""
    chosen = rng.choice(population.n_couples, couples, replace=False)
    women, men = population.women.take(chosen), population.men.take(chosen)
    return replace(population, women=women, men=men, couple_ids=population.couple_ids[chosen])
