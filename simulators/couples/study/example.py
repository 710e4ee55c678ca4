"""Made-up people for when there is no sample to resemble, and simulated couples as tables."""

from functools import cache

import numpy as np
import pandas as pd

from ....data.couples import Couples, Questionnaire

# The mean rating of each trait, its SD, and its loading on how highly a person is rated overall.
TRAITS = {
    "kindness": (7.0, 1.5, 0.6),
    "intelligence": (6.9, 1.4, 0.6),
    "humor": (6.4, 1.6, 0.6),
    "health": (6.2, 1.7, 0.6),
    "attractiveness": (6.0, 1.5, 0.7),
    "ambition": (6.2, 1.8, 0.6),
    "warmth": (6.3, 1.8, 0.6),
    "status": (6.1, 1.5, 0.7),
    "income": (5.8, 1.9, 0.5),
    "creativity": (5.6, 1.9, 0.4),
    "family": (6.0, 2.2, 0.3),
    "religiosity": (4.8, 2.8, 0.1),
}
COUPLES = 300


@cache
def example_couples() -> Couples:
    """Unrelated people, each wanting someone like themselves but a little better."""
    rng = np.random.default_rng(0)
    mean, sd, loading = np.array(list(TRAITS.values())).T

    def scores() -> np.ndarray:
        overall, own = rng.normal(size=(2 * COUPLES, 1)), rng.normal(size=(2 * COUPLES, len(mean)))
        return loading * overall + np.sqrt(1 - loading**2) * own

    traits = scores()
    ideals = 0.55 * traits + np.sqrt(1 - 0.55**2) * scores()
    ratings = np.hstack([mean + loading + 0.85 * sd * ideals, mean + sd * traits])
    rows = ratings.round().clip(0, 10).reshape(COUPLES, -1)
    return as_couples(rows, Questionnaire(tuple(TRAITS), (0, 10)))


def as_table(couples: np.ndarray, questionnaire: Questionnaire) -> pd.DataFrame:
    """A row per person, from rows of her ideals, her traits, his ideals and his traits."""
    people = np.arange(2 * len(couples))
    names = [f"{kind}_{trait}" for kind in ("ideal", "self") for trait in questionnaire.traits]
    ids = {
        "person": people + 1,
        "couple": people // 2 + 1,
        "sex": np.resize(["F", "M"], len(people)),
    }
    return pd.DataFrame(ids | dict(zip(names, couples.reshape(len(people), -1).T, strict=True)))


def as_couples(couples: np.ndarray, questionnaire: Questionnaire) -> Couples:
    table, scale = as_table(couples, questionnaire), questionnaire.scale
    return Couples.from_long(table, couple="couple", sex="sex", person="person", scale=scale)


def outcomes(couples: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each person's years together, satisfaction and commitment, in the order of `as_table`."""
    ideals, traits = np.split(couples.reshape(len(couples), 2, -1), 2, axis=2)
    distance = np.linalg.norm(ideals - traits[:, ::-1], axis=2)
    fulfilment = (distance.mean() - distance) / distance.std()
    years = rng.gamma(2, 4, (len(couples), 1)).round(1)
    bond = 0.3 * fulfilment.mean(axis=1, keepdims=True) + rng.normal(0, 0.5, years.shape)
    satisfaction = 5 + 0.2 * fulfilment + bond + rng.normal(0, 0.6, distance.shape)
    commitment = 4.8 + 0.03 * years + 0.7 * bond + rng.normal(0, 0.7, distance.shape)
    return {
        "years_together": years.repeat(2),
        "satisfaction": satisfaction.clip(1, 7).round(2).ravel(),
        "commitment": commitment.clip(1, 7).round(2).ravel(),
    }
