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
    from ..diagnostics.analysis import analyze
    from ..inference.columns import check_kept
    from .output import Output

    output = Output.checked([table], report, save, json, progress, keep)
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
    results = analyze(
        data,
        rules=list(dict.fromkeys(rules)) if rules else None,
        runs=runs,
        outcomes=outcomes or (),
        controls=controls or (),
        probabilities=probabilities,
        simulations=simulations,
        checkpoint=checkpoint,
        seed=seed,
        cores=cores,
        progress=progress,
    )
    output.write(results, cores)
