"""The options that the commands share. Their names are those of Python's keywords."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

READING, FITTING, OUTPUT = "Reading the table", "Fitting", "Output"

Table = Annotated[
    Path, Argument(help="A CSV or other delimited text, Excel, Parquet, SPSS or Stata file.")
]
Encoding = Annotated[
    str | None, Option(help="A text file's encoding, if not UTF-8.", rich_help_panel=READING)
]
Decimal = Annotated[
    str | None,
    Option(help="The decimal mark, . or , where 1,234 leaves it open.", rich_help_panel=READING),
]
FemaleCode = Annotated[
    str | None, Option(help="The code for female, if sex is coded.", rich_help_panel=READING)
]
Seed = Annotated[int | None, Option(help="One seed gives one answer.", rich_help_panel=FITTING)]
Cores = Annotated[
    int | None, Option(help="The most cores to use; all by default.", rich_help_panel=FITTING)
]
Draws = Annotated[int | None, Option(help="Draws kept per chain.", rich_help_panel=FITTING)]
Tune = Annotated[int | None, Option(help="Warm-up draws per chain.", rich_help_panel=FITTING)]
Chains = Annotated[int | None, Option(help="The number of chains.", rich_help_panel=FITTING)]
TargetAccept = Annotated[
    float | None, Option(help="Raise it if there are divergences.", rich_help_panel=FITTING)
]
Report = Annotated[
    Path | None,
    Option(help="The HTML file; by default NAME-report.html, here.", rich_help_panel=OUTPUT),
]
Save = Annotated[
    Path | None, Option(help="A folder in which to save each result.", rich_help_panel=OUTPUT)
]
Keep = Annotated[
    list[str] | None,
    Option(
        help="A column to save beside those that are used. Repeat it for each.",
        metavar="COLUMN",
        rich_help_panel=OUTPUT,
    ),
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.", rich_help_panel=OUTPUT)]
Progress = Annotated[bool, Option(help="Show progress on standard error.", rich_help_panel=OUTPUT)]
