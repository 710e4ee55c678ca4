"""The tables and the record of a report on relationship quality."""

from ...data.errors import listed
from ...inference.quality import QualityComparison
from ...inference.quality.columns import prepared_of
from ...inference.quality.marginal import effects
from ...inference.results import Fit
from ..couples.words import sample_record, spoken
from ..parts import Section
from ..priors import in_brief


def sections(result: Fit | QualityComparison) -> list[Section]:
    if isinstance(result, Fit):
        outcome = result.model.outcome
        text = (
            f"Each coefficient is the change in {outcome}, in "
            f"{'SDs' if result.model.standardize else 'its own units'}, for one unit of the term, "
            "with its 95% interval. couple_sd is the spread between couples, and "
            "residual_sd that between partners."
        )
        if any(term.is_interaction for term in prepared_of(result).design.terms):
            text += " Within an interaction, a coefficient holds where the other column is 0."
        found = [Section(f"Predictors of {outcome}", text, result.summary())]
        if result.kind == "prior" or result.is_changed or (table := effects(result, 0.95)).empty:
            return found
        text = (
            f"The change in {outcome}, in its own units, with its 95% interval: for one unit of a "
            "number, or for a level in place of the reference. It sums all the terms that a column "
            "is in, and is averaged over the people in the fit."
        )
        return [Section("Average effects", text, table.drop(columns="stage")), *found]
    table = result.summary().drop(columns="note", errors="ignore").round(3)
    unfitted = table.loc[table["elpd_diff"].isna()].index.unique("rule")
    aside = f" Left out, for restoring no couple or every one: {listed(map(spoken, unfitted))}."
    parts = [
        Section(
            "Restored couples against the rest",
            "The number of couples that each rule restored, and their difference from the rest "
            "in SDs of the outcome, with its 95% interval. The gap from the best is how much worse "
            "a rule predicts couples left out of the fit. A gap of less than twice its error does "
            f"not separate two rules.{aside if len(unfitted) else ''}",
            table.dropna(subset="elpd_diff")
            .astype({"restored": "Int64"})
            .rename(index=spoken, level="rule"),
        )
    ]
    if len(result.controlled):
        text = f"The difference for {spoken(result.rule)}, with each control added in turn."
        parts.append(Section("With controls", text, result.controlled.round(3)))
    return parts


def record(result: Fit | QualityComparison) -> dict[str, str]:
    lines = sample_record(result.data)
    for fit in [result] if isinstance(result, Fit) else result.fits.values():
        prepared, outcome = prepared_of(fit), fit.model.outcome
        rows, (mean, sd) = prepared.rows, prepared.shift
        used = f"{len(rows.outcome):,} people in {len(rows.pairs) + len(rows.alone):,} couples"
        used += f"; {len(prepared.dropped):,} left out for a missing value"
        scale = f"; mean {mean:.4g}, SD {sd:.4g}" if fit.model.standardize else ""
        lines[f"Outcome {outcome}"] = used + scale
        lines["Rule"] = repr(fit.model.rule)
        if fit.has_known_priors:
            priors = "; ".join(f"{name}: {in_brief(one)}" for name, one in prepared.priors.items())
            lines[f"Priors for {outcome}"] = f"{priors}. Default priors are for centred columns."
    return lines
