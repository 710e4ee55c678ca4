"""The paper's model as a competent user would write it: row by row, in PyMC or in SciPy."""

import numpy as np


def pymc_model(x, y, females, males):
    """It has the priors that are matechoice's defaults."""
    import pymc as pm

    everyone = np.append(x, females), np.append(y, males)
    with pm.Model() as model:
        means, sds = [], []
        for sex, values in zip(("female", "male"), everyone, strict=True):
            means.append(pm.Flat(f"{sex}_mean", initval=values.mean()))
            sds.append(pm.LogNormal(f"{sex}_sd", np.log(values.std()), 1))
            pm.Normal(f"{sex}s", means[-1], sds[-1], observed=values)
        variance = sds[0] ** 2 + sds[1] ** 2
        share = pm.Uniform("share")
        alpha = pm.Deterministic("alpha", share / (1 - share) / variance)
        delta = pm.Normal("delta", means[0] - means[1], 2 * variance**0.5)
        k = 1 + 2 * alpha * variance
        log_z = -pm.math.log(k) / 2 - alpha * (means[0] - means[1] - delta) ** 2 / k
        pm.Potential("means", log_prior_of_means(alpha, delta, means, sds, x, everyone))
        pm.Potential("pairing", -alpha * (x - y - delta) ** 2 - log_z)
    return model


def log_prior_of_means(alpha, delta, means, sds, pairs, everyone):
    """The expected mean of those measured is normal about the sample's, with ten times its SD."""
    k, total = 1 + 2 * alpha * (sds[0] ** 2 + sds[1] ** 2), 0
    for sign, mean, sd, values in zip((1, -1), means, sds, everyone, strict=True):
        pull = len(pairs) / len(values) * 2 * alpha * sd**2 / k
        measured = mean - sign * pull * (means[0] - means[1] - delta)
        total += by_hand(measured, values.mean(), 10 * values.std())
    return total


def by_hand(values, mean, sd):
    """The normal log density without SciPy's checks of its arguments, which are slow."""
    return -((values - mean) ** 2) / (2 * sd**2) - np.log(sd * np.sqrt(2 * np.pi))


def negative_log_likelihood(point, log_density, x, y, females, males):
    alpha, delta, female_mean, male_mean, female_sd, male_sd = point
    k = 1 + 2 * alpha * (female_sd**2 + male_sd**2)
    log_z = -np.log(k) / 2 - alpha * (female_mean - male_mean - delta) ** 2 / k
    total = np.sum(alpha * (x - y - delta) ** 2) + len(x) * log_z
    sexes = (x, females, female_mean, female_sd), (y, males, male_mean, male_sd)
    for paired, single, mean, sd in sexes:
        total -= log_density(paired, mean, sd).sum() + log_density(single, mean, sd).sum()
    return total


def scipy_mle(log_density, x, y, females, males):
    """L-BFGS-B from the sample's moments, as in the authors' code."""
    from scipy.optimize import minimize

    start = [0.1, np.mean(x - y), females.mean(), males.mean(), females.std(), males.std()]
    bounds = [(1e-8, None), *[(None, None)] * 3, *[(1e-8, None)] * 2]
    arguments = log_density, x, y, females, males
    return minimize(negative_log_likelihood, start, arguments, "L-BFGS-B", bounds=bounds)


def wald_errors(point, *arrays):
    """Standard errors from a finite-difference Hessian, as R's `optim` gives them."""
    steps, size = np.eye(len(point)) * 1e-4, len(point)
    hessian = np.empty((size, size))
    for i, j in zip(*np.triu_indices(size), strict=True):
        corners = [
            a * b * negative_log_likelihood(point + a * steps[i] + b * steps[j], *arrays)
            for a in (1, -1)
            for b in (1, -1)
        ]
        hessian[i, j] = hessian[j, i] = sum(corners) / 4e-8
    return np.sqrt(np.abs(np.linalg.inv(hessian).diagonal()))


def simulate(seed, pairs, singles, alpha=0.25, delta=1.0):
    """Pairs by rejection, and singles, from populations with means 10 and 9.5 and SDs of 1."""
    rng = np.random.default_rng(seed)
    x, y = rng.normal(10, 1, 4 * pairs), rng.normal(9.5, 1, 4 * pairs)
    mated = np.flatnonzero(rng.random(4 * pairs) < np.exp(-alpha * (x - y - delta) ** 2))[:pairs]
    return x[mated], y[mated], rng.normal(10, 1, singles), rng.normal(9.5, 1, singles)
