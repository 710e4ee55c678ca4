"""`matechoice couples`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..data.errors import InputError
from . import options
from .options import FITTING, READING


def _reading(help: str) -> Any:
    return Option(help=help, rich_help_panel=READING)


def _fitting(help: str, *names: str) -> Any:
    return Option(*names, help=help, rich_help_panel=FITTING)


def couples(
    table: options.Table,
    scale: Annotated[tuple[float, float], _reading("The lowest and highest possible rating.")],
    couple: Annotated[
        str | None, _reading("The column of couples' ids; empty for singles.")
    ] = None,
    sex: Annotated[str | None, _reading("The column of sexes, with a row per person.")] = None,
    female: Annotated[str | None, _reading("With a row per couple, her columns: '*_f'.")] = None,
    male: Annotated[str | None, _reading("With a row per couple, his columns: '*_m'.")] = None,
    ideals: Annotated[str, _reading("The columns of ideals; * is the trait.")] = "ideal_*",
    traits: Annotated[str, _reading("The columns of self-ratings.")] = "self_*",
    partner_ratings: Annotated[str | None, _reading("The columns that rate the partner.")] = None,
    person: Annotated[str | None, _reading("The column of people's ids.")] = None,
    same_sex: Annotated[str, _reading("drop, to leave same-sex couples out.")] = "error",
    one_sided: Annotated[str | None, _reading("single, if a half-empty row is a single.")] = None,
    female_code: options.FemaleCode = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    rules: Annotated[
        list[str] | None,
        _fitting(
            "random, kalick_hamilton, aspiration_threshold, gale_shapley, resource_allocation or "
            "bandit_search. Repeat it for each; the first five by default.",
            "--rule",
        ),
    ] = None,
    runs: Annotated[int, _fitting("How often a stochastic rule is run.")] = 100,
    outcomes: Annotated[
        list[str] | None,
        _fitting("A column of relationship quality, to test against restored.", "--outcome"),
    ] = None,
    controls: Annotated[
        list[str] | None, _fitting("A column to control for, beside the paper's.", "--control")
    ] = None,
    probabilities: Annotated[
        bool, _fitting("Also find each rule's probability by simulation (20 couples up; minutes).")
    ] = True,
    simulations: Annotated[int | None, _fitting("Simulated studies for each rule.")] = None,
    checkpoint: Annotated[Path | None, _fitting("A folder from which simulations resume.")] = None,
    seed: options.Seed = None,
    cores: options.Cores = None,
    report: options.Report = None,
    save: options.Save = None,
    keep: options.Keep = None,
    json: options.Json = False,
    progress: options.Progress = True,
) -> None:
    """Find which pairing rule restores real couples, and whether restored couples are happier."""
    from ..data.couples import Couples
    from ..inference.checkpoints import make_folder
    from ..inference.columns import check_kept
    from ..inference.couples import compare_rules, restore_couples
    from ..inference.couples.restoration import check_runs
    from ..inference.couples.study.comparison import checked_comparison
    from ..inference.couples.study.draws import uncertain_rules
    from ..inference.couples.study.options import FEWEST_COUPLES
    from ..inference.quality import compare_quality
    from ..inference.quality.columns import CONTROLS
    from ..inference.settings import Run
    from ..models.couples import named_rules
    from .output import Output

    output = Output.checked([table], report, save, json, progress, keep)
    run: dict[str, Any] = {"seed": Run.of(seed, cores).seed, "cores": cores, "progress": progress}
    chosen = named_rules(list(dict.fromkeys(rules))) if rules else None
    check_runs(runs)
    if controls and not outcomes:
        raise InputError("--control needs an --outcome.")
    if not probabilities and (simulations is not None or checkpoint is not None):
        raise InputError("--simulations and --checkpoint do not go with --no-probabilities.")
    reading: dict[str, Any] = {"scale": scale, "ideals": ideals, "traits": traits}
    reading |= {"partner_ratings": partner_ratings, "person": person}
    reading |= {"encoding": encoding, "decimal": decimal}
    if couple and sex and not (female or male or one_sided):
        data = Couples.from_long(
            table, couple=couple, sex=sex, same_sex=same_sex, female_code=female_code, **reading
        )
    elif female and male and not (sex or female_code or same_sex != "error"):
        data = Couples.from_wide(
            table, female=female, male=male, couple=couple, one_sided=one_sided, **reading
        )
    else:
        raise InputError(
            "For a table with a row per person, give --couple and --sex. For one with a row per "
            "couple, give --female and --male (and --one-sided, if it holds singles), with no "
            "--sex, --female-code or --same-sex."
        )
    check_kept(data, output.keep)
    usual = uncertain_rules()
    rivals = {name: usual.get(name, name) for name in chosen or usual}
    # One rule, or too few couples to simulate from, still gets its accuracy.
    can_compare = len(rivals) > 1 and data.n_couples >= FEWEST_COUPLES
    compares = probabilities and (can_compare or simulations is not None or checkpoint is not None)
    if compares:
        checked_comparison(data, rivals, None, simulations)
        if checkpoint is not None:
            make_folder(checkpoint)
    results: dict[str, Any] = {}
    if outcomes:  # First, because it checks the outcomes and the controls.
        every = [*CONTROLS, *(controls or [])]
        results["quality"] = compare_quality(
            data, outcomes, chosen, controls=every, runs=runs, **run
        )
    results = {"accuracy": restore_couples(data, chosen, runs, **run)} | results
    if compares:
        results["probabilities"] = compare_rules(
            data, rivals, simulations=simulations, checkpoint=checkpoint, **run
        )
    output.write(results, cores)
