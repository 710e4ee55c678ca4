from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.inference.holdout import check_unseen

from .results import FOLDER


def pairs(seed):
    return mc.simulate_pairs(alpha=0.5, pairs=40, singles=10, seed=seed)


def test_a_holdout_of_fitted_pairs_is_refused():
    results = {"a": mc.mle(mc.Matching(), pairs(1)), "b": mc.mle(mc.Matching(alpha=0), pairs(1))}
    with pytest.raises(mc.InputError, match="rows that the models were fitted to"):
        mc.compare(results, holdout=pairs(1))
    assert mc.compare(results, holdout=pairs(2))["elpd"].notna().all()


def test_a_holdout_that_overlaps_the_fitted_choosers_is_refused():
    log, other = (mc.simulate_site(40, 2000, classes=1, seed=seed) for seed in (1, 2))
    fitted, held = log.split(seed=1)
    results = {"line": mc.mle(mc.Screening("browse ~ age_gap"), fitted)}
    with pytest.raises(mc.InputError, match="rows that the models were fitted to"):
        mc.compare(results, holdout=log)
    for new in (held, other):
        assert mc.compare(results, holdout=new)["elpd"].notna().all()


def is_refused(model, data, holdout):
    try:
        check_unseen(model, data, holdout)
    except mc.InputError as error:
        assert "rows that the models were fitted to" in str(error)
        return True
    return False


def of(sizes):
    return mc.MatedPairs.from_arrays(*sizes.T)


@pytest.mark.parametrize("digits", [0, 1, 8])
def test_reordered_pairs_are_refused_and_new_ones_that_tie_by_rounding_are_not(digits):
    rng = np.random.default_rng(digits)
    for count in rng.integers(20, 400, 15):
        old, new = rng.normal(20, 2, (2, count, 2)).round(digits)
        assert is_refused(mc.Matching(), of(old), of(rng.permutation(old)))
        assert not is_refused(mc.Matching(), of(old), of(new[: rng.integers(10, count)]))
        if digits:
            assert is_refused(mc.Matching(), of(old), of(rng.permutation(old)[: count * 3 // 4]))


def test_trials_that_repeat_a_design_with_new_outcomes_are_new():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["she", "he"])
    first, second = (table.assign(mated=rng.random(200) < 0.3) for _ in range(2))
    options = {"female_trait": "she", "male_trait": "he", "mated": "mated"}
    old, again, new = (
        mc.MatingTrials.from_table(t, **options) for t in (first, first[::-1], second)
    )
    assert is_refused(mc.Matching(), old, again)
    assert not is_refused(mc.Matching(), old, new)


def test_fitted_choosers_and_couples_are_known_under_other_ids():
    log = mc.simulate_site(40, 2000, classes=1, seed=1)
    table = log.frame.sample(frac=1, random_state=1).reset_index(drop=True)
    table["id"] = "new" + table[log.chooser].astype(str)
    renamed = mc.ChoiceLog.from_table(table, chooser="id")
    assert is_refused(mc.Screening("browse ~ age_gap"), log, renamed)
    survey, options = mc.simulate_survey(60, seed=1), {"couple": "couple", "sex": "sex"}
    first, second = (survey[survey["couple"] % 2 == half] for half in (0, 1))
    tables = first, first[::-1].assign(couple=first["couple"] + 1000), second
    old, again, new = (mc.Couples.from_long(t, scale=(0, 10), **options) for t in tables)
    assert is_refused(mc.RelationshipQuality("satisfaction ~ 1"), old, again)
    assert not is_refused(mc.RelationshipQuality("satisfaction ~ 1"), old, new)


def test_a_holdout_of_another_family_is_named():
    with pytest.raises(mc.InputError, match="holdout must be MatedPairs"):
        mc.compare({"a": mc.mle(mc.Matching(), pairs(1))}, mc.simulate_site(10, 500, seed=1))


@pytest.mark.parametrize("kind", ["matching_fit", "screening_fit", "quality_fit"])
@pytest.mark.parametrize(
    "draws", [range(4), range(11), [0] * 40, [0] * 20 + [1] * 20], ids=["4", "11", "stuck", "two"]
)
def test_stuck_or_very_short_chains_are_ranked_as_unreliable(kind, draws):
    fit = mc.load(FOLDER / f"{kind}.nc")
    idata = fit.idata.copy()
    for group in ("posterior", "sample_stats"):
        kept = idata[group].to_dataset().isel(draw=list(draws))
        idata[group] = kept.assign_coords(draw=np.arange(len(draws)))
    poor = replace(fit, idata=idata)
    table = mc.compare({"a": poor, "b": poor}, progress=False)
    assert np.isfinite(table["elpd"]).all()
    assert not table["reliable"].any()
    assert not mc.check(poor, progress=False).ok
