import formulaic
import numpy as np
import pandas as pd
import pytest

from matechoice import InputError
from matechoice.models.factors import as_fitted
from matechoice.models.formula import Formula


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 9, 80) for name in ("a", "b", "my age", "age.partner")}
    return pd.DataFrame(
        columns | {"g": rng.choice(list("xyz"), 80), "k": rng.integers(0, 3, 80), "zero": 0.0}
    )


def matrix(text, frame, new=None):
    return Formula(text).learn(frame).matrix(frame if new is None else new)


@pytest.mark.parametrize(
    "text",
    [
        "a + b + a:b",
        "g * a",
        "g:a",
        "C(k) * g",
        "g + g:C(k)",
        "np.log(a / b) + I(a**2 - b) + I(a > 4)",
        "(a + b) * g",
        "poly(a, 3) + scale(b)",
        "poly(a, 2, raw=True) + center(b):g",
        "C(g, contr.treatment('y')) + `my age`",
    ],
)
def test_the_design_spans_what_formulaic_builds(frame, text):
    ours = np.column_stack([np.ones(len(frame)), matrix(text, frame)])
    theirs = np.asarray(formulaic.model_matrix(text, frame), dtype=float)
    assert ours.shape == theirs.shape
    fitted = ours @ np.linalg.lstsq(ours, theirs, rcond=None)[0]
    np.testing.assert_allclose(fitted, theirs, atol=1e-8)


@pytest.mark.parametrize("text", ["poly(`my age`, 3)", "scale(a) + center(b)", "C(g) + C(k)"])
def test_new_rows_are_coded_as_the_fitted_ones_were(frame, text):
    np.testing.assert_allclose(matrix(text, frame, frame.head(2)), matrix(text, frame)[:2])


def test_terms_describe_themselves(frame):
    formula = Formula(
        "`said yes` ~ spline(I(a - b), at=[0, 2]) + C(g, base='Y') + log(age.partner)"
    )
    spline, category, line = formula.learn(frame).terms
    assert (formula.outcome, formula.columns) == ("said yes", ["a", "b", "g", "age.partner"])
    assert (spline.kind, spline.attribute, spline.knots, spline.at) == (
        "spline",
        "a - b",
        2,
        (0, 2),
    )
    assert (category.kind, category.levels) == ("category", ("y", "x", "z"))
    assert (line.kind, line.columns) == ("linear", slice(3, 4))


def test_splines_become_polynomials():
    formula = Formula("y ~ spline(`my age`) + spline(a - b, knots=1) + g + {a * b}")
    assert formula.with_degree(1).text == "y ~ I(`my age`) + I(a - b) + g + I(a * b)"
    assert formula.with_degree(3).text == "y ~ poly(`my age`, 3) + poly(a - b, 3) + g + I(a * b)"


def test_numbers_stored_as_text_are_numbers_and_a_slip_is_refused(frame):
    text = frame.astype({"a": str})
    np.testing.assert_array_equal(matrix("A", text), matrix("a", frame))
    text.loc[5, "a"] = "4O"
    with pytest.raises(InputError, match="row 5, holds '4O'"):
        matrix("a", text)


def test_missing_rows_are_found(frame):
    frame.loc[1, "a"], frame.loc[2, "g"], frame.loc[3, "b"] = np.nan, "NA", np.nan
    assert np.flatnonzero(Formula("y ~ log(a) + g").missing(frame)).tolist() == [1, 2]


def test_an_unseen_category_is_refused(frame):
    with pytest.raises(InputError, match="'w' in row 0, a category unseen"):
        matrix("g", frame, frame.assign(g="w"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + b + I(a - b) + g", r"a, b and I\(a - b\) are collinear"),
        ("a + zero", "zero is constant"),
        ("I(g == 'w')", "constant"),
        ("log(k)", r"log\(k\) is not finite in row \d+ .*k is 0"),
        ("my_agee", "Did you mean 'my age'"),
        ("a**2", "poly"),
        ("a - 1", "intercept"),
        ("spline(a):g", "interaction"),
        ("spline(a, at=[3, 1])", "rising order"),
        ("spline(a, df=3)", "not allowed"),
        ("log(spline(a))", "outermost"),
        ("poly(k, 3)", "distinct values"),
        ("I(a + 1) ~ b", "one column"),
        ("a +", "cannot be read"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "limit is 300"),
        ("a + " * 2000 + "b", "limit is 5,000"),
        ("spline(a, knots=1000)", "limit is 10"),
    ],
)
def test_bad_formulas_name_the_cause(frame, text, message):
    with pytest.raises(InputError, match=message):
        matrix(text, frame)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("a - b", "I(a - b)"),
        ("g + a - nosuch + k", "I(a - nosuch)"),
        ("g + (a - b)", "I((a - b))"),
        ("a--b", "I(a--b)"),
        ("-a", "I(-a)"),
        ("(a - b)**2", "I((a - b)**2)"),
        ("(a + b)^2", "I((a + b)**2)"),
        ("log(a) - log(`my age`)", "I(log(a) - log(`my age`))"),
        ("g * (a - b)", "I(g * (a - b))"),
        ("a / b", "I(a / b)"),
        ("a %in% g", "a + a:b"),
        ("a^2", "I(a**2) or poly(a, 2)"),
        ("I(a^2)", "I(x**2)"),
        ("a + a*a", "I(a**2)"),
        ("`my age`:`my age`", "I(`my age`**2)"),
        ("(a + b) * (a + k)", "I(a**2)"),
        ("log(a):b:log( a )", "I(log(a)**2)"),
        ("2 * a", "I(2 * a)"),
        ("a:2", "I(a * 2)"),
        ("a > 3", "I(a > 3)"),
        ("g == 'x'", "I(g == 'x')"),
        ("a > 3 & k", "I((a > 3) & k)"),
        ("a | b", "I(a | b)"),
        ("I(a > 3 & k)", "I((a > 3) & k)"),
        ("I(k | a > 3)", "I(k | (a > 3))"),
        ("{a > 3 & g == 'x|y'}", "I((a > 3) & (g == 'x|y'))"),
        ("spline(b * (a > 3 & k))", "I((a > 3) & k)"),
        ("I(1 < a < 3)", "I((1 < x) & (x < 5))"),
        ("I(a > 1 && b > 1)", "Write &"),
        ("I(a > 1 or b > 1)", "Write |"),
        ("I(!k)", "I(x == 0)"),
        ("I(~k)", "I(x == 0)"),
        ("!k", "I(x == 0)"),
        ("I(g %in% c('x', 'y'))", '(x == "a") | (x == "b")'),
        ("a + (1 | g)", "no random effects"),
        ("(1 + a || g)", "no random effects"),
        ("factor(k)", "C(x)"),
        ("as.factor(k)", "C(x)"),
        ("relevel(g, ref='y')", "base="),
        ("ns(a, df=3)", "spline(x)"),
        ("pmin(a, 3)", "minimum(a, b)"),
        (".", "List them"),
        ("log(a", "not closed"),
    ],
)
def test_an_operator_that_could_be_misread_is_refused_with_our_spelling(text, remedy):
    with pytest.raises(InputError) as refusal:
        Formula(f"y ~ {text}")
    assert remedy in str(refusal.value)


def test_operators_within_a_term_mean_what_they_say(frame):
    frame = frame.assign(**{"a-b": frame.a, "x.or.y": frame.k, "h": frame.g + " & <z>"})
    a, b, k, g = frame.a, frame.b, frame.k, frame.g
    for text, expected in {
        "I((a - b)**2)": (a - b) ** 2,
        "I(-a**2 / 1e-3)": -(a**2) * 1000,
        "I((a > 4) & k)": (a > 4) & (k > 0),
        "I((a > 7) | (b < 2) & (g != 'x'))": (a > 7) | ((b < 2) & (g != "x")),
        "maximum(a > 4, k & (b > 4))": (a > 4) | ((k > 0) & (b > 4)),
        "I(h == 'x & <z>')": g == "x",
        "`a-b`:log1p(`x.or.y`)": a * np.log1p(k),
    }.items():
        np.testing.assert_allclose(matrix(text, frame)[:, 0], expected.astype(float))


@pytest.mark.parametrize(
    ("saved", "fitted", "labels"),
    [
        ("y~a*g", "y~a*g", ["a", "g", "a:g"]),
        ("y ~ a - b", "y ~ a", ["a"]),
        ("y ~ a - a", "y ~ 1", []),
        ("`my y` ~ `my age` / b", "`my y` ~ `my age` + `my age`:b", ["my age", "my age:b"]),
        ("(a + {b + 1})**2", "a + a:I(b + 1) + I(b + 1)", ["a", "a:I(b + 1)", "I(b + 1)"]),
        ("y ~ a*a + log(`in`)", "y ~ a + log(`in`)", ["a", "log(in)"]),
        ("y ~ I(a > 4 & k)", "y ~ I(a > (4 & k))", ["I(a > 4 & k)"]),
    ],
)
def test_a_saved_formula_is_rewritten_as_it_was_fitted(saved, fitted, labels):
    assert as_fitted(saved) == fitted
    assert Formula(fitted).labels == labels


@pytest.mark.parametrize(
    "code",
    [
        "open({path!r}, 'w')",
        "I(open({path!r}, 'w'))",
        "np.save({path!r}, a)",
        "I(a.to_csv({path!r}))",
        "spline(a, knots=open({path!r}, 'w'))",
        "I([open({path!r}, 'w') for _ in a])",
        "{{(lambda: open({path!r}, 'w'))()}}",
    ],
)
def test_code_is_refused_and_not_run(tmp_path, code):
    with pytest.raises(InputError):
        Formula("y ~ " + code.format(path=str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())
