"""The answer for pairs and trials, on tables made by code that shares nothing with the model."""

import shlex

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.cli.app import main
from matechoice.inference.matching.rivals import usual_rivals
from matechoice.inference.settings import Run

from .studies import HIDDEN, sample, simulate, together

pytestmark = pytest.mark.xdist_group("matching")
QUIET = {"seed": 1, "cores": 1, "progress": False}


def table(correlation=0.0, site_sd=0.0, pairs=200, sites=10, seed=1):
    rng = np.random.default_rng(seed)
    site = np.arange(pairs) % sites
    values = rng.multivariate_normal([20, 20], [[1, correlation], [correlation, 1]], pairs)
    values += site_sd * np.linspace(-1.6, 1.6, sites)[site, None]
    noise = {name: rng.integers(4, size=pairs) for name in ("year", "box")}
    labels = [f"secret{n}" for n in site]
    return pd.DataFrame({"her": values[:, 0], "his": values[:, 1], "site": labels, **noise})


def estimate(frame, model=None, **options):
    data = mc.MatedPairs.from_wide(frame, female_trait="her", male_trait="his", **options)
    return mc.mle(model or mc.Matching(), data, progress=False)


def conclude(results):
    return mc.conclude(results, progress=False)


def test_a_column_that_explains_the_resemblance_withholds_it(tmp_path):
    result = estimate(table(site_sd=0.8))
    answer = conclude(result)
    assert answer.withheld and answer.claims.empty
    assert answer.headline.endswith("but not once site is allowed for.")
    [advice] = (one for one in answer.advice if one.reading)
    again = conclude(mc.mle(*advice.apply(result.model, result.data)))
    assert again.claims.empty and not again.withheld
    path = result.save(tmp_path / "fit.nc")
    assert mc.load(path).data.others is None and conclude(mc.load(path)) == answer
    page = mc.report(result, tmp_path / "page.html", progress=False)
    assert b"secret" not in path.read_bytes() + page.read_bytes()


def test_a_column_that_leaves_the_resemblance_is_only_remarked_on():
    answer = conclude(estimate(table(0.5, site_sd=0.5)))
    assert len(answer.claims) == 1 and (answer.withheld, answer.trust) == (False, "remarks")
    assert "differ by site" in " ".join(answer.paragraphs) and not answer.doubts


def test_columns_that_mean_nothing_are_seldom_named():
    """At 1%, three or more of 30 studies name one only one time in 300."""
    from matechoice.inference.survey import survey

    surveys = [survey(estimate(table(0.3, seed=seed))) for seed in range(30)]
    assert {one.columns for one in surveys} == {3}
    assert sum(bool(one.p_values) for one in surveys) < 3


def test_pairs_that_are_listed_again_count_once():
    once = table(pairs=40).assign(couple=range(40))[["her", "his", "couple"]]
    her, his = (once[name] - once[name].mean() for name in ("her", "his"))
    unrelated = his - her * (her @ his) / (her @ her)
    once["his"] = 20 + 0.2 * her / her.std() + 0.96**0.5 * unrelated / unrelated.std()
    answer = conclude(estimate(pd.concat([once] * 5, ignore_index=True)))
    assert answer.claims.empty and "not once couple is allowed for" in answer.headline


@pytest.mark.parametrize("alpha", [0, 0.5])
def test_trials_are_tested_within_the_levels_of_a_column(alpha):
    rng = np.random.default_rng(2)
    tank = np.arange(1200) % 4
    her, his = rng.normal(2.0 * (tank > 1), 1), rng.normal(size=1200)
    mated = rng.random(1200) < np.where(tank > 1, 0.2, 0.8) * np.exp(-alpha * (her - his) ** 2)
    frame = pd.DataFrame({"her": her, "his": his, "mated": mated, "tank": tank})
    data = mc.MatingTrials.from_table(frame, female_trait="her", male_trait="his", mated="mated")
    failed = mc.check(mc.mle(mc.Matching(), data), progress=False).failed
    [check] = (one for one in failed if one.name == "differences by tank (p)")
    assert bool(check.undermines) == (alpha == 0)


def test_extreme_values_are_settled_by_a_refit():
    hiding, making, harmless = table(0.5), table(), table(0.5)
    hiding.loc[3, "his"], making.loc[3, ["her", "his"]], harmless.loc[3, "his"] = 999, 999, 26
    hiding, making, harmless = (conclude(estimate(x)) for x in (hiding, making, harmless))
    assert hiding.headline.startswith("Only without one extreme value of his, partners resemble")
    assert "but not without 2 extreme values of her and his" in making.headline
    assert hiding.withheld and making.withheld and making.claims.empty and not hiding.advice
    assert len(harmless.claims) == 1 and "extreme" not in " ".join(harmless.lines[:3])
    assert "The answer is the same without one extreme value of his." in harmless.paragraphs


def test_a_partly_pooled_fit_is_judged_as_itself():
    """One group's pairs are so unlike that the shared model sees no preference at all."""
    data = together(simulate(alpha=1, singles=0), simulate(alpha=-0.13, singles=0, pairs=200))
    assert conclude(mc.mle(mc.Matching(), data)).claims.empty
    answer = conclude(sample(mc.Matching(pooling="partial"), data, draws=100))
    assert "no clear" not in answer.headline


def test_claims_keep_their_level_and_their_power_among_the_usual_rivals():
    """A correlation of 0.29 in 100 pairs is found 90% of the time by a one-sided test.

    Rates of 8% and 80% would pass these bounds in all but one run in 200.
    """

    def is_claimed(correlation, seed):
        data = estimate(table(correlation, pairs=100, seed=seed)).data
        models = usual_rivals(mc.Matching(), data, Run(0), search_classes=False)
        return len(conclude({k: mc.mle(m, data) for k, m in models.items()}).claims)

    assert sum(is_claimed(0, seed) for seed in range(30)) <= 7
    assert sum(is_claimed(0.29, seed) for seed in range(30)) >= 18


@pytest.mark.parametrize(
    ("her", "his", "name"),
    [("size_f", "size_m", "size"), ("leg_mm", "wing_mm", "leg_mm / wing_mm")],
)
def test_one_trait_in_two_columns_has_one_name(her, his, name):
    frame = table(0.5).rename(columns={"her": her, "his": his})
    data = mc.MatedPairs.from_wide(frame, female_trait=her, male_trait=his)
    assert f"each other in {name}" in conclude(mc.mle(mc.Matching(), data)).headline


def test_a_given_number_of_classes_is_not_searched():
    assert list(mc.analyze(HIDDEN, classes=1, draws=50, **QUIET))[:2] == ["matching", "random"]
    assert all(fit.model.classes == 1 for fit in mc.analyze(HIDDEN, classes=1, **QUIET).values())
    with pytest.raises(mc.InputError, match=r"no option 'clases'.*classes"):
        mc.analyze(HIDDEN, clases=1)


def test_the_command_takes_its_own_advice(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table(site_sd=0.8).to_csv("pairs.csv", index=False)

    def run(more=""):
        line = "pairs pairs.csv --female-trait her --male-trait his --no-rivals --no-progress"
        with pytest.raises(SystemExit, match="0"):
            main(shlex.split(f"{line} --seed 1 --cores 1 {more}"))
        return " ".join(capsys.readouterr().out.split())

    assert "run again with --group site." in run()
    assert run("--group site").startswith("These data show no clear departure")


def test_the_pooled_jays_do_not_rest_on_classes_that_overlap(jays):
    results = mc.analyze(jays(), **QUIET)
    answer = conclude(results)
    assert results[answer.lead].model.classes == 1 and "classes" not in set(answer.claims["kind"])
    assert "Once habitat is allowed for" in repr(answer) and "own check" in repr(answer)


def test_the_pooled_penguins_name_the_species(penguins):
    answer = conclude(mc.mle(mc.Matching(), penguins()))
    assert answer.claims.empty and "not once Species is allowed for" in answer.headline
