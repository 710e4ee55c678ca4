"""Learning a layout from the fitted rows: each column's centre and scale, and its parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...data.table import Table
from ..centring import centre
from ..design import Design, Term
from ..expressions import columns_of
from .attributes import describe
from .contrasts import Contrasts, common_sd, helmert, level_groups
from .far import far_values
from .layout import Layout, combined
from .names import Names, name_parameters
from .spec import Screening

# Less than this share is rounding error, as in the centring of orthogonal polynomials.
ROUNDING = 1e-9


def learn_layout(
    model: Screening, frames: Sequence[pd.DataFrame], weights: Sequence[np.ndarray]
) -> tuple[Layout, list[np.ndarray]]:
    """The layout and the matrices, from the weighted rows of the class shares and each stage."""
    formulas = zip([model.predictors, *model.formulas], frames, strict=True)
    designs, matrices = zip(*(f.learn_matrix(frame) for f, frame in formulas), strict=True)
    names = name_parameters(model, designs)
    table, blocks, attributes, centrings, places, contrasts = [], [], [], [], {}, []
    parts = zip(names.intercepts, designs, matrices, frames, weights, strict=True)
    for stage, (intercept, design, matrix, frame, weight) in enumerate(parts, -1):
        steps, is_far = _survey(design, frame)
        typical, counted = _without_far(matrix, weight, is_far, steps)
        as_written = _with_own_priors(design, names, model.priors)
        centring, columns = _columns(design, typical, counted, steps, as_written)
        rows, own = _lay_out(intercept, design, names, columns, len(table))
        places |= own
        contrasts += _contrasts(design, as_written, rows, len(table))
        kinds = [row["kind"] for row in rows]
        ends = [0, 1 + kinds.count("flag"), len(kinds) - kinds.count("knot"), len(kinds)]
        blocks.append(np.add(ends, len(table)))
        table, centrings = table + rows, [*centrings, centring]
        for term in design.terms:
            if stage >= 0 and not term.is_interaction:
                is_raw = term.kind in ("linear", "spline")
                x = matrix[:, term.columns.start] if is_raw else design.attribute(term, frame)
                attributes.append(describe(stage, term, places[term], x, weight))
    for row in table:
        row["prior"] = names.priors[row["name"]]
        row["group"] = names.groups.get(row["name"], row["prior"])
    parameters = pd.DataFrame(table).drop(columns="term")
    layout = Layout(
        designs,
        np.array(blocks),
        parameters,
        tuple(attributes),
        tuple(centrings),
        places,
        tuple(contrasts),
    )
    return layout, list(matrices)


def _survey(design: Design, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each column's step, or NaN if a factor of it has over two values; and the far rows."""
    steps, is_far = np.ones(len(design.names)), np.zeros(len(frame), dtype=bool)
    for term in design.terms:
        for coding in term.codings:
            if not coding.levels:
                x = design.attribute(replace(term, codings=(coding,)), frame)
                values = np.unique(x)
                is_step = len(values) == 2 and coding.factor.kind == "plain"
                steps[term.columns] *= values[1] - values[0] if is_step else np.nan
                if (own := far_values(x)).any():
                    # A power's own tail is no sign of a stray value, and moves with the origin.
                    used = Table(frame).only(columns_of(coding.factor.argument))
                    raw = used.select_dtypes("number").to_numpy(float).T
                    is_far |= own & np.any([far_values(c) for c in raw], axis=0)
    return steps, is_far


def _without_far(
    matrix: np.ndarray, weights: np.ndarray, is_far: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and the weights that set the centres and scales."""
    if is_far.all() or not is_far.any():
        return matrix, weights
    near = matrix[~is_far]
    varies = np.ptp(near, axis=0) > ROUNDING * np.abs(near).max(axis=0)
    if varies.all():
        return matrix, weights * ~is_far
    # Some column needs the far rows, so they stay, with means in place of their other numbers.
    return np.where(is_far[:, None] & varies & np.isnan(steps), near.mean(axis=0), matrix), weights


def _with_own_priors(design: Design, names: Names, priors: Mapping[str, object]) -> np.ndarray:
    """The columns with a prior of the user's, which is for the coefficient as it is written."""
    given = np.zeros(len(design.names), dtype=bool)
    for term in design.terms:
        own = [
            names.priors[n] in priors or names.groups.get(n) in priors for n in names.terms[term][0]
        ]
        given[term.columns] = any(own) if term.knots else own
    return given


def _columns(
    design: Design,
    matrix: np.ndarray,
    weights: np.ndarray,
    steps: np.ndarray,
    as_written: np.ndarray,
) -> tuple[np.ndarray, list[dict]]:
    """The matrix that centres the columns on each other, and a description of each."""
    centred = centre(design, matrix, weights, symmetric=False)
    centring, sds = centred.from_priors(np.append(False, as_written))[1:, 1:], centred.sds[1:]
    centring[np.abs(centring) * sds[:, None] < ROUNDING * sds] = 0
    np.fill_diagonal(centring, 1)
    for group, correlation in level_groups(design):
        if np.isnan(steps[group[0]]):
            sds[group] = common_sd(matrix @ centred.to_written[1:, group + 1], weights, correlation)
    columns = []
    for source, (step, sd) in enumerate(zip(steps, sds, strict=True)):
        values, is_step = combined(matrix, centring[:, source]), not np.isnan(step)
        is_alone = np.count_nonzero(centring[:, source]) == 1
        is_flag = step == 1 and is_alone and ((values == 0) | (values == 1)).all()
        column = {"source": source, "mean": values @ weights / weights.sum()}
        column |= {"scale": step if is_step else sd, "is_step": is_step}
        columns.append(column | {"kind": "flag" if is_flag else "line"})
    return centring, columns


def _contrasts(
    design: Design, as_written: np.ndarray, rows: Sequence[dict], start: int
) -> list[Contrasts]:
    """The contrasts of each group of levels, without those that have a prior of the user's."""
    position = {row["source"]: j for j, row in enumerate(rows, start)}
    found = []
    for group, correlation in level_groups(design):
        if (default := ~as_written[group]).any():
            at = np.array([position[source] for source in group[default]])
            found.append(Contrasts(at, *helmert(correlation[np.ix_(default, default)])))
    return found


def _lay_out(
    intercept: str, design: Design, names: Names, columns: Sequence[dict], start: int
) -> tuple[list[dict], dict[Term, tuple[list[int], list[int]]]]:
    """The rows of `Layout.table` for one design, and each term's slopes and knots among them."""
    found = [{"name": intercept, "kind": "intercept", "mean": 0, "scale": 1, "is_step": False}]
    for term in design.terms:
        slopes, knots = names.terms[term]
        own = [column | {"term": term} for column in columns[term.columns]]
        if not knots:
            found += [column | {"name": name} for column, name in zip(own, slopes, strict=True)]
            continue
        found += [own[0] | {"name": name, "kind": "slope"} for name in slopes]
        for name, fixed in zip(knots, term.at or [np.nan] * len(knots), strict=True):
            found.append(own[0] | {"name": name, "kind": "knot", "fixed": fixed})
    order = {"intercept": 0, "flag": 1, "line": 2, "slope": 2, "knot": 3}
    blank = {"term": None, "source": -1, "below": -1, "above": -1, "fixed": np.nan}
    rows = [blank | row for row in sorted(found, key=lambda row: order[row["kind"]])]
    places = {term: ([], []) for term in design.terms}
    for position, row in sorted(enumerate(rows[1:], start + 1), key=lambda pair: pair[1]["source"]):
        places[row["term"]][row["kind"] == "knot"].append(position)
    for slopes, knots in places.values():
        for below, knot, above in zip(slopes, knots, slopes[1:], strict=False):
            rows[below - start]["above"] = rows[above - start]["below"] = knot
            rows[knot - start] |= {"below": below, "above": above}
    return rows, places
