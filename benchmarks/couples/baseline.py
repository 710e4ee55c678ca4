"""Couple simulation in vectorised NumPy, with the runs of a stochastic rule side by side."""

from itertools import combinations

import numpy as np


def mate_values(ideals, traits):
    """On a scale of 0 to 10, by matrix products, with missing ratings skipped."""
    has_ideal, has_trait = ~np.isnan(ideals) * 1.0, ~np.isnan(traits) * 1.0
    a, b = np.nan_to_num(ideals), np.nan_to_num(traits)
    squares = a**2 @ has_trait.T - 2 * a @ b.T + has_ideal @ (b**2).T
    return 10 - np.sqrt(squares.clip(0) / (has_ideal @ has_trait.T))


def resource_allocation(female, male, steps=100):
    hers = female / female.sum(axis=1, keepdims=True)
    his = np.ascontiguousarray((male / male.sum(axis=1, keepdims=True)).T)
    for _ in range(steps):
        products = hers * his
        np.divide(products, products.sum(axis=1, keepdims=True).clip(1e-300), out=hers)
        np.divide(products, products.sum(axis=0).clip(1e-300), out=his)
    husbands, women = hers.argmax(axis=1), np.arange(len(hers))
    mutual = (his.argmax(axis=0)[husbands] == women) & (hers[women, husbands] > 0)
    return np.where(mutual, husbands, -1)


def gale_shapley(female, male):
    """All the free men propose at once."""
    lists, tried = np.argsort(-male, axis=1), np.zeros(len(male), dtype=int)
    husbands, best = np.full(len(female), -1), np.full(len(female), -np.inf)
    free = np.arange(len(male))
    while len(free):
        women = lists[free, tried[free]]
        tried[free] += 1
        np.maximum.at(best, women, female[women, free])
        wins = female[women, free] == best[women]
        jilted = husbands[women[wins]]
        husbands[women[wins]] = free[wins]
        free = np.append(free[~wins], jilted[jilted >= 0])
    return husbands


def kalick_hamilton(female, male, runs, rng):
    size = female.shape[1]
    husbands, single_men = np.full(runs * size, -1), np.ones(runs * size, dtype=bool)
    for date in range(51):
        women, men = _dates(husbands < 0, single_men, size, rng)
        to_her, to_him = _values(female, male, women, men)
        chance = (to_her * to_him / 100) ** (3 * (50 - date) / 50)
        pairs = rng.random(len(women)) < chance
        husbands[women[pairs]], single_men[men[pairs]] = men[pairs] % size, False
    return husbands.reshape(runs, size)


def aspiration_threshold(female, male, runs, rng):
    size = female.shape[1]
    husbands, wives, since = np.full((3, runs * size), -1)
    (her_aim, his_aim), (she_has, he_has) = (
        np.full((2, runs * size), 5.0),
        np.zeros((2, runs * size)),
    )
    she_dates, he_dates = np.ones((2, runs * size), dtype=bool)
    for now in range(1000):
        women, men = _dates(she_dates, he_dates, size, rng)
        to_her, to_him = _values(female, male, women, men)
        her_gap, his_gap = to_her - her_aim[women], to_him - his_aim[men]
        she_offers = (her_gap > 0) & (to_her > she_has[women])
        he_offers = (his_gap > 0) & (to_him > he_has[men])
        her_aim[women] += 0.1 * her_gap * (he_offers == (her_gap > 0))
        his_aim[men] += 0.1 * his_gap * (she_offers == (his_gap > 0))
        mutual = she_offers & he_offers
        women, men = women[mutual], men[mutual]
        left_men, left_women = (left[left >= 0] for left in (husbands[women], wives[men]))
        wives[left_men], he_has[left_men] = -1, 0
        husbands[left_women], she_has[left_women], since[left_women] = -1, 0, -1
        husbands[women], wives[men], since[women] = men, women, now
        she_has[women], he_has[men] = to_her[mutual], to_him[mutual]
        if now >= 50:
            lasting = np.flatnonzero(since == now - 50)
            she_dates[lasting] = he_dates[husbands[lasting]] = False
    return np.where(husbands < 0, -1, husbands % size).reshape(runs, size)


def restore_couples(couples, rng, runs=100):
    """The five rules' accuracies, their bootstrap intervals, and the paired tests."""
    female = mate_values(couples.women.ideals, couples.men.traits)
    male = mate_values(couples.men.ideals, couples.women.traits)
    size = len(female)
    pairs = [
        rng.permuted(np.tile(np.arange(size), (runs, 1)), axis=1),
        kalick_hamilton(female, male, runs, rng),
        aspiration_threshold(female, male, runs, rng),
        gale_shapley(female, male)[None],
        resource_allocation(female, male)[None],
    ]
    shares = np.array([(partners == np.arange(size)).mean(axis=0) for partners in pairs])
    picks = rng.integers(size, size=(10_000, size))
    intervals = np.quantile([row[picks].mean(axis=1) for row in shares], [0.025, 0.975], axis=1)
    signed, accuracy = shares @ rng.choice([-1.0, 1.0], (size, 10_000)) / size, shares.mean(axis=1)
    tests = [
        (np.abs(signed[a] - signed[b]) >= abs(accuracy[a] - accuracy[b])).mean()
        for a, b in combinations(range(5), 2)
    ]
    return accuracy, intervals, tests


def _values(female, male, women, men):
    """The runs may share one market, or each have its own, stacked one above another."""
    size = female.shape[1]
    return female[women % len(female), men % size], male[men % len(male), women % size]


def _dates(women, men, size, rng):
    """Random dates within each run, between people numbered run by run."""
    women, men = np.flatnonzero(women), np.flatnonzero(men)
    return women, men[np.argsort(men // size + rng.random(len(men)))]
