"""What the table's unused columns and extreme values do to a preference."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...data.errors import InputError, listed
from ...data.matching import MatedPairs, MatingTrials
from ...inference.findings import Finding, Refit
from ...inference.matching.reported import parameters_of
from ...inference.matching.rivals import maximum, shared
from ...inference.survey import between_groups, extreme_rows
from ...models.matching import Matching, Preference
from .evidence import centred, is_random, preferences_under, strata

# A column groups pairs if the partners agree on it in this share of those that have it.
LEAST_AGREEMENT = 0.9
DRAWS_AVERAGED = 20


def column_tests(result: Any) -> dict[str, float]:
    """For each column that groups pairs or trials, the p-value that its groups are alike."""
    data = result.data
    if data.others is None:
        return {}
    if isinstance(data, MatedPairs):
        her, his = (centred(x, data.codes[0]) for x in (data.female, data.male))
        her, his = (x / np.maximum(x.std(axis=0), 1e-300) for x in (her, his))
        values = np.hstack([her + his, her - his])
    else:
        parameters = parameters_of(result).thinned(min(result.n_draws, DRAWS_AVERAGED))
        chance = np.exp(parameters.log_acceptance(data.female, data.male, data.group))
        values = (data.mated - chance.mean(axis=0))[:, None]
    tests = {name: between_groups(values, _levels(data, name)) for name in data.others}
    return {name: p_value for name, p_value in tests.items() if p_value is not None}


def allowing_for(result: Any, column: str) -> Refit:
    """The preference within the column's groups."""
    data, rule = result.data, replace(_rule(result), classes=1)
    if isinstance(data, MatingTrials):
        return Refit(column, tuple(_within_levels(rule, data, _levels(data, column))))
    with suppress(InputError):
        findings = _findings(rule, data.regrouped(column), result.seed)
        if data.groups:  # A reader takes one column of groups.
            return Refit(column, findings)
        model = None if rule == result.model else rule
        return Refit(column, findings, model=model, reading={"group": column})
    for reduce in (_in_large_groups, _one_of_each):
        with suppress(InputError):
            return Refit(column, _findings(rule, reduce(data, column), result.seed))
    return Refit(column, None)


def without_extremes(result: Any) -> list[Refit]:
    """The preference without the pairs, singles or trials that hold an extreme value."""
    data = result.data
    if isinstance(data, MatedPairs):
        pairs, *singles = strata(result)
        sexes = (data.female, data.single_females), (data.male, data.single_males)
        codes = [np.concatenate([pairs, own]) for own in singles]
        far = [extreme_rows(np.vstack(x), k, len(pairs)) for x, k in zip(sexes, codes, strict=True)]
    else:
        far = [extreme_rows(sex, data.group) for sex in (data.female, data.male)]
    count, units = int(sum(x.sum() for x in far)), len(data.female)
    if not count:
        return []
    names = (np.compress(x.any(axis=0), own) for x, own in zip(far, data.columns, strict=True))
    columns = listed(dict.fromkeys(np.concatenate(list(names)).tolist()))
    her, his = (~x.any(axis=1) for x in far)
    kept = her[:units] & his[:units]
    if isinstance(data, MatedPairs):
        rest = data.subset([kept, her[units:], his[units:]])
    else:
        arrays = ("female", "male", "mated", "group", "ids")
        rest = replace(data, **{name: getattr(data, name)[kept] for name in arrays}, others=None)
    with suppress(InputError):
        return [Refit(columns, _findings(_rule(result), rest, result.seed), count)]
    return [Refit(columns, None, count)]


def _rule(result: Any) -> Preference:
    """The result's rule or, for random mating, the usual one to test it against."""
    return Matching(classes=result.model.classes) if is_random(result) else result.model


def _findings(rule: Preference, data: Any, seed: int) -> tuple[Finding, ...]:
    return tuple(preferences_under(rule, maximum(shared(rule), data, seed)))


def _levels(data: Any, column: str) -> np.ndarray:
    """Each pair's or trial's level of a column: -1 if it has none, or if the partners differ."""
    codes, count = data.others[column].astype("category").cat.codes.to_numpy(), len(data.female)
    if isinstance(data, MatingTrials):
        return codes
    her, his = codes[:count], codes[count : 2 * count]
    known = (her >= 0) & (his >= 0)
    agree = known & (her == his)
    return np.where(agree & (agree.sum() >= LEAST_AGREEMENT * known.sum()), her, -1)


def _in_large_groups(data: MatedPairs, column: str) -> MatedPairs:
    """The data by a column, without the groups that are too small to have a distribution."""
    everyone = [np.ones(size, dtype=bool) for size in data.sizes[1:]]
    split = data.subset([_levels(data, column) >= 0, *everyone]).regrouped(column)
    is_large = split.sample.pairs.count >= len(data.traits) + 2
    if 2 * split.sample.pairs.count[is_large].sum() < data.sizes[0]:
        raise InputError("Most pairs are in small groups.")
    return split.subset([is_large[codes] for codes in split.codes])


def _one_of_each(data: MatedPairs, column: str) -> MatedPairs:
    """The first pair of each level, as for a column of ids that are listed again and again."""
    levels = _levels(data, column)
    kept = levels < 0
    kept[np.unique(levels, return_index=True)[1]] = True
    return data.subset([kept, *(np.ones(size, dtype=bool) for size in data.sizes[1:])])


def _within_levels(rule: Preference, data: MatingTrials, levels: np.ndarray) -> Iterator[Finding]:
    """The Cochran–Mantel–Haenszel test, which gives each level its own eagerness to mate."""
    from scipy.special import chdtrc

    known = levels >= 0
    codes = np.unique(np.column_stack([levels, data.group])[known], axis=0, return_inverse=True)[1]
    codes, mated = codes.ravel(), data.mated[known].astype(float)
    sizes = np.bincount(codes)
    share = np.bincount(codes, mated) / sizes
    variance = (share * (1 - share) * sizes / np.maximum(sizes - 1, 1))[codes]
    judged = (rule.weights[0] * data.female + rule.weights[1] * data.male)[known]
    for trait, values in zip(data.traits, judged.T, strict=True):
        z = (values - values.mean()) / (values.std() or 1.0)
        terms = centred(np.column_stack([z, z * z]), codes)
        score, information = mated @ terms, (variance * terms.T) @ terms
        statistic = score @ np.linalg.pinv(information, rcond=1e-9, hermitian=True) @ score
        freedom = np.linalg.matrix_rank(information, tol=1e-9)
        yield Finding("preference", trait, float(chdtrc(freedom, statistic)) if freedom else 1.0)
