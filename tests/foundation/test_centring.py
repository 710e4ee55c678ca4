"""Centred columns do not depend on where zero lies, on units, or on the reference level."""

import numpy as np
import pandas as pd
import pytest

from matechoice.models.centring import centre
from matechoice.models.formula import Formula

FORMULAS = [
    "a + b",
    "a * b",
    "a * b * g",
    "g + g:a",
    "a + I(a**2) + I(a * a * a)",
    "a + b + I(a * b / 10)",
    "a + b + I((a - 3)**2)",
    "poly(a, 2, raw=True) * b",
    "poly(a, 3) * g",
    "center(a) + scale(b) + a:b",
    "spline(a) + b + a:b",
]


def table(seed=0, n=300):
    rng = np.random.default_rng(seed)
    a = rng.gamma(3, size=n)
    return pd.DataFrame({"a": a, "b": a + rng.normal(size=n), "g": rng.choice(list("pqr"), n)})


def standard_columns(formula, frame, weights=None):
    design, matrix = Formula(formula).learn_matrix(frame)
    centring = centre(design, matrix, weights)
    return np.column_stack([np.ones(len(frame)), matrix]) @ centring.to_written / centring.sds


@pytest.mark.parametrize("formula", FORMULAS)
def test_centred_columns_ignore_shifts_and_units(formula):
    frame = table()
    weights = np.random.default_rng(1).uniform(1, 3, len(frame))
    moved = frame.assign(a=1000 * (frame.a + 40), b=(frame.b - 1982) / 50)
    columns = standard_columns(formula, frame, weights)
    np.testing.assert_allclose(standard_columns(formula, moved, weights), columns, atol=1e-6)
    np.testing.assert_allclose(np.average(columns[:, 1:], 0, weights), 0, atol=1e-9)
    np.testing.assert_allclose(np.average(columns**2, 0, weights), 1)


def test_normal_priors_on_centred_columns_ignore_the_reference_level():
    frame = table()
    first = standard_columns("g * a", frame)
    second = standard_columns("g * a", frame.replace({"g": {"p": "z"}}))
    np.testing.assert_allclose(first @ first.T, second @ second.T, atol=1e-9)


def test_a_product_is_centred_on_its_factors_alone():
    frame = table().assign(c=lambda t: t.a**3)
    within = np.column_stack([np.ones(len(frame)), frame.a, frame.b])
    left = frame.a * frame.b - within @ np.linalg.lstsq(within, frame.a * frame.b)[0]
    columns = standard_columns("c + a * b", frame)
    np.testing.assert_allclose(columns[:, -1], left / left.std(ddof=0), atol=1e-9)
    np.testing.assert_allclose(columns[:, 3], (frame.b - frame.b.mean()) / frame.b.std(ddof=0))


def test_a_given_prior_is_for_the_written_coefficient():
    centring = centre(*Formula("a * b").learn_matrix(table()))
    values = np.array([0.3, -1.0, 2.0, 0.5])
    written = centring.from_priors(np.array([False, True, False, False])) @ values
    assert written[1] == pytest.approx(values[1])
    np.testing.assert_allclose((centring.to_centred @ written)[[0, 2, 3]], values[[0, 2, 3]])


def test_an_intercept_alone_is_left_as_it_is():
    centring = centre(*Formula("y ~ 1").learn_matrix(table()))
    assert centring.to_written.tolist() == [[1]]
    assert centring.sds.tolist() == [1]
