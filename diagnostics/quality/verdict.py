"""What a study of relationship quality tested, and on how much data."""

from dataclasses import replace
from typing import Any

from ...inference.findings import Finding
from ...inference.quality import QualityComparison
from ...inference.quality.columns import prepared_of
from ...inference.quality.comparison import NO_RULE
from ...inference.results import Fit
from ..couples.words import spoken
from ..parts import Facts, Study
from ..regressions import with_settled_sizes
from ..wording import either
from .figures import plots
from .findings import as_results, findings, fits_of, is_restored

CAUSES = ("happier people describing their ideals, and their partner, so that the two agree",)


def facts(study: Study) -> Facts:
    posteriors = [k for k, r in study.results.items() if getattr(r, "kind", "") != "prior"]
    names = posteriors or list(study.results)
    name = names[0] if study.comparison is None else str(study.comparison.index[0])
    result = study.results[name]
    if not posteriors:
        return Facts(
            name,
            remarks=("They show what the model expects before it sees data.",),
            description=f"These are draws from the prior for {result.model.outcome}, not findings.",
        )
    fits, found, remarks = fits_of(result), [], []
    for fit in fits:
        own = as_results(findings(fit), fit, result)
        if isinstance(result, QualityComparison):
            own = [_with_controls(one, result, fit.model.outcome) for one in own]
            remarks.append(_ranking(result, fit.model.outcome))
        found += own
    if isinstance(result, Fit) and result.is_changed:
        remarks.append("These are the effects of the formula's terms, without what was added.")
    rows = max((prepared_of(fit).rows for fit in fits), key=lambda rows: len(rows.people))
    shown = ["effects", "coefficients"]
    if isinstance(result, QualityComparison) or (found and is_restored(result, found[0].subject)):
        shown.insert(0, "restored")
    return Facts(
        name,
        with_settled_sizes(found, result),
        f"{len(rows.people):,} people in {len(rows.pairs) + len(rows.alone):,} couples",
        next(kind for kind in shown if kind in plots(result)),
        causes=CAUSES if fits[0].details["derived"] else ("something that the formula leaves out",),
        remarks=tuple(remarks),
    )


def _with_controls(finding: Finding, result: QualityComparison, outcome: str) -> Finding:
    """A difference, with what becomes of it as each control is held constant."""
    if not len(result.controlled):
        return finding
    table: Any = result.controlled.loc[outcome]
    lost = table.index[(finding.direction * table[["lower", "upper"]] <= 0).any(axis="columns")]
    if not len(lost):
        remains = f"The difference in {outcome} remains with each control held constant."
        return replace(finding, details=(remains,))
    fades = f"In {outcome}, it is no longer clear among people who are alike in {either(lost)}."
    clause = f"{finding.clause}, though a control may explain that"
    return replace(finding, clause=clause, details=(fades,))


def _ranking(result: QualityComparison, outcome: str) -> str:
    table: Any = result.effects.loc[outcome]
    table = table.dropna(subset="elpd_diff").rename(index={NO_RULE: "the model with no rule"})
    rivals = table.iloc[1:]
    close = rivals.index[-rivals["elpd_diff"] <= 2 * rivals["diff_se"]]
    opening = f"In predicting {outcome}, {spoken(table.index[0])} does"
    if not len(close):
        return f"{opening} clearly best."
    return f"{opening} best, but not clearly better than {either(map(spoken, close))}."
