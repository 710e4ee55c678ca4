import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, kstest, norm

import matechoice as mc
from matechoice.data.couples import People, Questionnaire
from matechoice.inference.screening import screen
from matechoice.simulators.couples import bandit, match, pair, pair_markets, value_matrix, values
from matechoice.simulators.couples.screens import who_may_meet

from . import plain
from .surveys import OPTIONS, read, restore, survey

pytestmark = pytest.mark.xdist_group("couples")

RULES = [
    mc.RandomPairing,
    mc.KalickHamilton,
    mc.AspirationThreshold,
    mc.GaleShapley,
    mc.ResourceAllocation,
    mc.BanditSearch,
]
QUESTIONS = Questionnaire(("a", "b", "c"), (0, 10))


def market(rng, women, men, share_allowed=1.0):
    female, male = rng.uniform(3, 10, (women, men)), rng.uniform(3, 10, (men, women))
    return female, male, rng.random((women, men)) < share_allowed


def run(rule, female, male, allowed, rng):
    masked = np.where(allowed, female, -np.inf), np.where(allowed.T, male, -np.inf)
    return match(rule, *masked, allowed, rng)


def agents(rng, count):
    return People(*rng.uniform(0, 10, (2, count, 3)))


@pytest.fixture(scope="module")
def reference(shared):
    return mc.Couples.from_long(shared / "couples" / "synth_300.csv", **OPTIONS)


def test_mate_values_match_the_reference(shared, reference):
    expected = pd.read_csv(shared / "couples" / "synth_300_mate_values.csv")
    found = pd.concat([mc.mate_values(reference, sex).stack() for sex in ("female", "male")])
    pairs = list(zip(expected["judge"], expected["target"], strict=True))
    np.testing.assert_allclose(found.loc[pairs], expected["mate_value"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("rule", "restored"), [("gale_shapley", 100), ("resource_allocation", 123)]
)
def test_pairs_match_the_reference(shared, reference, rule, restored):
    expected = pd.read_csv(shared / "couples" / f"synth_300_{rule}.csv")
    for seed in range(3):
        assert mc.pair_up(reference, rule, seed=seed).values.tolist() == expected.values.tolist()
    assert restore(reference, rule).restored[rule].sum() == restored


@pytest.mark.parametrize("kind", ["euclidean", "city_block", "linear", "tolerance"])
@pytest.mark.parametrize("by_target", [False, True])
def test_each_integration_follows_its_formula(kind, by_target, monkeypatch):
    monkeypatch.setattr(values, "WORK_PER_CALL", 200)
    rng = np.random.default_rng(0)
    ideals, traits = rng.uniform(1, 7, (9, 7)), rng.uniform(1, 7, (11, 7))
    ideals[rng.random(ideals.shape) < 0.15] = traits[rng.random(traits.shape) < 0.15] = np.nan
    weights, tolerance = [2, 0, 1, 1, 1, 1, 0.5], 1.5 if kind == "tolerance" else None
    integration = mc.Integration(kind, {"A": 2, "b": 0, "g": 0.5}, tolerance)
    questions = Questionnaire(tuple("abcdefg"), (1, 7))
    expected = [
        [plain.mate_value(a, b, kind, weights, 1, 7, tolerance) for b in traits] for a in ideals
    ]
    found = value_matrix(ideals, traits, questions, integration, by_target)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["euclidean", "city_block"])
def test_a_target_with_no_trait_in_common_is_average(kind):
    ideals = np.array([[5, np.nan, np.nan]])
    traits = np.array([[5, 1, 1], [3, 1, 1], [np.nan, 1, 1]])
    np.testing.assert_allclose(value_matrix(ideals, traits, QUESTIONS, kind), [[10, 8, 9]])


def test_noise_is_normal_in_sds_of_mate_value():
    before = np.random.default_rng(0).uniform(4, 9, (301, 299))
    after = before.copy()
    values.add_noise(after, 0.5, np.random.default_rng(1))
    errors = ((after - before) / (0.5 * before.std())).ravel()
    assert kstest(errors, norm.cdf).pvalue > 1e-3
    assert abs(np.corrcoef(errors[1:], errors[:-1])[0, 1]) < 4 / np.sqrt(errors.size)


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_returns_a_valid_matching(rule):
    rng = np.random.default_rng(0)
    for _ in range(60):
        female, male, allowed = market(rng, *rng.integers(1, 14, 2), rng.choice([0, 0.3, 1]))
        partners = run(rule(), female.round(), male.round(), allowed, rng)
        women = np.flatnonzero(partners >= 0)
        assert partners.shape == (len(female),) and partners.min() >= -1
        assert len(set(partners[women])) == len(women)
        assert allowed[women, partners[women]].all()


@pytest.mark.parametrize("proposer", ["male", "female"])
def test_gale_shapley_leaves_no_blocking_pair_even_with_ties(proposer):
    rng = np.random.default_rng(1)
    for _ in range(60):
        female, male, allowed = market(rng, *rng.integers(1, 40, 2), rng.choice([0.3, 1]))
        female, male = female.round(), male.round()
        partners = run(mc.GaleShapley(proposer=proposer), female, male, allowed, rng)
        she_has, he_has = np.full(len(female), -1.0), np.full(len(male), -1.0)
        for i, j in enumerate(partners):
            if j >= 0:
                she_has[i], he_has[j] = female[i, j], male[j, i]
        assert not (allowed & (female > she_has[:, None]) & (he_has < male.T)).any()


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (mc.GaleShapley, {"proposer": "male"}),
        (mc.GaleShapley, {"proposer": "female"}),
        *((mc.ResourceAllocation, {"steps": steps}) for steps in (1, 2, 5, 12, 16, 100)),
    ],
)
def test_deterministic_rules_agree_with_plain_versions(rule, options):
    rng = np.random.default_rng(2)
    for size in [*rng.integers(1, 70, (25, 2)), (270, 280)]:
        female, male, allowed = market(rng, *size, rng.choice([0.05, 0.5, 1]))
        expected = getattr(plain, rule().name)(female, male, allowed, rng, **options)
        np.testing.assert_array_equal(run(rule(**options), female, male, allowed, rng), expected)


@pytest.mark.parametrize(("women", "men", "share_allowed"), [(4, 4, 1), (5, 3, 0.8), (3, 5, 0.8)])
@pytest.mark.parametrize(
    ("rule", "function", "options"),
    [
        (mc.RandomPairing, plain.random_pairing, {}),
        (mc.KalickHamilton, plain.kalick_hamilton, {"choosiness": 2, "dates": 4}),
        (
            mc.AspirationThreshold,
            plain.aspiration_threshold,
            {"threshold": 5.5, "rate": 0.4, "duration": 2, "rounds": 8},
        ),
        (mc.BanditSearch, plain.bandit_search, {"rounds": 3, "uncertainty": 0.3, "error": 0.2}),
    ],
)
def test_stochastic_rules_agree_in_distribution(rule, function, options, women, men, share_allowed):
    rng = np.random.default_rng(3)
    values, fixed = market(rng, women, men, share_allowed), rule(**options)
    ours = np.array([run(fixed, *values, rng) for _ in range(4000)])
    theirs = np.array([function(*values, rng, **options) for _ in range(800)])
    for woman in range(women):
        counts = np.array(
            [np.bincount(runs[:, woman] + 1, minlength=men + 1) for runs in (ours, theirs)]
        )
        # There are 48 of these tests.
        assert chi2_contingency(counts[:, counts.sum(axis=0) >= 30]).pvalue > 0.01 / 48


def test_kalick_hamilton_makes_mates_alike_in_attractiveness():
    rng = np.random.default_rng(0)
    women, men = rng.uniform(1, 10, (2, 1000))
    seen = np.tile(men, (1000, 1)), np.tile(women, (1000, 1))
    partners = match(mc.KalickHamilton(), *seen, None, rng)
    # Kalick and Hamilton found 0.55. The standard error at this size is 0.02.
    assert 0.5 < np.corrcoef(women, men[partners])[0, 1] < 0.68


def test_a_bandit_search_continues_across_calls(monkeypatch):
    monkeypatch.setattr(bandit, "DRAWS_PER_CALL", 500)
    liking = 3 + 6 * np.eye(6)
    found = match(mc.BanditSearch(), liking, liking, None, np.random.default_rng(0))
    np.testing.assert_array_equal(found, np.arange(6))


def test_separate_markets_are_paired_apart():
    rng = np.random.default_rng(0)
    women, men, rule = agents(rng, 35), agents(rng, 35), mc.ResourceAllocation()
    pooled = pair_markets(rule, women, men, QUESTIONS, 7, rng)
    for first in range(0, 35, 7):
        part = slice(first, first + 7)
        alone = pair(rule, women.take(part), men.take(part), QUESTIONS, rng)
        np.testing.assert_array_equal(pooled[part], np.where(alone < 0, -1, alone + first))


def test_a_rules_own_noise_overrides_the_markets():
    people = [agents(np.random.default_rng(seed), 50) for seed in (1, 2)]

    def paired(own, markets):
        rng = np.random.default_rng(0)
        return pair(mc.GaleShapley(noise=own), *people, QUESTIONS, rng, markets).tolist()

    assert paired(0, 1) == paired(None, 0) != paired(None, 1) == paired(1, 0)


def test_deal_breakers_apply_to_both_sexes_or_to_one():
    rng = np.random.default_rng(0)
    women, men = agents(rng, 12), agents(rng, 9)
    men.traits[0] = np.nan
    cutoffs = mc.DealBreakers(at_least={"a": 2}, at_most={"b": 9}, within={"c": 4})

    def passes(judges, targets):
        return np.array(
            [
                [not (t[0] < 2 or t[1] > 9 or abs(t[2] - ideal[2]) > 4) for t in targets.traits]
                for ideal in judges.ideals
            ]
        )

    hers, his = passes(women, men), passes(men, women).T
    for given, expected in [
        (cutoffs, hers & his),
        ({"female": cutoffs}, hers),
        ({"male": [cutoffs]}, his),
    ]:
        np.testing.assert_array_equal(who_may_meet(given, women, men, QUESTIONS, rng), expected)
    assert hers[:, 0].all() and not hers.all()


def test_encounters_are_limited_and_even():
    rng = np.random.default_rng(0)
    market = agents(rng, 6), agents(rng, 10), QUESTIONS, rng
    masks = np.array([who_may_meet(mc.Encounters(3), *market) for _ in range(2000)])
    assert (masks.sum(axis=2) == 3).all() and masks.sum(axis=1).max() == 3
    assert np.abs(masks.mean(axis=0) - 0.3).max() < 4.5 * np.sqrt(0.21 / 2000)


@pytest.mark.parametrize("rule", RULES)
def test_nobody_pairs_with_a_deal_breaker(rule):
    frame = survey(30, singles=(4, 1))
    pairs = mc.pair_up(read(frame), rule(screen=mc.DealBreakers(at_least={"t0": 5.5})), seed=0)
    assert 0 < len(pairs) < 30
    assert (frame.set_index("person").loc[pairs.values.ravel(), "self_t0"] >= 5.5).all()


def test_a_fitted_screen_decides_who_may_meet(tmp_path):
    rng = np.random.default_rng(0)
    smokes = rng.integers(2, size=3000)
    log = {"smokes": smokes, "likes": rng.random(3000) < np.where(smokes, 0.01, 0.99)}
    estimate = mc.mle(
        mc.Screening("likes ~ smokes"), mc.ChoiceLog.from_table(log, chooser=None), progress=False
    )
    frame = survey(40).assign(smoker=np.arange(80) // 2 % 2)
    rule = mc.GaleShapley(screen=screen(estimate, {"smokes": "target.smoker"}))
    restored = restore(read(frame), {"screened": rule}).shares["screened"]
    smoker = frame.groupby("couple")["smoker"].first() == 1
    assert restored[smoker].mean() < 0.01 and restored[~smoker].mean() > 0.5
    loaded = mc.load(restore(read(frame), rule, runs=1).save(tmp_path / "a.nc"))
    assert restore(loaded.data, loaded.rules).shares["gale_shapley"].equals(restored)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mc.ResourceAllocation(steps=0), "steps must be a whole number from 1 to 10,000"),
        (lambda: mc.ResourceAllocation(steps=10**9), "steps must be"),
        (lambda: mc.KalickHamilton(dates=2.5), "dates must be a whole"),
        (lambda: mc.AspirationThreshold(rate="fast"), "rate must be a number from 0 to 1"),
        (lambda: mc.GaleShapley(noise=-1), "noise must be a number of at least 0"),
        (lambda: mc.GaleShapley(proposer="males"), "Did you mean 'male'"),
        (lambda: mc.GaleShapley(integration="euclidian"), "Did you mean 'euclidean'"),
        (lambda: mc.GaleShapley(integration=mc.Integration), "parentheses"),
        (lambda: mc.GaleShapley(screen="kindness"), "screen must be DealBreakers"),
        (lambda: mc.GaleShapley(screen={"women": mc.Encounters(3)}), "A key of screen"),
        (lambda: mc.Integration(weights={"a": -1}), r"weights\['a'\]"),
        (lambda: mc.Integration(weights=[1, 2]), "dict by trait"),
        (lambda: mc.Integration(tolerance=1), "applies only"),
        (mc.DealBreakers, "Give DealBreakers a cutoff"),
        (lambda: mc.Encounters(0), "count must be"),
        (lambda: mc.Rule("greedy"), "takes a function"),
    ],
)
def test_a_bad_rule_is_refused_when_it_is_made(make, message):
    with pytest.raises(mc.InputError, match=message):
        make()


def test_rules_print_as_they_were_written():
    assert repr(mc.KalickHamilton(choosiness=3, dates=20)) == "KalickHamilton(dates=20)"
    rule = mc.Rule(plain.gale_shapley, proposer="female", noise=0.5)
    assert repr(rule) == "Rule(gale_shapley, proposer='female', noise=0.5)"
