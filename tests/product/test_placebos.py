"""A small, seeded part of the placebo suite, and proof that its harness can fail."""

import ast
from dataclasses import replace
from pathlib import Path

import pytest
from scipy.stats import binom, binomtest

from benchmarks.placebos import harness, plain, sizing, worlds
from benchmarks.placebos.__main__ import main
from benchmarks.placebos.studies import STUDIES

BY_NAME = {study.name: study for study in STUDIES}
# With three replicates, a rate fails only if all of them go wrong.
FEW = ["--replicates", "3"]


@pytest.mark.parametrize("name", ["1: small groups", "pairs", "trials", "screening", "quality"])
def test_a_study_passes(name):
    assert main(FEW, [replace(BY_NAME[name], default=None)]) == 0


def test_a_false_claim_a_missed_twin_and_a_wrong_interval_each_fail(capsys):
    def backwards(rng, alpha):
        return worlds.pairs(rng, 0 if alpha else 1)

    pairs = BY_NAME["pairs"]
    study = replace(pairs, make=backwards, default=None, twin=replace(pairs.twin, effect=1))
    assert main(FEW, [study]) == 1
    assert "pairs: false, told; pairs: coverage; pairs: twin" in capsys.readouterr().out


def test_a_rate_fails_where_the_corrected_binomial_test_says():
    most = int(binom.isf(0.05 / 20, 100, 0.08))
    assert not harness.fails("false, told", [1] * most + [0] * (100 - most), 20)
    assert harness.fails("false, told", [1] * (most + 1) + [0] * (99 - most), 20)
    assert not harness.fails("twin", [1] * 100, 20)


@pytest.mark.parametrize("name", ["pairs", "pairs and singles", "trials", "screening", "quality"])
def test_a_plain_test_finds_its_twin_nine_times_in_ten(name):
    study, count = BY_NAME[name], 100
    # On other replicates than those that sized it.
    found = round(count * sizing.power(study, study.twin.effect, count, first=10_000))
    assert binomtest(found, count, sizing.POWER).pvalue > 0.001


@pytest.mark.parametrize("module", [worlds, plain])
def test_generators_and_plain_tests_import_nothing_from_the_package(module):
    nodes = ast.walk(ast.parse(Path(module.__file__).read_text(encoding="utf-8")))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports and not [line for line in imports if "matechoice" in line]
