import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.simulators.couples.study.aftermath import after_pairing
from matechoice.simulators.couples.study.example import example_couples
from matechoice.simulators.couples.study.moments import Moments
from matechoice.simulators.couples.study.summaries import NAMES, Summarizer, as_rows

from . import plain

READ = {"couple": "couple", "sex": "sex", "scale": (0, 10)}


def accuracy(couples, rule):
    return mc.restore_couples(couples, [rule], seed=0, progress=False).summary()["accuracy"].item()


def named_summaries(couples, rules=()):
    summarizer = Summarizer.of(couples, rules)
    found = summarizer(as_rows(couples), np.random.default_rng(0))
    return pd.Series(found[: len(summarizer.names)], summarizer.names)


@pytest.fixture(scope="module")
def skewed():
    """Whole numbers piled at the top of the scale, a continuous trait, and gaps."""
    rng = np.random.default_rng(0)
    table = mc.simulate_survey(300, seed=0)
    table["ideal_kindness"] = (table["ideal_kindness"] + 2).clip(upper=10)
    table["self_income"] = table["self_income"] * rng.uniform(0.9, 1, len(table))
    table["self_humor"] = table["self_humor"].mask(table["sex"].eq("F") & (rng.random(600) < 0.2))
    return mc.Couples.from_long(table, **READ)


@pytest.mark.parametrize("after", [{}, {"drift": 0.4, "halo": 0.3, "chance": 0.2}])
def test_the_simulated_sample_resembles_the_real_one(skewed, after):
    market = mc.Market(size=20, markets=500, **after)
    made = mc.simulate_couples(mc.GaleShapley(), like=skewed, couples=10_000, market=market, seed=1)
    for real, simulated in zip(*(np.hsplit(as_rows(c), 2) for c in (skewed, made)), strict=True):
        real, simulated = pd.DataFrame(real), pd.DataFrame(simulated)
        # Four standard errors are 0.04 SDs. The rest allows for rounding to the scale.
        assert ((real.mean() - simulated.mean()) / real.std()).abs().max() < 0.1
        assert np.log(real.std() / simulated.std()).abs().max() < 0.1
        assert (real.corr() - simulated.corr()).abs().max().max() < 0.08
        np.testing.assert_allclose(real.isna().mean(), simulated.isna().mean(), atol=0.01)
        assert set(simulated[0]) <= set(real[0])
        assert simulated.min().min() >= 0 and simulated.max().max() <= 10


@pytest.mark.parametrize(("drift", "halo"), [(0.4, 0), (0, 0.4)])
def test_drift_and_halo_close_their_share_of_the_gap(drift, halo):
    rng = np.random.default_rng(0)
    couples = rng.normal(5, [1, 1.2, 1, 1.2], (100_000, 4))
    moments, market = Moments.of(couples), mc.Market(drift=drift, halo=halo, concentration=3)
    after = after_pairing(couples, market, moments, rng)
    np.testing.assert_allclose(after.std(axis=0), [1, 1.2, 1, 1.2], rtol=0.02)
    if drift:
        assert np.polyfit(after[:, 3], after[:, 0], 1)[0] == pytest.approx(drift, abs=0.015)
    else:
        # The gap keeps 1 − h of itself, and the sum of the two traits keeps all.
        kept = (1 - halo) ** 2 + halo * (1 - halo) / 4
        ratio = (after[:, 1] - after[:, 3]).var() / (after[:, 1] + after[:, 3]).var()
        assert ratio == pytest.approx(kept, abs=0.015)


def test_a_small_halo_is_not_lost_in_rounding():
    market = mc.Market(size=100, markets=100, halo=0.1)
    made = mc.simulate_couples("random", couples=10_000, market=market, seed=0)
    # About the halo itself, less a tenth for the error that whole numbers bring.
    assert named_summaries(made)["correlation of partners' traits"] == pytest.approx(0.1, abs=0.015)


def test_drift_keeps_its_size_on_a_scale_of_whole_numbers():
    market = mc.Market(size=100, markets=100, drift=0.3)
    made = mc.simulate_couples("random", couples=10_000, market=market, seed=0)
    # The gaps between a person's traits vary little, so rounding bears on them most.
    ideals, traits = (x - x.mean(axis=0) for x in (made.women.ideals, made.men.traits))
    slope = np.polyfit(np.diff(traits[:, :8]).ravel(), np.diff(ideals[:, :8]).ravel(), 1)[0]
    assert slope == pytest.approx(0.3, abs=0.02)


def test_chance_parts_its_share_of_couples_and_changes_no_rating():
    rng = np.random.default_rng(0)
    couples = np.arange(10_000.0)[:, None].repeat(4, axis=1)
    moments = Moments.of(couples)
    after = after_pairing(couples, mc.Market(chance=0.3), moments, rng)
    assert (after[:, 0] != after[:, 2]).mean() == pytest.approx(0.3, abs=0.02)
    np.testing.assert_array_equal(np.sort(after, axis=0), couples)


def test_the_couples_resemble_the_sample_though_a_rule_leaves_people_single(monkeypatch):
    def leave_the_least_wanted(female_values, male_values, allowed, rng):
        partners = np.arange(len(male_values))
        partners[female_values.mean(axis=0).argsort()[:5]] = -1
        return partners

    def gap():
        rule, market = mc.Rule(leave_the_least_wanted), mc.Market(size=20, markets=500)
        made = mc.simulate_couples(rule, couples=5000, market=market, seed=0)
        return abs(made.men.traits.mean() - example_couples().men.traits.mean())

    corrected = gap()
    monkeypatch.setattr("matechoice.simulators.couples.study.population.FEW_SINGLES", 1)
    assert corrected < gap() / 2


def test_couples_who_competed_are_restored_far_more_often(skewed):
    complete = mc.Couples.from_long(skewed.to_frame().fillna(5), **READ)
    made = [
        mc.simulate_couples("gale_shapley", like=complete, couples=100, market=market, seed=1)
        for market in (mc.Market(size=100, markets=1), mc.Market(size=100, markets=30))
    ]
    assert accuracy(made[0], mc.GaleShapley()) > 0.9
    assert accuracy(made[1], mc.GaleShapley()) < 0.7


def test_a_rule_s_noise_overrides_the_market_s():
    def rank(rule, noise):
        market = mc.Market(size=30, markets=10, noise=noise)
        return named_summaries(mc.simulate_couples(rule, market=market, seed=1)).iloc[0]

    assert rank(mc.GaleShapley(noise=0), 5) == rank(mc.GaleShapley(), 0)
    assert rank(mc.GaleShapley(), 5) > rank(mc.GaleShapley(), 0) + 0.1


def test_the_order_of_rows_changes_nothing(skewed):
    shuffled = mc.Couples.from_long(skewed.to_frame().sample(frac=1, random_state=0), **READ)
    market = mc.Market.uncertain(size=10)
    made = [
        mc.simulate_couples("random", like=c, market=market, seed=3) for c in (skewed, shuffled)
    ]
    assert made[0].rows == made[1].rows


def test_a_screen_gets_the_columns_that_it_reads():
    table = mc.simulate_survey(100, seed=0)
    table["town"] = np.where(table["self_income"] > 5, "north", "south")
    seen = []

    class SameTown:
        def __init__(self):
            self.columns = {"mine": "judge.town", "theirs": "target.town"}

        def passes(self, judges, targets, rng):
            seen.append(judges)
            return judges["town"].to_numpy()[:, None] == targets["town"].to_numpy()

    like, market = mc.Couples.from_long(table, **READ), mc.Market(size=100, markets=5)
    mc.simulate_couples(mc.RandomPairing(screen=SameTown()), like=like, market=market, seed=0)
    incomes = pd.concat(seen).groupby("town")["self_income"].mean()
    assert incomes["north"] > incomes["south"] + 2


def test_the_survey_is_seeded_and_its_outcomes_follow_fulfilment():
    table = mc.simulate_survey(400, seed=2)
    pd.testing.assert_frame_equal(table, mc.simulate_survey(400, seed=2))
    assert table.groupby("couple")["sex"].agg("".join).eq("FM").all()
    partners = table.filter(like="self_").to_numpy()[np.arange(800) ^ 1]
    distance = np.linalg.norm(table.filter(like="ideal_").to_numpy() - partners, axis=1)
    assert np.corrcoef(distance, table["satisfaction"])[0, 1] < -0.3


def test_summaries_agree_with_plain_versions(skewed):
    paired = skewed.to_frame().query("couple.astype('int') <= 40")
    # Continuous ratings, so that no tie hangs on the last digit of a sum.
    ratings = paired.filter(regex="^(ideal|self)_")
    jitter = np.random.default_rng(0).uniform(0.95, 1, ratings.shape)
    couples = mc.Couples.from_long(paired.assign(**(ratings * jitter)), **READ)
    women, men = couples.women, couples.men
    female, male = plain.values(women.ideals, men.traits), plain.values(men.ideals, women.traits)
    ranks = [plain.partner_ranks(female), plain.partner_ranks(male)]
    traits = [
        pd.DataFrame(side.traits).fillna(pd.DataFrame(side.traits).mean()) for side in (women, men)
    ]
    expected = [
        *(r.mean() / 39 for r in ranks),
        *(np.quantile(r, q) / 39 for q in (0.5, 0.9) for r in ranks),
        *(np.log1p(r).mean() for r in ranks),
        *(v.diagonal().mean() - v.mean() for v in (female, male)),
        np.corrcoef(female.mean(axis=0), male.mean(axis=0))[0, 1],
        np.corrcoef(*ranks)[0, 1],
        plain.blocking_share(female, male),
        accuracy(couples, mc.GaleShapley()),
        accuracy(couples, mc.ResourceAllocation()),
        traits[0].corrwith(traits[1]).mean(),
    ]
    np.testing.assert_allclose(named_summaries(couples)[: len(expected)], expected, atol=1e-9)


def test_identical_people_show_nothing():
    table = mc.simulate_survey(200, seed=0)
    table[table.filter(regex="^(ideal|self)_").columns] = 5
    found = named_summaries(mc.Couples.from_long(table, **READ))
    assert found.notna().all()
    assert found[NAMES[0]] == 0.5
    assert found.filter(like="accuracy").max() < 0.03


def test_a_rule_s_own_values_and_screens_get_summaries():
    picky = mc.DealBreakers(within={"religiosity": 1})
    rules = [mc.GaleShapley(integration="linear"), mc.RandomPairing(screen=picky)]
    market = mc.Market(size=40, markets=10)
    made = [mc.simulate_couples(rule, couples=200, market=market, seed=1) for rule in rules]
    linear, screened = (named_summaries(couples, rules)[len(NAMES) :] for couples in made)
    assert "linear" in linear.index[0] and linear.iloc[1] > screened.iloc[1] + 0.3
    assert screened.iloc[2] == 1 and linear.iloc[2] < 0.5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mc.Market(drift=1.5), "drift must be a number from 0 to 1"),
        (lambda: mc.Market(size=2.5), "size must be a whole number"),
        (lambda: mc.Market(noise="a lot"), "noise must be a number"),
        (lambda: mc.Market(chance=float("nan")), "chance must be a number"),
        (lambda: mc.Market(size=10**9), "the limit is 10,000"),
        (lambda: mc.Market(markets=10**9), "the limit is 1,000,000"),
        (lambda: mc.Market.uncertain(drfit=0), "Did you mean 'drift'"),
        (lambda: mc.simulate_couples("random", market="paper"), "market must be"),
        (lambda: mc.simulate_couples("random", market=mc.Market(markets=1)), "cannot hold 300"),
        (lambda: mc.simulate_couples("random", couples=10**9), "the limit is"),
        (
            lambda: mc.simulate_couples("random", like=pd.DataFrame()),
            "like must be Couples or None, not a DataFrame. Read the table",
        ),
        (lambda: mc.simulate_survey(0), "whole number"),
        (lambda: mc.simulate_survey(10**9), "the limit is"),
        (
            lambda: mc.simulate_couples(
                mc.RandomPairing(
                    screen=mc.DealBreakers(at_least={"humor": 9}, at_most={"humor": 1})
                ),
                market=mc.Market(size=10, markets=30),
            ),
            "paired only 0",
        ),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(mc.InputError, match=message):
        make()


def test_a_market_prints_as_the_call_that_makes_it():
    for call in (
        "Market.paper()",
        "Market.uncertain()",
        "Market.uncertain(drift=0)",
        "Market(size=9)",
    ):
        assert repr(eval(call, {"Market": mc.Market})) == call
