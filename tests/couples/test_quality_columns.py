"""Quality's answers are about columns, and depend on neither their names nor their units."""

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.diagnostics.studies import assess

from .surveys import read, survey
from .test_quality import RUN

pytestmark = pytest.mark.xdist_group("couples")

BANDS = ["effect", "lower", "upper"]


def people(seed=0):
    """Among parents, each later year of birth adds 0.05 to the outcome."""
    rng, frame = np.random.default_rng(seed), survey(150, traits=6, fit=1.3, seed=seed)
    frame["parents"] = np.repeat(rng.integers(0, 2, 150), 2)
    frame["born"], frame["area"] = rng.integers(1965, 2000, 300), rng.choice(list("pqr"), 300)
    frame["happy"] += 0.05 * frame["parents"] * (frame["born"] - 1982)
    return frame


def sample(formula, frame, draws=250, **options):
    model = mc.RelationshipQuality(formula, **options)
    return mc.sample(model, read(frame), draws=draws, tune=200, **RUN)


def answer(fit):
    return assess(fit, False)[0][1]


def test_an_interaction_with_birth_year_survives_the_default_priors():
    frame = people()
    born, parents = frame["born"] - 1982, frame["parents"]
    columns = np.column_stack([np.ones(300), parents, born, parents * born])
    weights = np.kron(np.eye(150), np.linalg.inv(0.49 + np.eye(2)))
    covariance = np.linalg.inv(columns.T @ weights @ columns)
    expected, error = (
        (covariance @ columns.T @ weights @ frame["happy"])[3],
        covariance[3, 3] ** 0.5,
    )
    found = sample("happy ~ parents * born", frame, standardize=False).summary().loc["parents:born"]
    assert found["mean"] == pytest.approx(expected, abs=0.3 * error)
    assert found["sd"] == pytest.approx(error, rel=0.2)


def test_effects_are_mean_differences_in_predictions():
    frame = people()
    fit = sample("happy ~ parents * poly(born, 2) + area * log(born - 1900)", frame)

    def mean(**changes):
        return fit.predict(read(frame.assign(**changes)))["mean"].mean()

    expected = {
        ("parents", ""): mean(parents=1) - mean(parents=0),
        ("born", ""): (mean(born=frame["born"] + 0.01) - mean(born=frame["born"] - 0.01)) / 0.02,
        ("area", "q"): mean(area="q") - mean(area="p"),
        ("area", "r"): mean(area="r") - mean(area="p"),
    }
    found = mc.effects(fit).set_index(["attribute", "level"])["effect"].to_dict()
    assert found == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "terms", ["parents * born * area", "born + I(born**2)", "parents * poly(born, 2) + area"]
)
def test_shifting_or_rescaling_changes_no_prediction_and_only_rescales_effects(terms):
    rng, frame = np.random.default_rng(len(terms)), people(len(terms))
    factor, shift = np.exp(rng.uniform(-6, 6)), rng.uniform(-3000, 0)
    moved = frame.assign(born=factor * (frame["born"] + shift), parents=frame["parents"] + 1)
    moved["happy"] += 10_004
    first, second = (sample(f"happy ~ {terms}", f, 1000, standardize=False) for f in (frame, moved))
    ours, theirs = mc.effects(first), mc.effects(second)
    theirs.loc[theirs["attribute"] == "born", BANDS] *= factor
    # Rounding can set two chains apart. A mean of 2,000 independent draws errs by 0.006 widths.
    for one, other, mean in [
        (ours, theirs, "effect"),
        (first.predict(), second.predict() - 10_004, "mean"),
    ]:
        assert ((one[mean] - other[mean]).abs() / (one["upper"] - one["lower"])).max() < 0.033
    # The clearest effect is named first, and two that share an interaction are nearly tied.
    words = [sorted(answer(fit).headline.rstrip(".").split()) for fit in (first, second)]
    assert words[0] == words[1]


def test_the_reference_level_changes_no_prior_prediction():
    frame, model = people(), mc.RelationshipQuality("happy ~ area * born")
    spreads = []
    for table in (frame, frame.replace({"area": {"p": "z"}})):
        graph = mc.build(model, read(table))
        centred = graph["centred"]
        sigmas, mean = centred.owner.inputs[-1].eval(), graph["outcome"].owner.inputs[1]
        slopes = np.array([mean.eval({centred: x}, mode="FAST_COMPILE") for x in np.diag(sigmas)])
        spreads.append(slopes.T @ slopes)
    np.testing.assert_allclose(*spreads, atol=1e-7)


NAMES = "intercept couple_sd residual_sd chain draw mean_outcome outcome partner_correlation a/b"
MORE_NAMES = "income_share centred centred_dim_0 total_sd sd_angle x_log__ a:b :a level"


@pytest.fixture(scope="module")
def plainly_named():
    return sample("happy ~ born * parents", people(), draws=50)


@pytest.mark.parametrize("name", [*NAMES.split(), *MORE_NAMES.split()])
def test_a_columns_name_changes_only_labels(plainly_named, name):
    fit = sample(f"happy ~ `{name}` * parents", people().rename(columns={"born": name}), draws=50)
    table = fit.summary()
    assert table.index.is_unique and name.replace("/", "÷") in table.index[1]
    np.testing.assert_array_equal(table.iloc[:, :6], plainly_named.summary().iloc[:, :6])
    pd.testing.assert_frame_equal(
        mc.effects(fit), mc.effects(plainly_named).replace({"born": name})
    )
    assert answer(fit).headline == answer(plainly_named).headline.replace("born", name)
    graph = mc.build(fit.model, fit.data)
    assert {x.name for x in (*graph.free_RVs, *graph.deterministics)} == set(fit.draws)


def test_a_headline_is_about_columns_at_the_others_real_values():
    frame = people()
    frame["happy"] += 0.01 * (frame["born"] - frame["born"].mean()) ** 2
    found = answer(sample("happy ~ born + I(born**2) + area", frame.query("parents == 0")))
    assert found.headline == "The outcome happy is associated with born."
    assert "no clear direction" in found.paragraphs[0]
    crossed, plain = (sample(f"happy ~ restored {sign} born", frame) for sign in "*+")
    assert answer(crossed).sizes and answer(crossed).headline == answer(plain).headline
