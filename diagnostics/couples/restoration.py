"""What the accuracies of pairing rules mean."""

from functools import partial
from typing import Any

import numpy as np

from ...data.errors import listed
from ...inference.couples.restoration import LEAST_ACCURACY, Restoration
from ...inference.couples.subsamples import LARGEST_DEFAULT, can_rerun, default_sizes
from ...inference.findings import LEVEL
from ...models.couples import ResourceAllocation
from ..checks import Check
from ..parts import Facts, Plot, Section
from . import figures
from .words import amount_of, sample_record, spoken

MOST_SPARSE = 0.05
LEAST_SCALE_USED = 0.65
MANY_TIES = 0.05


def checks(result: Restoration, seed: int) -> list[Check]:
    lower = float(result.accuracies["lower"].to_numpy().max())
    sparse = float((np.isnan(result.data.ratings).mean(axis=1) > 0.5).mean())
    ratings = result.data.ratings
    low, high = float(np.nanmin(ratings)), float(np.nanmax(ratings))
    used = (high - low) / result.data.questionnaire.range
    return [
        Check(
            "best rule against chance (p)",
            result.chance_p,
            result.chance_p < 0.05,
            "No rule restores more couples than luck would. Check that the couples' ids are "
            "right, and that each ideal and its trait run in the same direction.",
        ),
        Check(
            "lower limit of the best accuracy",
            lower,
            lower >= LEAST_ACCURACY,
            f"No rule clearly restores {LEAST_ACCURACY:.0%} of couples, so the ranking means "
            "little: where choice is largely random, the wrong rule often scores best. "
            "compare_rules can tell such rules apart.",
        ),
        Check(
            "share of people who lack most ratings",
            sparse,
            sparse <= MOST_SPARSE,
            "Mate values that rest on a few traits are extreme by chance, and distort everyone's "
            "pairing. Remove those people with their partners, or the traits that few rated.",
        ),
        Check(
            "share of the scale in use",
            used,
            used >= LEAST_SCALE_USED,
            f"The ratings run only from {low:.3g} to {high:.3g}. If the questionnaire's scale is "
            "narrower than the one given, correct it: mate values are relative to it.",
        ),
    ]


def facts(name: str, result: Restoration) -> Facts:
    """Accuracy describes the couples. It claims no rule, since the wrong one can score best."""
    best, table = result.best, result.accuracies
    accuracy, lower, upper = table.loc[best, ["accuracy", "lower", "upper"]]
    share = f"{accuracy:.0%} of {result.data.n_couples:,} couples"
    gaps: Any = result.differences
    unclear = gaps.index[(gaps["p_value"] >= LEVEL) | (gaps["lower"] <= 0)]
    close = [spoken(rival) for rule, rival in unclear.to_list() if rule == best]
    description = f"{spoken(best, opens=True)} restores {share}"
    if not result.informative:
        description = (
            f"No rule restores many couples (at best, {share}), so their ranking means little"
        )
    elif close:
        description += f", but is not clearly better than {listed(close)}"
    elif len(table) > 1:
        description += ", more than any other rule"
    paragraphs = [
        "The couples were broken up, and each rule paired everyone anew from their ideals and "
        f"traits. {spoken(best, opens=True)} put {accuracy:.1%} back together (95% interval "
        f"{lower:.1%} to {upper:.1%}){_runner_up(result)}. Guessing that everyone is with their "
        f"best match is right for {result.best_match:.1%}, and chance gives {result.chance:.2%}."
    ]
    generous = str(table["best_likely"].idxmax())
    if generous != best:
        paragraphs.append(
            f"By the paper's best-likely accuracy, which allows a stochastic rule its luck, "
            f"{spoken(generous)} would come first, with {table.at[generous, 'best_likely']:.1%}."
        )
    if result.tied > MANY_TIES:
        paragraphs.append(
            f"For {result.tied:.0%} of people, the best match is a tie. Ties were broken at "
            "random, so another seed restores somewhat different couples."
        )
    paragraphs.append(
        "Accuracy ranks the rules that were tried. It does not show that the best one is how "
        "people choose: ideals that shift toward a partner after pairing raise it too."
    )
    return Facts(
        name,
        amount=amount_of(result.data),
        figure="accuracy",
        remarks=tuple(paragraphs),
        description=f"{description}.",
    )


def sections(result: Restoration) -> list[Section]:
    parts = [
        Section(
            "Couples restored",
            "Accuracy is the share of real couples that a rule restored, on average over its "
            "runs, with its 95% interval. For a stochastic rule, the "
            "best-likely accuracy is the highest that its runs leave plausible. Someone who was "
            "left unpaired counts as wrong.",
            result.summary().round(4).rename(index=spoken),
        )
    ]
    if len(result.differences):
        text = (
            "The difference in accuracy on the same couples, its 95% interval, and the p-value "
            "of a paired permutation test (0.0001 stands for that or less). The p-values are not "
            "corrected for their number."
        )
        table = result.differences.assign(p_value=lambda rows: rows["p_value"].clip(lower=1e-4))
        parts.append(Section("Rule against rule", text, table.round(4).rename(index=spoken)))
    return parts


def plots(result: Restoration) -> dict[str, Plot]:
    found = {
        "accuracy": Plot(
            "Couples restored by each rule",
            "Bars are mean accuracies, and lines their 95% intervals.",
            partial(figures.accuracy, result),
        )
    }
    rules = {name: rule for name, rule in result.rules.items() if can_rerun(rule)}
    if rules and default_sizes(result.data):
        found["sample_size"] = Plot(
            "Accuracy by sample size",
            "Means over random subsamples, and last the whole sample. More couples offer more "
            "wrong partners, so compare accuracies between studies only at one size.",
            partial(figures.sample_size, result),
        )
    allocating = [name for name, rule in rules.items() if isinstance(rule, ResourceAllocation)]
    if allocating:
        part = f", among {LARGEST_DEFAULT} random couples" * (
            result.data.n_couples > LARGEST_DEFAULT
        )
        found["convergence"] = Plot(
            "Resource allocation, step by step",
            f"The pairs if one run stopped after each number of steps{part}. Lines that end "
            "flat show that more steps would change nothing.",
            partial(figures.converging, result, allocating[0]),
        )
    return found


def record(result: Restoration) -> dict[str, str]:
    rules = {
        f"Rule {name}": f"{rule!r}, {result.runs[name]:,} run{'s' * (result.runs[name] > 1)}"
        for name, rule in result.rules.items()
    }
    ties = {"People whose best match is a tie": f"{result.tied:.1%}"}
    return sample_record(result.data) | ties | rules


def _runner_up(result: Restoration) -> str:
    if len(result.rules) == 1:
        return ""
    second = str(result.accuracies.index[1])
    p_value: Any = result.tests.at[result.best, second]
    test = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    accuracy = result.accuracies.at[second, "accuracy"]
    return f", against {accuracy:.1%} for {spoken(second)} ({test})"
