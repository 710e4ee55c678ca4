"""`matechoice pairs`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..data.errors import InputError, check_choice, listed
from . import options

LONG, WIDE, REGISTER = (
    "A row for each individual",
    "A row for each pair or trial",
    "With a list of pairs",
)
MODEL = "The model"


def _column(text: str, panel: str) -> Any:
    return Option(help=text, rich_help_panel=panel, show_default=False)


def pairs(
    table: options.Table,
    trait: Annotated[
        list[str] | None, _column("The measurements. Repeat for several traits.", LONG)
    ] = None,
    sex: Annotated[str | None, _column("The column of sexes.", LONG)] = None,
    pair: Annotated[
        str | None, _column("The id that partners share; empty for a single.", LONG)
    ] = None,
    female_trait: Annotated[list[str] | None, _column("The female's measurement.", WIDE)] = None,
    male_trait: Annotated[list[str] | None, _column("The male's measurement.", WIDE)] = None,
    one_sided: Annotated[
        str | None, _column("A row with one sex is: single, missing.", WIDE)
    ] = None,
    mated: Annotated[str | None, _column("For trials, the column of outcomes.", WIDE)] = None,
    pairs: Annotated[
        Path | None, _column("A table of pairs, in place of --pair.", REGISTER)
    ] = None,
    id: Annotated[
        str | None, _column("The individuals' ids, in the first table.", REGISTER)
    ] = None,
    female_id: Annotated[str | None, _column("The female's id, in the list.", REGISTER)] = None,
    male_id: Annotated[str | None, _column("The male's id, in the list.", REGISTER)] = None,
    repeats: Annotated[
        str | None, _column("Of one individual's pairs: keep, first.", REGISTER)
    ] = None,
    group: Annotated[str | None, _column("The column of known populations.", MODEL)] = None,
    rule: Annotated[
        str, _column("matching (the default), disassortative, directional or fixed_optimum.", MODEL)
    ] = "matching",
    chooser: Annotated[
        str | None, _column("The sex that chooses, under the last two rules.", MODEL)
    ] = None,
    pooling: Annotated[
        str, _column("Preference among groups: shared, partial, separate.", MODEL)
    ] = "shared",
    classes: Annotated[
        int | None, _column("Hidden subpopulations; by default, found by BIC.", MODEL)
    ] = None,
    delta: Annotated[float | None, _column("Fix the preferred female less male.", MODEL)] = None,
    rivals: Annotated[bool, _column("Fit the usual rivals, or only random mating.", MODEL)] = True,
    female_code: options.FemaleCode = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    draws: options.Draws = None,
    tune: options.Tune = None,
    chains: options.Chains = None,
    target_accept: options.TargetAccept = None,
    seed: options.Seed = None,
    cores: options.Cores = None,
    report: options.Report = None,
    save: options.Save = None,
    keep: options.Keep = None,
    json: options.Json = False,
    progress: options.Progress = True,
) -> None:
    """Estimate mate preference from pairs or trials, and compare it with its rivals."""
    from ..data.matching import MatedPairs, MatingTrials
    from ..diagnostics.analysis import analyze
    from ..inference.columns import check_kept
    from .output import Output

    output = Output.checked([table, pairs], report, save, json, progress, keep)
    model = _model(rule, chooser, delta, pooling)
    given = {"trait": trait, "sex": sex, "pair": pair, "female_code": female_code}
    given |= {"female_trait": female_trait, "male_trait": male_trait, "one_sided": one_sided}
    given |= {
        "mated": mated,
        "id": id,
        "female_id": female_id,
        "male_id": male_id,
        "repeats": repeats,
    }
    given |= {"group": group, "encoding": encoding, "decimal": decimal}
    if mated is not None:
        data = _read(MatingTrials.from_table, [table], given, "--mated")
    elif pairs is not None:
        data = _read(MatedPairs.from_register, [table, pairs], given, "--pairs")
    elif female_trait and sex is None:
        data = _read(MatedPairs.from_wide, [table], given, "A table with a row for each pair")
    else:
        data = _read(MatedPairs.from_long, [table], given, "A table with a row for each individual")
    check_kept(data, output.keep)
    results = analyze(
        data,
        model,
        classes=classes,
        rivals=rivals,
        draws=draws,
        tune=tune,
        chains=chains,
        target_accept=target_accept,
        seed=seed,
        cores=cores,
        progress=progress,
    )
    output.write(results, cores)


def _model(rule: str, chooser: str | None, delta: float | None, pooling: str) -> Any:
    from ..models.matching import Directional, FixedOptimum, Matching

    one_sided = {"directional": Directional, "fixed_optimum": FixedOptimum}
    check_choice("--rule", rule, ["matching", "disassortative", *one_sided])
    if (delta if rule in one_sided else chooser) is not None:
        flag = "--delta" if rule in one_sided else "--chooser"
        raise InputError(f"--rule {rule} does not go with {flag}.")
    if rule in one_sided:
        return one_sided[rule](chooser or "female", pooling=pooling)
    return Matching(delta=delta, disassortative=rule == "disassortative", pooling=pooling)


def _read(reader: Any, tables: list[Path], given: dict[str, Any], subject: str) -> Any:
    """Call a reader with the options that were given, unless some are missing or out of place."""
    from inspect import signature

    given = {name: value for name, value in given.items() if value is not None}
    known = {k: p for k, p in signature(reader).parameters.items() if p.kind is p.KEYWORD_ONLY}
    missing = [name for name, p in known.items() if p.default is p.empty and name not in given]
    for names, verb in ((missing, "needs"), (sorted(set(given) - set(known)), "does not go with")):
        if names:
            flags = listed(f"--{name.replace('_', '-')}" for name in names)
            raise InputError(f"{subject} {verb} {flags}. See matechoice pairs --help.")
    return reader(*tables, **given)
