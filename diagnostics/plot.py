"""Figures of any result."""

from matplotlib.figure import Figure
from matplotlib.text import Text

from ..data.arguments import checked
from ..data.errors import check_choice
from .checks import AnyResult
from .families import reporter
from .figures import STYLE, matplotlib_settings
from .parts import Plot


@checked
def plot(result: AnyResult, kind: str | None = None) -> Figure:
    """Draw one of the figures of a result's report. Keep it with its `savefig`.

    Args:
        result: A fit, an estimate or another result.
        kind: Which figure; by default the main one. An unknown kind gets a list of those there are.
    """
    plots = reporter(result).plots(result)
    kind = next(iter(plots), None) if kind is None else kind
    check_choice("kind", kind, plots)
    return draw(plots[str(kind)])


def draw(plot: Plot) -> Figure:
    """Draw a figure in the shared style."""
    with matplotlib_settings(STYLE):
        figure = plot.draw()
        # Users' labels are text: "$5 to $10" is no formula. Logarithmic axes do need theirs.
        for text in figure.findobj(Text):
            if "$" in text.get_text() and "\\mathdefault" not in text.get_text():
                text.set_parse_math(False)
    return figure
