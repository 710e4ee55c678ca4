"""Which pairing rule made these couples, and could a study of this size tell?"""

import os
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ....data.arguments import checked
from ....data.couples import Couples
from ....data.errors import InputError, check_limit
from ....models.couples import PairingRule, Rules, named_rules
from ....models.couples.market import Market
from ....simulators.couples.study.summaries import as_rows
from ...progress import progress_bar
from ...settings import Run
from ..restoration import Restoration, restore_couples
from .classifier import Networks, calibration_error, confusion, monte_carlo_error, train
from .draws import central, uncertain_rules
from .neighbours import fit_p
from .options import FEWEST_COUPLES, checked_market, checked_sizes, sample_like
from .posteriors import approximate_fit, sensitivity
from .results import LEAST_FIT_P, RuleComparison, confusion_table
from .simulations import Design, Simulations, check_simulations, resumed, simulate_studies

MOST_COUPLES = 15_000
MOST_RULES = 20


@checked
def compare_rules(
    couples: Couples,
    rules: Rules = None,
    *,
    market: Market | None = None,
    simulations: int | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> RuleComparison:
    """Find how probable each pairing rule is, and whether any fits, by simulating the study.

    Args:
        couples: The sample. Its singles count only toward the paper's accuracy.
        rules: A list of rules, or a dict to choose their names. A parameter may be a `Prior`.
            By default they are the paper's five, with priors around its values.
        market: The world in which the rules act; by default `Market.uncertain()`.
        simulations: Simulated studies per rule, rounded up to a hundred. By default 5,000, or
            2,000 if the market has no priors.
        checkpoint: A folder that keeps finished simulations, so that the same call resumes and a
            longer one extends them. With no seed given, it keeps the seed too.
        seed: One seed gives one answer, on any number of workers.
        cores: The most cores to use; all by default.
        progress: False silences all output.
    """
    run = Run.of(seed, cores, progress)
    options = checked_comparison(couples, rules, market, simulations)
    return compare_checked(couples, *options, checkpoint, run, is_seeded=seed is not None)


def compare_checked(
    couples: Couples,
    rules: Mapping[str, PairingRule],
    market: Market,
    simulations: int,
    checkpoint: str | os.PathLike[str] | None,
    run: Run,
    *,
    is_seeded: bool,
    restored: Restoration | None = None,
) -> RuleComparison:
    """As `compare_rules`. If the rules have already `restored` the couples, they are not rerun."""
    candidates = list(rules.values())
    design = Design.of(couples, candidates, [couples.n_couples])
    run, kept = resumed(checkpoint, design, candidates, market, run, is_seeded)
    # First, because it is quick, and shows any mistake in a rule of the user's.
    scores = (
        (restored or _restored(couples, rules, run)).summary().filter(["accuracy", "best_likely"])
    )
    table = simulate_studies(design, candidates, market, simulations, run, kept)
    return judge(couples, list(rules), market, design, table, scores, train(table))


def checked_comparison(
    couples: Couples, rules: Rules, market: Market | None, simulations: int | None
) -> tuple[dict[str, PairingRule], Market, int]:
    """The options of `compare_rules`, checked and with their defaults filled in."""
    count = sample_like(couples).n_couples
    check_limit("couples in a simulated study", count, MOST_COUPLES)
    rules, market = _candidates(rules), checked_market(market, Market.uncertain(), count)
    if simulations is None:
        simulations = 5_000 if market.priors else 2_000
    check_simulations(simulations, len(rules))
    return rules, market, simulations


@checked
def plan_study(
    like: Couples | None = None,
    rules: Rules = None,
    *,
    couples: int | Sequence[int] = (50, 100, 200, 400),
    market: Market | None = None,
    simulations: int = 1000,
    checkpoint: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    cores: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """How often would `compare_rules` name the true rule, in a study of so many couples?

    Args:
        like: A pilot sample for the people to resemble, as in `simulate_couples`.
        rules: As in `compare_rules`, like the options after `couples`.
        couples: The sample sizes to try.
        market: By default `Market.uncertain()`.
        simulations: Simulated studies per rule and sample size.
        checkpoint: A folder that keeps finished simulations.
        seed: One seed gives one answer, on any number of workers.
        cores: The most cores to use; all by default.
        progress: False silences all output.

    Returns:
        By number of couples, the share of held-out studies in which each true rule (column) came
        out as the most probable. The last column, `all rules`, is their mean.
    """
    like, rules, run = sample_like(like), _candidates(rules), Run.of(seed, cores, progress)
    if len(rules) < 2:
        raise InputError("Planning tells rules apart, so give at least two.")
    sizes = checked_sizes(couples, FEWEST_COUPLES, MOST_COUPLES)
    market, candidates = checked_market(market, Market.uncertain(), sizes[-1]), list(rules.values())
    check_simulations(simulations, len(rules) * len(sizes))
    design = Design.of(like, candidates, sizes)
    run, kept = resumed(checkpoint, design, candidates, market, run, seed is not None)
    table = simulate_studies(design, candidates, market, simulations, run, kept)
    hits = [
        confusion(train(table, size, parameters=False).held_out).diagonal()
        for size in range(len(sizes))
    ]
    plan = pd.DataFrame(hits, pd.Index(sizes, name="couples"), pd.Index(rules, name="true rule"))
    plan.insert(len(rules), "all rules", plan.mean(axis="columns"), allow_duplicates=True)
    return plan


def judge(
    couples: Couples,
    names: Sequence[str],
    market: Market,
    design: Design,
    table: Simulations,
    scores: pd.DataFrame,
    networks: Networks,
) -> RuleComparison:
    """Set the real study among the simulated ones, on which the `networks` were trained."""
    run, named = table.run, design.summarizer.names
    with progress_bar("Estimating parameters", show=run.progress), threadpool_limits(1):
        observed = design.summarizer(as_rows(couples), run.rng(2))
        members = networks.probabilities(observed[None])[:, 0]
        fits = {
            name: approximate_fit(couples, table, rule, networks, observed, named)
            for rule, name in enumerate(names)
        }
        unusual = familiarity(table, observed[None]).item()
    fitting = np.array([fit.details["fit_p"] for fit in fits.values()])
    if fitting.max() < LEAST_FIT_P:
        members = np.full_like(members, np.nan)
    columns = {
        "probability": members.mean(0),
        "mc_error": monte_carlo_error(members),
        "fit_p": fitting,
    }
    summary = pd.DataFrame(columns, pd.Index(names, name="rule")).join(scores)
    return RuleComparison(
        couples,
        market,
        summary,
        confusion_table(confusion(networks.held_out), names),
        calibration_error(networks.held_out),
        unusual,
        sensitivity(market, members.mean(axis=0), fits),
        fits,
        len(table.pools),
        couples.rows,
        run.seed,
    )


def familiarity(table: Simulations, observed: np.ndarray) -> np.ndarray:
    """As `fit_p`, but over every summary and the studies of every rule."""
    rules, studies, width = table.summaries[0].shape
    pools = np.arange(rules)[:, None] * studies + table.pools
    return fit_p(table.summaries[0].reshape(-1, width), pools.ravel(), observed)


def _candidates(rules: Rules) -> dict[str, PairingRule]:
    named = uncertain_rules() if rules is None else named_rules(rules)
    check_limit("rules to compare by simulation", len(named), MOST_RULES)
    return named


def _restored(couples: Couples, rules: Mapping[str, PairingRule], run: Run) -> Restoration:
    """The paper's scores, with each prior at its median."""
    fixed = {name: central(rule) for name, rule in rules.items()}
    return restore_couples(couples, fixed, seed=run.seed, cores=run.cores, progress=run.progress)
