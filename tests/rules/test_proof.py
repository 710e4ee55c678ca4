from dataclasses import replace

import numpy as np
import pytest

import matechoice as mc

pytestmark = pytest.mark.xdist_group("rules_proof")


@pytest.fixture(scope="module")
def proof():
    market = mc.Market(size=100, markets=30)
    options = {"samples": 20, "runs": 5, "seed": 1, "cores": 1, "progress": False}
    return mc.proof_of_concept(couples=[30, 250], market=market, **options)


def test_it_shows_the_paper_s_pattern(proof):
    accuracy = proof.accuracy()
    for rule in ("gale_shapley", "resource_allocation"):
        assert accuracy.loc[(rule, 30), rule] > accuracy.loc[(rule, 250), rule]
    assert proof.head_to_head()[250].min() > 0.6
    assert accuracy.loc[("random", 250)].max() < 0.02
    assert proof.summary().loc["kalick_hamilton", 250] < 0.5
    np.testing.assert_allclose(proof.confusion(30).sum(axis="columns"), 1)


def test_rules_that_tie_share_the_win(proof):
    tied = replace(proof, scores=proof.scores * 0)
    np.testing.assert_allclose(tied.summary(), 0.2)


def test_it_is_saved_and_reported(proof, tmp_path):
    loaded = mc.load(proof.save(tmp_path / "proof.nc"))
    assert repr(loaded) == repr(proof)
    page = mc.report(loaded, tmp_path / "r.html", progress=False).read_text(encoding="utf-8")
    assert "With 250 simulated couples" in page and "Accuracy by sample size" in page


def test_bad_input_is_named(proof):
    with pytest.raises(mc.InputError, match="has priors"):
        mc.proof_of_concept(rules=[mc.GaleShapley(noise=mc.Prior("Uniform", lower=0, upper=1))])
    with pytest.raises(mc.InputError, match="the limit is"):
        mc.proof_of_concept(samples=10**9)
    with pytest.raises(mc.InputError, match="couples cannot be 31"):
        proof.confusion(31)
    with pytest.raises(mc.InputError, match="Did you mean 'random'"):
        proof.head_to_head("randon", "gale_shapley")
