"""Simulated tables. Nothing here comes from the package."""

import numpy as np
import pandas as pd

PAIRS, SINGLES, TRIALS, CHOOSERS, OPTIONS, COUPLES = 200, 100, 200, 150, 20, 150
BEST_CHANCE = 0.7
TRAITS, MARKET = 8, 50


def _with_idle_columns(table, rng):
    """Real tables hold columns that group the rows, and mean nothing."""
    site, year = rng.choice(list("ABCDEF"), len(table)), rng.integers(2020, 2024, len(table))
    return table.assign(site=site, year=year)


def _mated(rng, alpha, count, mean=20.0):
    """Animals meet at random, and mate with a chance that falls with their difference."""
    pairs = []
    while len(pairs) < count:
        female, male = rng.normal(mean, 1, 2)
        if rng.random() < np.exp(-alpha * (female - male) ** 2):
            pairs.append((female, male))
    return pd.DataFrame(pairs, columns=["female_size", "male_size"])


def small_groups(rng, alpha):
    groups = [_mated(rng, alpha, 10, rng.normal(20, 2)).assign(wood=f"w{k}") for k in range(20)]
    return pd.concat(groups, ignore_index=True)


def pairs(rng, alpha):
    return _with_idle_columns(_mated(rng, alpha, PAIRS), rng)


def pairs_and_singles(rng, alpha):
    singles = [
        pd.DataFrame({f"{sex}_size": rng.normal(20, 1, SINGLES)}) for sex in ("female", "male")
    ]
    table = pd.concat([_mated(rng, alpha, PAIRS), *singles], ignore_index=True)
    return _with_idle_columns(table, rng)


def trials(rng, alpha):
    female, male = rng.normal(20, 1, (2, TRIALS))
    mated = rng.random(TRIALS) < BEST_CHANCE * np.exp(-alpha * (female - male) ** 2)
    table = pd.DataFrame({"female_size": female, "male_size": male, "mated": mated.astype(int)})
    return _with_idle_columns(table, rng)


def choices(rng, slope):
    """Choosers who are all alike, and for whom only height may count."""
    rows = CHOOSERS * OPTIONS
    table = pd.DataFrame({"chooser": np.arange(rows) // OPTIONS})
    table["age"], table["height"] = rng.integers(20, 50, rows), rng.normal(175, 7, rows).round()
    table["photo"] = rng.integers(0, 2, rows)
    table["like"] = (rng.logistic(size=rows) < slope * (table["height"] - 175) - 1).astype(int)
    return _with_idle_columns(table, rng)


def _ratings(rng, count):
    """[sex, ideals or traits, person, trait], from 0 to 10. Some people rate high throughout."""
    level = rng.normal(0, 0.8, (2, 2, count, 1))
    return (5.5 + level + rng.normal(0, 1.6, (2, 2, count, TRAITS))).round().clip(0, 10)


def _survey(ratings):
    """A row for each person. The k-th woman is with the k-th man."""
    names = [f"{kind}_{trait}" for kind in ("ideal", "self") for trait in "abcdefgh"[:TRAITS]]
    sexes = [
        pd.DataFrame(np.hstack(own), columns=names).assign(sex=sex).rename_axis("couple")
        for sex, own in zip("FM", ratings, strict=True)
    ]
    return pd.concat(sexes).reset_index()


def satisfaction(rng, slope):
    """Partners share some of their satisfaction, and only their years together may count."""
    table, years = _survey(_ratings(rng, COUPLES)), rng.gamma(3, 3, COUPLES).round(1)
    shared = 5 + slope * years + rng.normal(0, 0.7, COUPLES)
    table["years"], table["income"] = np.tile(years, 2), rng.lognormal(3.5, 0.4, len(table))
    table["satisfaction"] = np.tile(shared, 2) + rng.normal(0, 0.7, len(table))
    return table.assign(city=np.tile(rng.choice(list("ABCDEF"), COUPLES), 2))


def mate_values(ratings):
    """[woman, man] What he is worth to her, and she to him."""
    (her_ideals, her_traits), (his_ideals, his_traits) = ratings
    gaps = her_ideals[:, None] - his_traits[None], her_traits[:, None] - his_ideals[None]
    return [10 - np.sqrt((gap**2).mean(axis=2)) for gap in gaps]


def allocate(hers, his):
    """Each woman's man, or -1: everyone shifts their effort toward those who return it."""
    for _ in range(101):
        hers, his = hers / hers.sum(axis=1, keepdims=True), his / his.sum(axis=0, keepdims=True)
        man, woman = hers.argmax(axis=1), his.argmax(axis=0)
        hers = his = hers * his + 1e-100
    return np.where(woman[man] == np.arange(len(man)), man, -1)


def propose(hers, his):
    """Each woman's man, when men propose in order of liking and women keep the best so far."""
    lists, free = [list(order) for order in his.argsort(axis=0).T], list(range(len(his)))
    held = np.full(len(hers), -1)
    while free:
        man = free.pop()
        woman = lists[man].pop()
        if held[woman] < 0 or hers[woman, man] > hers[woman, held[woman]]:
            man, held[woman] = held[woman], man
        if man >= 0:
            free.append(man)
    return held


def couples(rng, clarity, rule=allocate):
    """Couples from separate markets. `clarity` is the SD of mate values over that of the error in
    seeing them; at 0, people pair at random."""
    if not clarity:
        return _survey(_ratings(rng, COUPLES))
    found = np.empty((2, 2, 0, TRAITS))
    while found.shape[2] < COUPLES:
        ratings = _ratings(rng, MARKET)
        seen = [v + rng.normal(0, v.std() / clarity, v.shape) for v in mate_values(ratings)]
        man = rule(*np.clip(seen, 0.01, None))
        paired = np.stack([ratings[0][:, man >= 0], ratings[1][:, man[man >= 0]]])
        found = np.concatenate([found, paired], axis=2)
    return _survey(found[:, :, rng.permutation(found.shape[2])[:COUPLES]])
