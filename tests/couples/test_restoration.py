import json

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import matechoice as mc
from benchmarks.couples.samples import part
from matechoice.cli.app import main
from matechoice.inference.couples import runs, standing
from matechoice.inference.couples.significance import paired_tests
from matechoice.simulators.couples import best_likely
from matechoice.simulators.couples.resampling import resample

from . import plain
from .surveys import OPTIONS, read, restore, survey

pytestmark = pytest.mark.xdist_group("couples")


@pytest.fixture(scope="module")
def couples():
    return read(survey(80, singles=(6, 2), missing=0.02))


@pytest.fixture(scope="module")
def result(couples):
    return restore(couples)


def failed(result):
    return [check.name for check in mc.check(result).failed]


def test_the_summary_is_made_of_the_couples(couples, result):
    table = result.summary()
    assert list(table) == ["accuracy", "lower", "upper", "best_likely", "share_paired"]
    assert table["accuracy"].is_monotonic_decreasing and table.index[-1] == "random"
    assert ((table["lower"] <= table["accuracy"]) & (table["accuracy"] <= table["upper"])).all()
    pairs = mc.pair_up(couples, mc.ResourceAllocation(), seed=1)
    women = pairs["female"][(pairs["female"] + 1 == pairs["male"]) & (pairs["male"] <= 260)]
    restored = result.restored["resource_allocation"]
    assert set(restored.index[restored]) == {f"c{(woman - 101) // 2}" for woman in women}
    row = table.loc["resource_allocation"]
    assert row["accuracy"] == row["best_likely"] == len(women) / 80
    assert row["share_paired"] == 2 * len(pairs) / 168
    assert not failed(result)


def test_best_likely_accuracy_is_the_papers(result):
    accuracy, found = result.summary().loc["aspiration_threshold", ["accuracy", "best_likely"]]
    assert found == pytest.approx(stats.beta.ppf(0.975, 100 * accuracy, 100 - 100 * accuracy))
    assert best_likely(np.array([0, 1])).tolist() == [0, 1]
    shares = result.shares["aspiration_threshold"]
    assert (result.restored["aspiration_threshold"] == (shares > 0.404)).all()


def test_intervals_resample_couples_and_not_people(result):
    accuracy, lower, upper = result.summary().loc["gale_shapley"].iloc[:3]
    exact = stats.binom.ppf([0.025, 0.975], 80, accuracy) / 80
    widened = accuracy + (exact - accuracy) * np.sqrt(1 + accuracy)
    np.testing.assert_allclose([lower, upper], widened, atol=1.42 / 80)


def test_intervals_cover_although_errors_come_in_twos():
    population, rng = read(survey(3000, fit=0.8)), np.random.default_rng(0)
    found = np.array(
        [restore(part(population, 40, rng), "gale_shapley").summary().iloc[0] for _ in range(300)]
    )
    truth = found[:, 0].mean()
    covered = ((found[:, 1] <= truth) & (truth <= found[:, 2])).mean()
    assert covered > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 300)


def test_an_accuracy_of_zero_or_one_still_has_an_interval():
    nobody = mc.Rule(lambda female, male, allowed, rng: np.full(len(female), -1))
    table = restore(read(survey(30, fit=0)), {"all": "gale_shapley", "none": nobody}).summary()
    limit = stats.binomtest(0, 30).proportion_ci().high
    np.testing.assert_allclose(table[["lower", "upper"]], [[(1 - limit) ** 2, 1], [0, limit]])


def test_deterministic_rules_get_mcnemars_test(result):
    first, second = result.restored["gale_shapley"], result.restored["resource_allocation"]
    expected = stats.binomtest((first & ~second).sum(), (first != second).sum()).pvalue
    assert result.tests.at["gale_shapley", "resource_allocation"] == pytest.approx(expected)
    assert (result.tests.to_numpy() == result.tests.to_numpy().T).all()


def test_the_permutation_test_matches_a_full_enumeration():
    shares = np.random.default_rng(0).integers(0, 11, (2, 13)) / 10
    shares[0, :5] = 1
    found = paired_tests(
        ["a", "b"], shares, *resample((10 * shares).round(), 10, np.random.default_rng(1))
    )
    exact = stats.permutation_test(
        [shares[0] - shares[1]], np.mean, permutation_type="samples"
    ).pvalue
    assert found["p_value"].item() == pytest.approx(exact, abs=4 * np.sqrt(exact / 10_000))


def test_the_baseline_and_the_controls_follow_from_mate_values(couples, result, monkeypatch):
    monkeypatch.setattr(standing, "CELLS_PER_BLOCK", 1000)
    rows = []
    for sex, judges, targets in [
        ("female", couples.women, couples.men),
        ("male", couples.men, couples.women),
    ]:
        values = mc.mate_values(couples, sex)
        average = np.nanmean(judges.ideals, axis=0)
        for k in range(80):
            seen = values.loc[judges.ids[k]]
            own, others = seen[targets.ids[k]], seen.drop(targets.ids[k])
            appeal = plain.mate_value(average, targets.traits[k], "euclidean", [1] * 4, 0, 10)
            rows.append([own, appeal, own - others.mean(), (others < own).mean()])
    found = standing.standing(couples)
    names = ["fulfilment", "partner_mate_value", "partner_alternatives_gap", "partner_percentile"]
    np.testing.assert_allclose(found[names], rows, atol=1e-12)
    np.testing.assert_allclose(found["mate_value"], np.roll(found["partner_mate_value"], 80))
    np.testing.assert_allclose(found["partner_fulfilment"][:80], np.array(rows)[80:, 0])
    assert result.best_match == pytest.approx(np.mean(np.array(rows)[:, 3] == 1))


def test_the_order_of_rows_and_columns_changes_nothing_even_with_ties():
    frame = survey(40, traits=2, singles=(3, 0)).round()
    rules = ["random", "gale_shapley", "resource_allocation", mc.BanditSearch(rounds=3, noise=1)]
    first = restore(read(frame), rules, runs=3)
    second = restore(
        read(frame.sample(frac=1, random_state=0, ignore_index=True).iloc[:, ::-1]), rules, runs=3
    )
    pd.testing.assert_frame_equal(first.shares, second.shares)
    pd.testing.assert_frame_equal(first.summary(), second.summary())
    assert first.tied > 0.3
    assert not first.shares.equals(restore(read(frame), rules, runs=3, seed=2).shares)


def test_the_file_of_ties_is_the_same_sorted_or_shuffled(shared):
    frame = pd.read_csv(shared / "couples" / "ties_80.csv")
    ordered = frame.sort_values(["couple", "sex"], ignore_index=True)
    first, second = (restore(mc.Couples.from_long(table, **OPTIONS)) for table in (frame, ordered))
    pd.testing.assert_frame_equal(first.shares, second.shares)
    assert first.tied == pytest.approx(0.64, abs=0.005)


def in_order(female, male, allowed, rng):
    return np.arange(len(female))


def test_identical_people_are_restored_only_by_chance():
    frame = survey(20)
    frame.iloc[:, 4:] = 5.0
    couples = read(frame)
    rules = [*mc.restore_couples(couples, runs=1).rules.values(), mc.BanditSearch(rounds=2)]
    results = [restore(couples, [*rules, mc.Rule(in_order)], runs=2, seed=s) for s in range(60)]
    # By chance a run restores one couple on average, with a variance of one.
    assert (sum(result.shares.sum() for result in results) < 60 + 4.5 * np.sqrt(60)).all()
    assert results[0].best_match == pytest.approx(1 / 20)


def test_one_seed_gives_one_answer_on_any_cores_beside_any_rivals(couples, monkeypatch):
    monkeypatch.setattr(runs, "FEWEST_CELLS_IN_THREADS", 0)
    rules = [mc.AspirationThreshold(), mc.GaleShapley(noise=0.5)]
    alone, together = restore(couples, rules), restore(couples, ["random", *rules[::-1]], cores=2)
    pd.testing.assert_frame_equal(alone.shares, together.shares[alone.shares.columns])


def test_noise_and_priors_make_a_rule_stochastic(couples):
    rules = {
        "exact": mc.GaleShapley(),
        "prior": mc.GaleShapley(noise=mc.Prior("Uniform", lower=0, upper=1)),
        "noisy": mc.GaleShapley(noise=1),
        "steps": mc.ResourceAllocation(steps=mc.Prior("LogUniform", lower=1, upper=9)),
    }
    found = restore(couples, rules)
    assert found.runs == {"exact": 1, "prior": 20, "noisy": 20, "steps": 20}
    assert found.shares.mean().iloc[:3].is_monotonic_decreasing


def test_a_users_rule_and_integration_give_what_ours_do(couples):
    def euclidean(ideals, traits):
        return 10 - np.sqrt(np.nanmean((ideals[:, None] - traits) ** 2, axis=2))

    screen = mc.DealBreakers(at_least={"t1": 4})
    rules = {
        "ours": mc.GaleShapley(proposer="female", screen=screen),
        "rule": mc.Rule(plain.gale_shapley, proposer="female", screen=screen),
        "values": mc.GaleShapley(proposer="female", screen=screen, integration=euclidean),
    }
    found = restore(couples, rules, runs=3)
    assert (found.shares.nunique(axis=1) == 1).all()
    assert found.summary()["best_likely"].nunique() == 1 and found.runs["rule"] == 1
    assert restore(couples, {"own": mc.Rule(plain.random_pairing)}, runs=3).runs["own"] == 3


def test_a_users_rule_may_be_compiled_and_may_change_its_arguments(couples):
    @numba.njit
    def greedy(female, male, allowed, rng, floor):
        partners = np.full(len(female), -1)
        for i in range(len(female)):
            j = female[i].argmax()
            if female[i, j] > floor:
                partners[i], female[:, j] = j, -1
        return partners

    shares = restore(couples, mc.Rule(greedy, floor=0.0), runs=3).shares["greedy"]
    assert shares.mean() > 0.1


def returning(answer, **options):
    return mc.Rule(lambda female, male, allowed, rng: answer(len(female)), **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rules": returning(lambda n: np.zeros(n, int))}, "one man to several women"),
        ({"rules": returning(lambda n: None)}, "a whole number for each of the 10 women"),
        ({"rules": returning(lambda n: np.arange(n) + 1)}, "from 0 to 9"),
        ({"rules": returning(np.arange, screen=mc.Encounters(1))}, "may not meet"),
        ({"rules": mc.GaleShapley(integration=lambda a, b: a)}, r"shape \(10, 10\)"),
        ({"rules": mc.GaleShapley(integration=lambda a, b: a @ b.T)}, "Rescale"),
        ({"rules": mc.GaleShapley(integration=lambda a, b: a @ b.T * np.nan)}, "returned NaN"),
        ({"rules": mc.GaleShapley(integration=mc.Integration(weights={"t9": 2}))}, "no trait 't9'"),
        ({"rules": mc.GaleShapley(screen=mc.DealBreakers(within={"x": 1}))}, "no trait 'x'"),
        ({"rules": mc.GaleShapley(screen=mc.DealBreakers(at_least={"t0": 25}))}, "off the scale"),
        ({"rules": mc.GaleShapley(noise=mc.Prior("Uniform", lower=-2, upper=-1))}, "drawn from"),
        ({"rules": [mc.GaleShapley]}, "parentheses"),
        ({"rules": [in_order]}, r"Rule\(function\)"),
        ({"rules": ["gale-shapley"]}, "Did you mean 'gale_shapley'"),
        ({"rules": []}, "rules is empty"),
        ({"rules": ["random"] * 101}, "101 rules"),
        ({"runs": 0}, "runs must be"),
        ({"runs": 10_001}, "limit is 10,000"),
    ],
)
def test_a_bad_request_is_named(options, message):
    with pytest.raises(mc.InputError, match=message):
        restore(read(survey(10)), **options)


def test_a_table_must_be_read_and_a_bandit_search_is_limited():
    with pytest.raises(mc.InputError, match="from_long"):
        mc.restore_couples(survey())
    with pytest.raises(mc.InputError, match="bandit search, and the limit is 2,000"):
        mc.pair_up(read(survey(2, singles=(2000, 0))), mc.BanditSearch())


def test_when_all_rules_do_badly_the_ranking_is_said_to_mean_little(tmp_path):
    frame = survey(100)
    frame.loc[1::2, "couple"] = np.roll(frame.loc[1::2, "couple"].to_numpy(), 1)
    poor = restore(read(frame))
    assert failed(poor) == ["best rule against chance (p)", "lower limit of the best accuracy"]
    assert "ranking means little" in repr(poor)
    assert "ranking means little" in mc.report(poor, tmp_path / "a.html").read_text("utf-8")[:500]


def test_sparse_ratings_fail_a_check():
    frame = survey(60)
    frame.loc[:11, ["ideal_t1", "ideal_t2", "ideal_t3", "self_t1", "self_t2"]] = np.nan
    assert failed(restore(read(frame))) == ["share of people who lack most ratings"]


def test_a_scale_far_wider_than_the_ratings_fails_a_check():
    assert failed(restore(read(survey(60), scale=(0, 100)))) == ["share of the scale in use"]


def test_accuracy_falls_with_sample_size(result):
    table = result.by_size([5, 20, 80])
    assert table["gale_shapley"].is_monotonic_decreasing
    assert table.at[80, "gale_shapley"] == pytest.approx(result.shares["gale_shapley"].mean())
    with pytest.raises(mc.InputError, match="more than the sample"):
        result.by_size([81])


def test_a_result_is_saved_loaded_plotted_and_reported(tmp_path):
    frame = survey(40, singles=(1, 0)).assign(person=lambda f: "secret" + f["person"].astype(str))
    frame["couple"] = "secret" + frame["couple"]
    parts = {
        "integration": mc.Integration("tolerance", {"t0": 2}, 1.5),
        "screen": {"female": [mc.Encounters(30), mc.DealBreakers(at_least={"t0": 2})]},
        "noise": mc.Prior("Uniform", lower=0, upper=0.2),
    }
    rules = {"<b>$own$": mc.Rule(plain.gale_shapley), "parts": mc.ResourceAllocation(**parts)}
    result = restore(read(frame), rules, runs=3)
    loaded = mc.load(result.save(tmp_path / "a.nc"))
    assert repr(loaded) == repr(result) and loaded.rules["parts"] == rules["parts"]
    pd.testing.assert_frame_equal(loaded.restored, result.restored)
    pd.testing.assert_frame_equal(loaded.tests, result.tests)
    assert loaded.data.rows == result.data.rows
    with pytest.raises(mc.InputError, match="only the name"):
        mc.pair_up(loaded.data, loaded.rules["<b>$own$"])
    page = mc.report(loaded, tmp_path / "a.html").read_text("utf-8")
    assert page.count("<img") == 3 and "secret" not in page and "<b>$own" not in page
    bars = mc.plot(loaded).axes[0].patches
    assert [bar.get_width() for bar in bars] == result.summary()["accuracy"].tolist()


def command(tmp_path, *arguments):
    survey(40).to_csv(tmp_path / "survey.csv", index=False)
    with pytest.raises(SystemExit) as stopped:
        main(["couples", str(tmp_path / "survey.csv"), "--scale", "0", "10", *arguments])
    return stopped.value.code


def test_the_command_gives_what_python_does(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = "--couple couple --sex sex --seed 1 --runs 20 --no-probabilities --no-progress --json"
    assert not command(tmp_path, *options.split(), "--outcome", "happy", "--save", "kept")
    printed = capsys.readouterr()
    accuracy, quality = json.loads(printed.out)["studies"]
    expected = restore(mc.Couples.from_long("survey.csv", **OPTIONS)).summary()
    found = pd.DataFrame(accuracy["results"]["accuracy"]["summary"]).set_index("rule")
    pd.testing.assert_frame_equal(found, expected)
    assert "happy" in quality["answer"] and not printed.err
    assert {path.name for path in (tmp_path / "kept").iterdir()} == {"accuracy.nc", "quality.nc"}
    assert (tmp_path / "survey-report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--couple couple", "give --couple and --sex"),
        ("--couple couple --sex sex --rule best", "A rule cannot be 'best'"),
        (
            "--couple couple --sex sex --control happy",
            "needs an outcome: give outcomes=, or --outcome",
        ),
        ("--couple couple --sex sex --outcome hapy", "Did you mean 'happy'"),
        ("--couple couple --sex sex --no-probabilities --simulations 9", "do not go with"),
        ("--female *_f --male *_m", "No column matches"),
    ],
)
def test_the_command_exits_2_on_bad_input(tmp_path, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert command(tmp_path, *arguments.split()) == 2
    assert message in capsys.readouterr().err
