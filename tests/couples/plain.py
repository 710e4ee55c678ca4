"""The rules as their descriptions read. Values are [judge, target], and `allowed` [woman, man]."""

import math

import numpy as np


def mate_value(ideal, trait, kind, weights, low, high, tolerance=None):
    seen = [(a, b, w) for a, b, w in zip(ideal, trait, weights, strict=True) if a == a and b == b]
    total, width = sum(w for _, _, w in seen), high - low
    if kind == "euclidean":
        return 10 * (1 - math.sqrt(sum(w * (a - b) ** 2 for a, b, w in seen) / total) / width)
    if kind == "city_block":
        return 10 * (1 - sum(w * abs(a - b) for a, b, w in seen) / total / width)
    if kind == "tolerance":
        return 10 * sum(w for a, b, w in seen if abs(a - b) <= tolerance) / total
    slopes = [w * (a - low) for a, _, w in seen]
    return 10 * np.average([(b - low) / width for _, b, _ in seen], weights=slopes)


def random_pairing(female, male, allowed, rng):
    partners = np.full(len(female), -1)
    return _anyone_will_do(partners, allowed, rng)


def kalick_hamilton(female, male, allowed, rng, choosiness=3, dates=50):
    partners = np.full(len(female), -1)
    for date in range(1, dates + 1):
        power = choosiness * max(0, (dates + 1 - date) / dates)
        women, men = np.flatnonzero(partners < 0), set(range(len(male))) - set(partners)
        for i, j in _dates(women, men, allowed, rng):
            offers = rng.random(2) < (np.array([female[i, j], male[j, i]]) / 10) ** power
            if offers.all():
                partners[i] = j
    return _anyone_will_do(partners, allowed, rng)


def aspiration_threshold(female, male, allowed, rng, threshold, rate, duration, rounds):
    values = {"f": female, "m": male}
    aims = {"f": [threshold] * len(female), "m": [threshold] * len(male)}
    women, men, pairs = set(range(len(female))), set(range(len(male))), {}
    for now in range(rounds):
        current = {"f": dict(list(pairs)), "m": {j: i for i, j in pairs}}
        for i, j in _dates(women, men, allowed, rng):
            offers = {}
            for sex, judge, date in (("f", i, j), ("m", j, i)):
                value, partner = values[sex][judge, date], current[sex].get(judge)
                is_better = partner is None or value > values[sex][judge, partner]
                offers[sex] = value > aims[sex][judge] and is_better
            for sex, other, judge, date in (("f", "m", i, j), ("m", "f", j, i)):
                gap = values[sex][judge, date] - aims[sex][judge]
                if (gap > 0 and offers[other]) or (gap < 0 and not offers[other]):
                    aims[sex][judge] += rate * gap
            if offers["f"] and offers["m"]:
                pairs = {(a, b): since for (a, b), since in pairs.items() if a != i and b != j}
                pairs[i, j] = now
        for (i, j), since in pairs.items():
            if now - since >= duration:
                women.discard(i)
                men.discard(j)
    return np.array([dict(list(pairs)).get(i, -1) for i in range(len(female))])


def gale_shapley(female, male, allowed, rng, proposer="male"):
    wants, wanted, may = (
        (male, female, allowed.T) if proposer == "male" else (female, male, allowed)
    )
    lists = [[j for j in np.argsort(-row) if may[i, j]] for i, row in enumerate(wants)]
    free, held = list(range(len(wants))), {}
    while free:
        i = free.pop()
        if lists[i]:
            j = lists[i].pop(0)
            suitors = sorted([i, *([held[j]] if j in held else [])], key=lambda k: wanted[j, k])
            held[j] = suitors.pop()
            free += suitors
    husbands = held if proposer == "male" else {i: j for j, i in held.items()}
    return np.array([husbands.get(i, -1) for i in range(len(female))])


def resource_allocation(female, male, allowed, rng, steps=100):
    def shares(effort):
        totals = effort.sum(axis=1, keepdims=True)
        return effort / np.where(totals > 0, totals, 1)

    hers, his = shares(female * allowed), shares(male * allowed.T)
    for _ in range(steps):
        hers, his = shares(hers * his.T), shares(his * hers.T)
    return _mutual(hers, his, floor=0)


def bandit_search(female, male, allowed, rng, optimism=1, uncertainty=0.1, error=0.1, rounds=30):
    values, may = [female / 10, male / 10], [allowed, allowed.T]
    means = [np.full(side.shape, float(optimism)) for side in values]
    variances = [np.full(side.shape, uncertainty**2) for side in values]
    visits = [np.ones(side.shape) for side in values]
    for _ in range(rounds * min(female.shape)):
        ratios = [visits[1 - side].T / visits[side] for side in (0, 1)]
        for side, mean, variance in zip((0, 1), means, variances, strict=True):
            scores = np.where(
                may[side], rng.normal(mean, np.sqrt(variance)) * ratios[side], -np.inf
            )
            for i, j in enumerate(scores.argmax(axis=1)):
                if may[side][i, j]:
                    seen = rng.normal(values[side][i, j], error)
                    after = 1 / (1 / variance[i, j] + 1 / error**2)
                    mean[i, j] = after * (mean[i, j] / variance[i, j] + seen / error**2)
                    variance[i, j] = after
                    visits[side][i, j] += 1
    return _mutual(*(side + rng.random(side.shape) for side in visits), floor=2)


def _mutual(hers, his, floor):
    return np.array(
        [
            j if hers[i, j] > floor and his[j].argmax() == i else -1
            for i, j in enumerate(hers.argmax(1))
        ]
    )


def _dates(women, men, allowed, rng):
    lines = rng.permutation(sorted(women)), rng.permutation(sorted(men))
    return [(i, j) for i, j in zip(*lines, strict=False) if allowed[i, j]]


def _anyone_will_do(partners, allowed, rng):
    for i in rng.permutation(np.flatnonzero(partners < 0)):
        free = [j for j in np.flatnonzero(allowed[i]) if j not in partners]
        partners[i] = rng.choice(free) if free else -1
    return partners
