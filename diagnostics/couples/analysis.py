"""A whole analysis of couples: the rules' accuracies, relationship quality, and probabilities."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...data.arguments import checked
from ...data.couples import Couples
from ...data.errors import InputError
from ...data.header import as_names
from ...inference.checkpoints import make_folder
from ...inference.couples.restoration import check_runs, restore_couples
from ...inference.couples.study.comparison import checked_comparison, compare_checked
from ...inference.couples.study.draws import central, uncertain_rules
from ...inference.couples.study.options import FEWEST_COUPLES
from ...inference.quality.columns import CONTROLS
from ...inference.quality.comparison import checked_plan, compare_restored
from ...inference.results import Result
from ...inference.settings import Run, Sampling
from ...models.couples import PairingRule, Rules, named_rules
from ...models.couples.market import Market


@checked
def analysis(
    model: Any,
    couples: Couples,
    sampling: Sampling,
    *,
    rules: Rules = None,
    runs: int = 100,
    outcomes: str | Sequence[str] = (),
    controls: str | Sequence[str] = (),
    probabilities: bool = True,
    market: Market | None = None,
    simulations: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> dict[str, Result]:
    """See `matechoice.analyze`. Each rule is run on the real couples once, for all three."""
    run, rules = Run(sampling.seed, sampling.cores, sampling.progress), named_rules(rules)
    is_asked = any(option is not None for option in (market, simulations, checkpoint))
    if model is not None:
        raise InputError("Give pairing rules as rules=, and a market as market=, not as the model.")
    if sampling != Sampling(run.seed, run.cores, run.progress):
        raise InputError("draws, tune, chains and target_accept need a RelationshipQuality model.")
    check_runs(runs)
    if controls and not outcomes:
        raise InputError("A control needs an outcome: give outcomes=, or --outcome.")
    if is_asked and not probabilities:
        raise InputError(
            "A market, simulations and a checkpoint do not go with probabilities=False, or "
            "--no-probabilities."
        )
    # One rule, or too few couples to simulate from, still gets its accuracy.
    can_compare = len(rules) > 1 and couples.n_couples >= FEWEST_COUPLES
    options = plan = None
    if probabilities and (can_compare or is_asked):
        options = checked_comparison(couples, _with_priors(rules), market, simulations)
        if checkpoint is not None:
            make_folder(checkpoint)
    if outcomes:
        plan = checked_plan(couples, outcomes, rules, [*CONTROLS, *as_names(controls)])
    accuracy = restore_couples(
        couples, rules, runs, seed=run.seed, cores=run.cores, progress=run.progress
    )
    results: dict[str, Result] = {"accuracy": accuracy}
    if plan is not None:
        restored = accuracy.restored.loc[couples.couple_ids.tolist()]
        columns = {name: np.tile(restored[name], 2).astype(float) for name in rules}
        results["quality"] = compare_restored(couples, plan, rules, columns, runs, run)
    if options is not None:
        results["probabilities"] = compare_checked(
            couples, *options, checkpoint, run, is_seeded=True, restored=accuracy
        )
    return results


def _with_priors(rules: dict[str, PairingRule]) -> dict[str, PairingRule]:
    """The rules, with the usual priors in place of each one's published values."""
    usual = uncertain_rules().values()
    return {
        name: next((one for one in usual if central(one) == rule), rule)
        for name, rule in rules.items()
    }
