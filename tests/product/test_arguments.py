"""Every public function, class and method names an argument of the wrong type, before any work."""

import inspect
import re
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import matechoice as mc
from matechoice.inference import progress

from .results import FOLDER, LABELS, SHORT, in_order

ROOT = Path(mc.__file__).parent
MANUAL = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("docs/**/*.md"))
# Readers and verbs make these, and users do not.
NOT_CALLED = "InputError Fit Estimate MatedPairs MatingTrials ChoiceLog Couples".split()  # noqa: SIM905
OF_SCREENING = "class_profiles curves deal_breakers effects membership simulate_choices"
OF_SCREENING += " compare_screenings single_stage_rivals ChoiceLog.complete"


class WorkStarted(Exception):
    pass


@cache
def saved(kind):
    return mc.load(FOLDER / f"{kind}.nc")


@cache
def survey():
    return mc.simulate_survey(20, seed=1)


def measured():
    sizes = np.random.default_rng(1).normal(10, 1, (2, 20))
    table = {"a": sizes[0], "b": sizes[1], "sex": ["F", "M"] * 10, "pair": np.arange(20) // 2}
    return pd.DataFrame(
        table | {"ring": np.arange(20), "yes": [0, 1] * 10, "site": ["oak"] * 10 + ["elm"] * 10}
    )


def wide():
    sides = [side.set_index("couple") for _, side in survey().groupby("sex")]
    return sides[0].add_suffix("_f").join(sides[1].add_suffix("_m")).filter(regex="^(ideal|self)")


def usual(name):
    """A valid value for each required argument, by its name."""
    fit = saved("screening_fit" if name in OF_SCREENING.split() else "matching_fit")
    values = {"result": fit, "fit": fit, "results": {"a": fit}, "model": fit.model, "source": fit}
    values |= {"data": fit.data, "log": fit.data, "couples": saved("quality_fit").data}
    values |= {"null": saved("matching_estimate"), "full": saved("matching_estimate")}
    values |= {"rule": mc.GaleShapley(), "function": in_order, "count": 5, "path": "new"}
    values |= {"alpha": 0.5, "pairs": 20, "trials": 20, "first": LABELS[0], "second": LABELS[1]}
    values |= {"formula": "y ~ x", "outcomes": "satisfaction", "columns": "kind", "name": "alpha"}
    values |= {"column": "site", "simulate": lambda seed: fit.data, "truth": {"alpha[oak]": 1.0}}
    values |= {"table": measured(), "sex": "sex", "pair": "pair", "chooser": "pair", "mated": "yes"}
    return values | {"female_trait": "a", "male_trait": "b", "scale": (0, 10), "couple": "couple"}


def special(name):
    """The arguments that one call needs otherwise."""
    table = measured()
    register = {"individuals": table, "id": "ring", "female_id": "she", "male_id": "he"}
    register["pairs"] = pd.DataFrame({"she": range(0, 20, 2), "he": range(1, 20, 2)})
    pairs = mc.MatedPairs.from_arrays(table["a"], table["b"])
    makers = {
        "Prior": lambda: {"name": "HalfNormal", "sigma": 1.0},
        "Screening": lambda: {"stages": "y ~ x"},
        "Market.uncertain": lambda: {"drift": 0.1},
        "DealBreakers": lambda: {"at_least": {"kindness": 5}},
        "load": lambda: {"path": FOLDER / "matching_fit.nc"},
        "simulate_pairs": lambda: {"alpha": 0.5},
        "simulate_trials": lambda: {"alpha": 0.5},
        "simulate_site": lambda: {"choosers": 10, "rows": 500},
        "simulate_survey": lambda: {"couples": 20},
        "goodness_of_fit": lambda: {"result": estimate()},
        "likelihood_ratio": lambda: {"null": estimate(alpha=0), "full": estimate()},
        "recovery": lambda: (
            {"model": mc.Matching(), "simulate": lambda seed: pairs} | {"truth": {"alpha": 1.0}}
        ),
        "MatedPairs.from_long": lambda: {"trait": "a"},
        "MatedPairs.from_register": lambda: register | {"trait": "a"},
        "MatedPairs.from_arrays": lambda: {"female": table["a"], "male": table["b"]},
        "Couples.from_long": lambda: {"table": survey()},
        "Couples.from_wide": lambda: {"table": wide()},
        "Fit.from_pymc": built,
        "ScreeningStep": lambda: {"model": built()["pymc_model"]},
        "ChoiceLog.complete": lambda: {"models": saved("screening_fit").model},
        "Estimate.interval": lambda: {"name": "female_sd"},
        "Estimate.profile": lambda: {"name": "female_sd"},
        "ProofOfConcept.confusion": lambda: {"couples": 20},
        "ProofOfConcept.head_to_head": lambda: {"rules": LABELS[0]},
    }
    if name.endswith(".keeping"):
        return {"columns": []}
    return makers.get(name, dict)()


@cache
def estimate(**fixed):
    pairs = mc.simulate_pairs(alpha=0.5, pairs=30, singles=30, seed=1)
    return mc.mle(mc.Matching(**fixed), pairs, progress=False)


def built():
    fit = mc.sample(mc.Screening("browse ~ 1"), saved("screening_fit").data, **SHORT)
    return {
        "pymc_model": mc.build(fit.model, fit.data),
        "idata": fit.idata,
        "like": (fit.model, fit.data),
    }


SIDES = {"female_trait": "a", "male_trait": "b"}
OWNERS = {
    "Fit": lambda: saved("screening_fit"),
    "Estimate": estimate,
    "Restoration": lambda: saved("restoration"),
    "ProofOfConcept": lambda: saved("proof_of_concept"),
    "MatedPairs": lambda: mc.MatedPairs.from_wide(measured(), **SIDES),
    "MatingTrials": lambda: mc.MatingTrials.from_table(measured(), mated="yes", **SIDES),
    "ChoiceLog": lambda: saved("screening_fit").data,
    "Couples": lambda: saved("restoration").data,
}


def public_calls():
    """Each name in the package, and each method with arguments that is for users."""
    found = {name: getattr(mc, name) for name in mc.__all__}
    classes = {name: value for name, value in found.items() if isinstance(value, type)}
    results = {name: type(OWNERS[name]()) for name in ("Restoration", "ProofOfConcept")}
    results |= {"Fit": mc.Fit, "Estimate": mc.Estimate}
    for owner, cls in (classes | results).items():
        for name, method in inspect.getmembers(cls, inspect.isfunction):
            is_shown = owner in results or name.startswith("from_") or f".{name}(" in MANUAL
            if is_shown and name[0] != "_" and set(inspect.signature(method).parameters) - {"self"}:
                found[f"{owner}.{name}"] = method
    return {name: value for name, value in found.items() if name not in NOT_CALLED}


CALLS = public_calls()


def wrong_values(valid):
    """What no argument takes, and what is easily taken for a value like this one."""
    yield from (object(), [object()], {"a": object()}, int)
    if isinstance(valid, bool):
        yield from ("no", None, 2)
    elif isinstance(valid, int):
        yield from ("3", True, 2.5)
    elif isinstance(valid, float):
        yield from ("0.5", True)
    elif isinstance(valid, str):
        yield from (3.5, True)
    elif isinstance(valid, tuple | range):
        yield from (None, True)
    else:
        yield from (True, np.ones((2, 2, 2), dtype=complex))


def call(function, arguments):
    """By position where a parameter takes no keyword."""
    positional, keywords = [], dict(arguments)
    for name, parameter in inspect.signature(function).parameters.items():
        by_position = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL)
        if by_position and name in keywords:
            positional.append(keywords.pop(name))
    return function(*positional, **keywords)


def no_work(**_):
    raise WorkStarted


@pytest.mark.parametrize("name", CALLS)
def test_an_argument_of_the_wrong_type_is_named(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    function = CALLS[name]
    if "self" in inspect.signature(function).parameters:
        owner, method = name.split(".")
        function = getattr(OWNERS[owner](), method)
    named = inspect.signature(function).parameters.values()
    named = [p for p in named if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    own = special(name)
    valid = {p.name: (usual(name) | own)[p.name] for p in named if p.default is p.empty} | own
    # Every long job opens a progress bar, whether or not it is shown.
    monkeypatch.setattr(progress, "_showing", SimpleNamespace(acquire=no_work))
    try:  # noqa: SIM105
        call(function, valid)
    except WorkStarted:
        pass
    faults = []
    for argument, value in ({p.name: p.default for p in named} | valid).items():
        for wrong in wrong_values(value):
            if (argument, wrong is True) == ("female_code", True):
                continue  # Sex may be coded as true and false.
            try:
                call(function, valid | {argument: wrong})
                outcome = "accepted"
            except mc.InputError as error:
                is_named = re.search(rf"(?<![a-z]){argument}(?![a-z])", str(error))
                outcome = None if is_named else str(error)
            except Exception as error:
                outcome = repr(error)
            if outcome is not None:
                faults.append(f"{argument}={wrong!r:.30}: {outcome:.100}")
    assert not faults, "\n".join(faults)


def misspelt():
    return ["random", mc.GaleShapley(screen=mc.DealBreakers(within={"kindnes": 2}))]


def recover(simulate, **options):
    return mc.recovery(simulate, mc.Matching(), **{"truth": {"alpha": 1}} | options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mc.check(mc.Matching()), "result must be a result"),
        (lambda: mc.Rule(lambda values: values), r"must take \(female_values, male_values"),
        (lambda: mc.Rule(in_order, patience=2), "patience"),
        (lambda: mc.ScreeningStep(), "needs a model"),
        (lambda: mc.GaleShapley(integration=lambda ideals: ideals), "integration must take"),
        (lambda: mc.GaleShapley(screen=saved("screening_fit").data), "screen must be"),
        (lambda: mc.restore_couples(saved("restoration").data, misspelt()), "'kindness'"),
        (lambda: mc.proof_of_concept(rules=misspelt()), "'kindness'"),
        (lambda: mc.plan_study(rules={1: "random", "1": "gale_shapley"}), "read the same"),
        (lambda: recover(lambda: None), r"simulate must take \(seed\)"),
        (lambda: recover(lambda seed: None), "What simulate returns"),
        (lambda: recover(abs, method="sample", interval="wald"), "interval applies only"),
        (lambda: recover(abs, truth={"alpha": np.nan}), "finite"),
        (lambda: saved("matching_fit").save("fits/"), "is a folder"),
    ],
)
def test_an_argument_that_would_be_taken_wrongly_is_refused(call, message, monkeypatch):
    monkeypatch.setattr(progress, "_showing", SimpleNamespace(acquire=no_work))
    with pytest.raises(mc.InputError, match=message):
        call()
