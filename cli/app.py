"""The `matechoice` command."""

import atexit
import gc
import io
import re
import sys
from collections.abc import Sequence

from typer import Typer

from ..data.errors import InputError
from .couples import couples
from .matching import pairs
from .report import report
from .screening import screening

OBJECTS_BETWEEN_COLLECTIONS = 200_000
KEYWORDS = (
    "encoding|decimal|female_code|one_sided|repeats|same_sex|scale|ideals|traits|group|classes"
    "|draws|tune|chains|target_accept|trials|weights|chooser|partner_ratings|person|pooling"
    "|trait|female_trait|male_trait|keep|simulations"
)

app = Typer(
    help="Learn how mates are chosen: fit models, check them, compare them and write a report.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (pairs, screening, couples, report):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits 2 with one message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # The libraries make a million lasting objects, which Python would search again and again.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        # Otherwise, on Windows, a pattern of columns such as ideal_* becomes a list of files.
        app(arguments, prog_name="matechoice", windows_expand_args=False)
    except InputError as error:
        print(f"matechoice: {as_options(str(error))}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"matechoice: {error}", file=sys.stderr)
        sys.exit(1)


def as_options(message: str) -> str:
    """Reword a message's Python keywords as options: `female_code=` becomes `--female-code`."""

    def option(match: re.Match[str]) -> str:
        return f"--{match[1].replace('_', '-')}{' ' if match[2] else ''}"

    return re.sub(rf"(?<![(\w])({KEYWORDS})=(?=([\w\"'(])?)", option, message)
