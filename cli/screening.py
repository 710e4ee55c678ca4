"""`matechoice screening`."""

from typing import Annotated

from typer import Option

from . import options

MODEL = "The model"


def screening(
    table: options.Table,
    stage: Annotated[
        list[str],
        Option(
            help='A formula, once per stage in order: "browse ~ spline(age_gap)".',
            rich_help_panel=MODEL,
        ),
    ],
    chooser: Annotated[
        str,
        Option(
            help="The column of choosers' ids, or none if each row has its own.",
            rich_help_panel=options.READING,
        ),
    ],
    trials: Annotated[
        str | None,
        Option(
            help="The column that counts a row's options, if outcomes are counts.",
            rich_help_panel=options.READING,
        ),
    ] = None,
    weights: Annotated[
        str | None,
        Option(
            help="The column of how many rows each stands for.", rich_help_panel=options.READING
        ),
    ] = None,
    classes: Annotated[
        int | None,
        Option(
            help="The number of latent classes; by default, the best by BIC.", rich_help_panel=MODEL
        ),
    ] = None,
    class_predictors: Annotated[
        str | None,
        Option(
            help='Terms on which class shares depend: "age + C(degree)".', rich_help_panel=MODEL
        ),
    ] = None,
    chooser_intercepts: Annotated[
        bool | None,
        Option(
            help="Give each chooser their own pickiness; by default, if BIC improves.",
            rich_help_panel=MODEL,
        ),
    ] = None,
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
    """Find the kinds of chooser in a log of choices, and the deal breakers of each.

    Rival models are ranked by BIC, and the posterior of the best is drawn.
    """
    from ..data.screening import ChoiceLog
    from ..diagnostics.analysis import analyze
    from ..inference.columns import check_kept
    from ..models.screening import Screening
    from .output import Output

    output = Output.checked([table], report, save, json, progress, keep)
    fewest = 2 if class_predictors else 1
    model = Screening(*stage, classes=classes or fewest, class_predictors=class_predictors)
    log = ChoiceLog.from_table(
        table,
        chooser=None if chooser.casefold() == "none" else chooser,
        trials=trials,
        weights=weights,
        encoding=encoding,
        decimal=decimal,
    )
    check_kept(log, output.keep)
    results = analyze(
        log,
        model,
        classes=classes,
        chooser_intercepts=chooser_intercepts,
        draws=draws,
        tune=tune,
        chains=chains,
        target_accept=target_accept,
        seed=seed,
        cores=cores,
        progress=progress,
    )
    output.write(results, cores)
