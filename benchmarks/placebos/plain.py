"""Correct tests by which the twins are sized. Nothing here comes from the package."""

from functools import cache

import numpy as np
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.stats import chi2, pearsonr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from . import worlds

LEVEL = 0.05
# A rule is named at this probability.
CLEAR = 0.9
TRAINING_STUDIES = 300


def _half_bounded_p(statistic):
    """For a free parameter and one that cannot be negative."""
    return (chi2.sf(statistic, 1) + chi2.sf(statistic, 2)) / 2


def correlation(table, effect):
    """Pearson's test, two-sided since like and unlike are both tried."""
    found = pearsonr(table["female_size"], table["male_size"])
    return found.statistic > 0 and found.pvalue < LEVEL


def pairs_and_singles(table, effect, rules=6):
    """The likelihood ratio of matching, as one of six rules tried."""
    sizes = table[["female_size", "male_size"]]
    sizes = (sizes - sizes.mean()) / sizes.stack().std()
    pairs = sizes.dropna().to_numpy()
    singles = [sizes.loc[sizes[other].isna(), own] for own, other in (sizes, list(sizes)[::-1])]
    singles, gap = np.column_stack(singles), np.array([1, -1])

    def deviance(values):
        means, precisions, (alpha, pull) = values[:2], np.exp(values[2:4]), values[4:]
        precision = np.diag(precisions) + 2 * alpha * np.outer(gap, gap)
        errors = pairs - np.linalg.solve(precision, precisions * means + pull * gap)
        paired = (errors @ precision * errors).sum() - len(pairs) * np.linalg.slogdet(precision)[1]
        return paired + ((singles - means) ** 2 * precisions - np.log(precisions)).sum()

    null = np.concatenate([[0, 0], -np.log(sizes.var(ddof=0)), [0, 0]])
    best = minimize(deviance, null, bounds=[(-5, 5)] * 4 + [(0, 5), (-5, 5)])
    return _half_bounded_p(deviance(null) - best.fun) < LEVEL / rules


def trials(table, effect, rules=3):
    """A logistic regression on the difference and its square, as one of three rules tried."""
    gap = (table["female_size"] - table["male_size"]).to_numpy()
    fit = sm.Logit(table["mated"].to_numpy(), np.vander(gap, 3)).fit(disp=False)
    return fit.params[0] < 0 and _half_bounded_p(_gain(fit)) < LEVEL / rules


def _gain(fit):
    rate, count = fit.model.endog.mean(), len(fit.model.endog)
    return 2 * (fit.llf - count * (rate * np.log(rate) + (1 - rate) * np.log1p(-rate)))


def height(table, effect):
    """A logistic regression, corrected for its three terms."""
    terms = sm.add_constant(table[["height", "age", "photo"]].to_numpy())
    return sm.Logit(table["like"].to_numpy(), terms).fit(disp=False).pvalues[1] < LEVEL / 3


def years(table, effect):
    """A regression of the couples' means, corrected for the formula's three terms."""
    means = table.groupby("couple")[["satisfaction", "years", "income"]].mean().to_numpy()
    return sm.OLS(means[:, 0], sm.add_constant(means[:, 1:])).fit().pvalues[1] < LEVEL / 3


def allocation(table, clarity):
    """Fisher's discriminant between allocation and its nearest rival, in the known market."""
    return _discriminant(clarity).predict_proba([_summaries(table)])[0, 1] >= CLEAR


@cache
def _discriminant(clarity):
    rng, rules = np.random.default_rng(0), [worlds.propose, worlds.allocate] * TRAINING_STUDIES
    summaries = [_summaries(worlds.couples(rng, clarity, rule)) for rule in rules]
    return LinearDiscriminantAnalysis().fit(summaries, [0, 1] * TRAINING_STUDIES)


def _summaries(table):
    """How well each sex did, and how alike partners are in that and in their appeal."""
    ratings = table.filter(regex="^(ideal|self)_").to_numpy()
    ratings = ratings.reshape(2, -1, 2, worlds.TRAITS).swapaxes(1, 2)
    hers, his = worlds.mate_values(ratings)
    parts = []
    for values in (hers, his.T):
        own = values.diagonal()
        parts += [own - values.mean(axis=1), (values > own[:, None]).mean(axis=1)]
    parts += [hers.mean(axis=0), his.mean(axis=1), hers.mean(axis=1), his.mean(axis=0)]
    parts = np.array(parts)
    switching = (hers > hers.diagonal()[:, None]) & (his > his.diagonal())
    together = np.corrcoef(parts)[np.triu_indices(len(parts), 1)]
    return [*parts[:4].mean(axis=1), *parts[:4].std(axis=1), *together, switching.mean()]
