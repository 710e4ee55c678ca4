"""Slow, obvious versions of the model, which share no code with the package."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp


def acceptance(x, y, alpha, delta):
    return np.exp(-alpha * (x - y - delta) ** 2)


def pairs_by_rejection(rng, accept, count, means=(0, 0), sds=(1, 1)):
    """Random encounters, kept with probability `accept(x, y)`."""
    kept = np.empty((0, 2))
    while len(kept) < count:
        met = rng.normal(means, sds, (4 * count, 2))
        kept = np.vstack([kept, met[rng.random(len(met)) < accept(*met.T)]])
    return kept[:count].T


def pair_density(female, male, means, covariances, weights, alpha, slope):
    """log N(x)·N(y)·f(u)/Z for [row, trait] arrays, with Z by Gauss-Hermite quadrature."""

    def log_f(u):
        return (slope * u - alpha * u**2).sum(axis=-1)

    (a, b), traits = weights, female.shape[1]
    nodes, masses = np.polynomial.hermite_e.hermegauss(120)
    grid = np.stack(np.meshgrid(*[nodes] * traits), axis=-1).reshape(-1, traits)
    mass = np.prod(np.meshgrid(*[masses / masses.sum()] * traits), axis=0).ravel()
    factor = np.linalg.cholesky(a**2 * covariances[0] + b**2 * covariances[1])
    log_z = logsumexp(log_f(a * means[0] + b * means[1] + grid @ factor.T), b=mass)
    sexes = [single_density(*sex) for sex in zip((female, male), means, covariances, strict=True)]
    return sum(sexes) + log_f(a * female + b * male) - log_z


def single_density(values, mean, covariance):
    if not len(values):
        return np.empty(0)
    return np.atleast_1d(stats.multivariate_normal(mean, covariance).logpdf(values))


def pointwise(model, data, named):
    """The log-likelihood of each pair and single, from a dict of values by their labels."""
    traits = data.traits

    def values(name, *levels):
        def label(trait):
            at = [*map(str, levels), *[trait] * (len(traits) > 1)]
            return f"{name}[{', '.join(at)}]" if at else name

        return np.array([named.get(label(trait), 0.0) for trait in traits])

    def covariance(sex, group):
        sd, correlation = values(f"{sex}_sd", *group), np.eye(len(traits))
        if len(traits) == 2:
            label = f"{sex}_correlation[{', '.join([*group, ' & '.join(traits)])}]"
            correlation[0, 1] = correlation[1, 0] = named[label]
        return np.outer(sd, sd) * correlation

    parts = [np.zeros((model.classes, size)) for size in data.sizes]
    for code, group in enumerate([[name] for name in data.groups] or [[]]):
        unit = group * (model.pooling != "shared")
        alpha = values("alpha", *unit)
        slope = values("slope", *unit) + 2 * alpha * (
            values("delta", *unit) + values("optimum", *unit)
        )
        covariances = [covariance(sex, group) for sex in ("female", "male")]
        rows = [codes == code for codes in data.codes]
        for k in range(model.classes):
            cell = [k + 1] if model.classes > 1 else group
            means = [values(f"{sex}_mean", *cell) for sex in ("female", "male")]
            shares = np.log([named.get(f"{kind}_share[{k + 1}]", 1) for kind in ("pair", "single")])
            partners = data.female[rows[0]], data.male[rows[0]]
            parts[0][k, rows[0]] = shares[0] + pair_density(
                *partners, means, covariances, model.weights, alpha, slope
            )
            for s, singles in enumerate((data.single_females, data.single_males)):
                parts[s + 1][k, rows[s + 1]] = shares[1] + single_density(
                    singles[rows[s + 1]], means[s], covariances[s]
                )
    return logsumexp(np.hstack(parts), axis=0)


def trials_log_likelihood(data, alpha, delta, gamma):
    chance = gamma * acceptance(data.female[:, 0], data.male[:, 0], alpha, delta)
    return stats.bernoulli.logpmf(data.mated, chance).sum()
