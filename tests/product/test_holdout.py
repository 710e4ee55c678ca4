import pytest

import matechoice as mc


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
