"""Answers, figures, saved files and the command."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.cli.app import main
from matechoice.diagnostics.matching import plots, record, sections
from matechoice.diagnostics.studies import assess
from matechoice.inference.matching.rivals import usual_rivals
from matechoice.inference.settings import Run

from .studies import ALONE, CASES, GROUPS, HIDDEN, OPPOSITE, PLAIN, TRIALS, sample, simulate

pytestmark = pytest.mark.xdist_group("matching")

RESULTS = {
    "fit": lambda: sample(mc.Matching(), PLAIN),
    "fit of pairs alone": lambda: sample(mc.Matching(), ALONE),
    "fit by group": lambda: sample(*CASES["partial"], draws=100),
    "fit of trials": lambda: sample(*CASES["trials"], draws=100),
    "prior": lambda: mc.sample_prior(*CASES["classes"], seed=1),
    "estimate with classes": lambda: mc.mle(mc.Matching(classes=2), HIDDEN, progress=False),
    "estimate on the bound": lambda: mc.mle(mc.Matching(), OPPOSITE),
    "estimate by group": lambda: mc.mle(mc.Directional(pooling="separate"), GROUPS),
    "estimate by trait": lambda: mc.mle(*CASES["by trait"]),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_is_saved_whole_and_can_be_shown(kind, tmp_path):
    result = RESULTS[kind]()
    loaded = mc.load(result.save(tmp_path / "result.nc"))
    assert loaded.model == result.model and loaded.data.rows == result.rows
    pd.testing.assert_frame_equal(loaded.summary(), result.summary())
    pd.testing.assert_frame_equal(loaded.predict(), result.predict())
    assert assess(loaded)[0][1] == assess(result)[0][1]
    assert sections(loaded)[0].table is not None and "Data" in record(loaded)
    for name in plots(loaded):
        panels = mc.plot(loaded, name).axes
        assert all(panel.has_data() and np.isfinite(panel.get_ylim()).all() for panel in panels)


def test_the_mating_function_peaks_at_delta():
    estimate = mc.mle(mc.Matching(), PLAIN)
    u, chance = mc.plot(estimate).axes[0].lines[0].get_data()
    alpha, delta = estimate.estimates[["alpha", "delta"]]
    np.testing.assert_allclose(chance, np.exp(-alpha * (u - delta) ** 2))


@pytest.mark.parametrize(
    ("data", "lead", "words"),
    [
        (
            simulate(alpha=0.3, delta=-2, pairs=300),
            "matching",
            "resemble each other in trait.*is 2.* below the male's",
        ),
        (simulate(alpha=0), "random", "no clear departure.*still allow a preference as strong"),
        (simulate(alpha=-0.1, delta=1, pairs=300), "disassortative", "less alike in trait"),
        (
            simulate(mc.Directional(slope=0.6), pairs=400, singles=400),
            "directional, females choose",
            "males with more trait",
        ),
        (
            simulate(mc.FixedOptimum("male", 1, 10), pairs=400, singles=400),
            "fixed optimum, males choose",
            "most likely when the female's trait is",
        ),
        (
            simulate(alpha=0, shifts=[0, 5], hidden=True),
            "random, 2 classes",
            "2 subpopulations.*no clear departure.*seem to show matching",
        ),
        (TRIALS, "matching", "associated with trait"),
    ],
)
def test_the_usual_rivals_lead_to_the_true_rule(data, lead, words):
    models = usual_rivals(mc.Matching(), data, Run(1))
    [(_, answer)] = assess(
        {name: mc.mle(model, data, progress=False) for name, model in models.items()}, False
    )
    assert answer.lead == lead
    assert re.search(words, " ".join([answer.headline, *answer.paragraphs]))


def test_the_answer_names_only_the_chosen_trait():
    """The other is named in 5% of studies, so in three or more of ten one time in 90."""
    named = 0
    for seed in range(10):
        data = mc.simulate_pairs(alpha=[0.5, 0], correlation=0.7, pairs=200, seed=seed)
        answer = assess(mc.mle(mc.Matching(), data), False)[0][1]
        assert "resemble each other in trait 1" in answer.headline
        named += "trait 2" in set(answer.claims["subject"])
    assert named < 3


def test_a_lone_fit_does_not_claim_what_it_cannot_show():
    def answer(model, data):
        return mc.conclude(sample(model, data), progress=False)

    assert answer(mc.Matching(), simulate(alpha=0)).claims.empty
    hidden = answer(mc.Matching(), HIDDEN)
    assert hidden.withheld and hidden.claims.empty and hidden.advice[0].model.classes == 2
    narrowed = simulate(mc.FixedOptimum(alpha=1, optimum=9), pairs=300, singles=300)
    assert "cannot settle the rule" in repr(answer(mc.Matching(), narrowed))
    assert "no preference was put to the test" in answer(mc.Matching(alpha=0), PLAIN).headline


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["pairs", *map(str, arguments), "--seed", "1", "--cores", "1", "--no-progress"])
    return stop.value.code, *capsys.readouterr()


@pytest.fixture
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rings = [f"ring{n:03}" for n in range(250)]
    values = PLAIN.female, PLAIN.male, PLAIN.single_females, PLAIN.single_males
    birds = {
        "ring": rings,
        "sex": np.repeat(list("FMFM"), list(map(len, values))),
        "bill": np.vstack(values)[:, 0],
    }
    pd.DataFrame(birds | {"nest": [*range(80)] * 2 + [None] * 90}).to_csv("long.csv", index=False)
    pd.DataFrame({"she": rings[:80], "he": rings[80:160]}).to_csv("list.csv", index=False)
    pd.DataFrame({"x": TRIALS.female[:, 0], "y": TRIALS.male[:, 0], "ok": TRIALS.mated}).to_csv(
        "wide.csv", index=False
    )
    return tmp_path


def test_the_command_fits_the_rivals_and_reports_no_id(tables, capsys):
    options = "--trait bill --sex sex --pairs list.csv --id ring --female-id she --male-id he"
    code, out, errors = run(capsys, "long.csv", *options.split(), "--json", "--save", "fits")
    [study] = json.loads(out)["studies"]
    assert (code, errors, study["lead"], study["ok"]) == (0, "", "matching", True)
    assert {"random"} <= set(study["results"]) and "disassortative" not in study["results"]
    assert [(claim["kind"], claim["subject"]) for claim in study["claims"]] == [
        ("preference", "bill")
    ]
    assert (study["headline"], study["withheld"], study["advice"]) == (study["answer"], False, [])
    assert mc.load("fits/matching.nc").data.sizes == PLAIN.sizes
    assert "ring0" not in (tables / "long-report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "found"),
    [
        ("long.csv --trait bill --sex sex --pair nest --delta 1.5", "Matching(delta=1.5)"),
        (
            "wide.csv --female-trait x --male-trait y",
            "no clear departure from random mating by x / y",
        ),
        ("wide.csv --female-trait x --male-trait y --mated ok", "gamma"),
        ("long.csv --trait bill --sex sex --pair nest --rule directional", "--rule matching"),
    ],
)
def test_the_command_reads_each_layout(tables, capsys, line, found):
    code, out, _ = run(capsys, *line.split(), "--no-rivals")
    assert code == 0 and found in out and out.strip().endswith("-report.html")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("long.csv --trait bill", "needs --sex and --pair"),
        ("long.csv --sex sex --pair nest", "with --trait,"),
        ("wide.csv --female-trait x --male-trait y --repeats keep", "does not go with --repeats"),
        ("long.csv --trait bill --sex sex --pair nest --pooling partial", "with --group"),
        ("long.csv --trait bill --sex sex --pair nest --chooser male", "not go with --chooser"),
    ],
)
def test_the_command_refuses_bad_options(tables, capsys, line, message):
    code, out, errors = run(capsys, *line.split())
    assert (code, out) == (2, "") and message in errors
