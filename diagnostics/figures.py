"""The style that every figure shares, and the figures that every family draws."""

import io
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np
from matplotlib import rc_context, rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler

from .checks import Statistic, predictive_checks

# The Okabe-Ito colours, which colour-blind readers can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, ORANGE = COLORS[:2]
GREY = "#8A8A8A"
LINE_STYLES = ("-", "--", ":", "-.")
WIDTH = 8.0
MOST_PANELS = 12
# The inches of a report's first screen that a figure has, and of a phone's for a single panel.
SCREEN_HEIGHT, PHONE_WIDTH = 5.6, 6.0
# Squeezed to less than this share of their height, panels would be all labels.
MOST_SQUEEZED = 0.5

STYLE = {
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.formatter.useoffset": False,
    "font.size": 10.5,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    # Labels hold Greek letters and users' own text, which LaTeX would take for commands.
    "text.usetex": False,
    "text.parse_math": True,
}
# matplotlib's settings belong to the whole process, so threads take turns to change them.
_drawing = RLock()


@contextmanager
def matplotlib_settings(settings: Any) -> Iterator[None]:
    """Change some of matplotlib's settings, and then restore the user's."""
    with _drawing, rc_context(settings):
        yield


def page_settings() -> dict[str, Any]:
    """matplotlib's defaults, for a report. The user's fonts supply only letters that ours lacks."""
    defaults: Any = rcParamsDefault
    with _drawing:
        mine: Any = rcParams
        fonts = [name for kind in mine["font.family"] for name in mine.get(f"font.{kind}", [kind])]
    installed = {font.name for font in fontManager.ttflist}
    families = dict.fromkeys(["DejaVu Sans", *(name for name in fonts if name in installed)])
    settings = {name: defaults[name] for name in defaults if name not in ("backend", "interactive")}
    return settings | {"font.family": list(families)}


class Picture(Figure):
    """A figure that shows itself in a notebook, with no pyplot window or global state."""

    def draw(self, renderer: Any) -> None:
        # Ticks and their labels are made only now.
        with matplotlib_settings(STYLE):
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return as_png(self)


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130, metadata={"Software": None})
    return buffer.getvalue()


def panels(
    count: int = 1, columns: int = 3, height: float | None = None, **sharing: bool
) -> tuple[Figure, list[Axes]]:
    """A figure of the standard width with `count` panels, each `height` inches high."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    height = height or (4.2 if count == 1 else 0.7 + 0.72 * WIDTH / max(columns, 2))
    figure = Picture(figsize=(WIDTH, rows * height), layout="constrained")
    options: dict = {"squeeze": False, **sharing}
    axes = list(np.ravel(figure.subplots(rows, columns, **options)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def fit_to_screen(figure: Figure) -> None:
    """Make a figure smaller, but not its text, to show whole on a report's first screen."""
    height = figure.get_figheight()
    if len(figure.axes) == 1:
        figure.set_figwidth(PHONE_WIDTH)
    scale = figure.get_figwidth() / WIDTH
    figure.set_figheight(min(height, max(SCREEN_HEIGHT * scale, MOST_SQUEEZED * height)))


def line_style(index: int) -> dict:
    """The colour and dashes of one of many lines, so that colour is never the only cue."""
    return {"color": COLORS[index % len(COLORS)], "linestyle": LINE_STYLES[index % 4]}


def shared_legend(figure: Figure, axes: Axes) -> None:
    """Put one panel's legend below the whole figure."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 4))


def wrapped(label: str, width: int = 28) -> str:
    """A long label on several lines."""
    return textwrap.fill(label, width, max_lines=3, placeholder="…")


def predictive_figure(statistics: Sequence[Statistic]) -> Figure:
    """Each statistic of the data against its simulated values. Of many, the worst are shown."""
    verdicts = {check.name: check for check in predictive_checks(statistics)}
    judged = [(s, verdicts[f"{s.name} (p)"]) for s in statistics if f"{s.name} (p)" in verdicts]
    if len(judged) > MOST_PANELS:
        judged = sorted(judged, key=lambda pair: pair[1].value)[:MOST_PANELS]
    figure, axes = panels(len(judged), height=2.1 if len(judged) > 3 else 2.6)
    for panel, (statistic, verdict) in zip(axes, judged, strict=True):
        _histogram(panel, statistic.replicated, color=BLUE, alpha=0.45, label="simulated data")
        panel.axvline(statistic.observed, color="black", label="your data")
        title = wrapped(statistic.name + ("" if verdict.ok else " (FAILS)"))
        panel.set_title(title, color="black" if verdict.ok else ORANGE, fontsize=10)
    shared_legend(figure, axes[0])
    return figure


def prior_posterior_figure(
    prior: Mapping[str, np.ndarray], posterior: Mapping[str, np.ndarray]
) -> Figure:
    """Draws from the prior behind draws from the posterior, a panel per label of `prior`."""
    labels = list(prior)[:MOST_PANELS]
    figure, axes = panels(len(labels), height=2.1 if len(labels) > 3 else 2.8)
    for panel, label in zip(axes, labels, strict=True):
        before, after = np.ravel(prior[label]), np.ravel(posterior.get(label, prior[label]))
        # A vague prior would squeeze the posterior into one bar.
        low, high = np.quantile(after, [0.005, 0.995])
        reach = np.quantile(before, [0.005, 0.995]).clip(2 * low - high, 2 * high - low)
        span = min(low, reach[0]), max(high, reach[1])
        _histogram(panel, before, span, color=GREY, alpha=0.5, label="prior")
        if label in posterior:
            _histogram(panel, after, span, color=BLUE, alpha=0.6, label="posterior")
        panel.set_xlabel(wrapped(label))
    shared_legend(figure, axes[0])
    return figure


def _histogram(
    panel: Axes, values: np.ndarray, span: tuple[float, float] | None = None, **style: object
) -> None:
    values = values[np.isfinite(values)]
    low, high = span or np.quantile(values, [0.001, 0.999])
    if high - low <= 1e-9 * abs(high):
        low, high = low - 0.5, high + 0.5
    counts, edges = np.histogram(values, bins=36, range=(low, high))
    options: dict = {"fill": True, **style}
    panel.stairs(counts / len(values), edges, **options)
    panel.set_yticks([])
    panel.locator_params(axis="x", nbins=4)
    panel.spines["left"].set_visible(False)
