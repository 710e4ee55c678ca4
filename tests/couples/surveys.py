"""Small simulated surveys, in which partners tend to fit each other's ideals."""

import numpy as np
import pandas as pd

import matechoice as mc

OPTIONS = {"couple": "couple", "sex": "sex", "scale": (0, 10), "person": "person"}


def survey(couples=40, traits=4, seed=0, fit=1.0, singles=(0, 0), missing=0.0):
    """A row per person, with partners next to each other. `fit` is the SD of ideal minus trait."""
    rng = np.random.default_rng(seed)
    paired, people = 2 * couples, 2 * couples + sum(singles)
    own = rng.normal(6, 1.5, (people, traits))
    wanted = rng.normal(6, 1.5, (people, traits))
    wanted[:paired] = own[np.arange(paired) ^ 1] + rng.normal(0, fit, (paired, traits))
    ratings = np.hstack([wanted, own]).clip(0, 10)
    ratings[rng.random(ratings.shape) < missing] = np.nan
    names = [f"{kind}_t{k}" for kind in ("ideal", "self") for k in range(traits)]
    columns = {
        "person": np.arange(people) + 101,
        "couple": [f"c{k // 2}" for k in range(paired)] + [None] * sum(singles),
        "sex": ["F", "M"] * couples + ["F"] * singles[0] + ["M"] * singles[1],
        "happy": 0.7 * np.repeat(rng.normal(size=people), 2)[:people] + rng.normal(size=people),
    }
    return pd.concat([pd.DataFrame(columns), pd.DataFrame(ratings, columns=names)], axis=1)


def read(frame, **options):
    return mc.Couples.from_long(frame, **OPTIONS | options)


def restore(couples, rules=None, runs=20, seed=1, cores=1):
    return mc.restore_couples(couples, rules, runs, seed=seed, cores=cores, progress=False)


def wide(frame):
    sides = [
        frame[frame["sex"] == sex].drop(columns="sex").set_index("couple").add_suffix(f"_{sex}")
        for sex in "FM"
    ]
    return pd.concat(sides, axis=1).reset_index()
