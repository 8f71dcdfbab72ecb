"""The style, layout helpers and PNG encoding that all figures share."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from typing import Any

import matplotlib.style
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from bench.text_format import format_si_quantity

# Okabe and Ito's color-blind-safe palette. A line style or a label always accompanies a color.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, VERMILION = COLORS[:2]
LINE_STYLES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2)))
TEXT_COLOR, GRAY, LIGHT_GRAY = "#1b2430", "#6b7580", "#c9cfd6"

_FIGURE_WIDTH_INCHES = 10.0
_MAX_LABEL_LENGTH = 36
_RC_PARAMS = {
    "figure.dpi": 130,
    "font.size": 9,
    "text.parse_math": False,  # names may contain dollar signs
    "text.color": TEXT_COLOR,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GRAY,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff2",
    "lines.linewidth": 1.4,
    "legend.frameon": False,
}


def render_as_png[**Parameters](plot: Callable[Parameters, Figure]) -> Callable[Parameters, bytes]:
    """Decorate a plotting function so that it returns a PNG.

    Args:
        plot: A function that returns a matplotlib figure.

    Returns:
        A function that calls `plot` under this module's style, whatever the user's matplotlib
        settings are, and encodes the figure.
    """

    @wraps(plot)
    def render_png(*args: Parameters.args, **kwargs: Parameters.kwargs) -> bytes:
        with matplotlib.style.context(["default", _RC_PARAMS]), warnings.catch_warnings():
            # Captions and tables show the name with all its characters.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            canvas = FigureCanvasAgg(plot(*args, **kwargs))
            canvas.draw()
        image = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
        image = image.convert("RGB")
        # A palette reduces the file to a third of its size, but causes banding in a heat map.
        if not any(axes.images for axes in canvas.figure.axes):
            image = image.quantize(256, Image.Quantize.MAXCOVERAGE)
        buffer = io.BytesIO()
        image.save(buffer, "PNG")
        return buffer.getvalue()

    return render_png


def create_subplots(
    count: int, max_columns: int, row_height: float, extra_height: float = 0.5, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of subplots.

    Args:
        count: The number of subplots.
        max_columns: The maximum number of subplots per row.
        row_height: The height of each row, in inches.
        extra_height: The height added for legends and labels, in inches.
        **options: Passed to `Figure.subplots`.

    Returns:
        The figure and its subplots, in row-major order.
    """
    row_count = -(-count // max_columns)
    column_count = -(-count // row_count)
    size = (_FIGURE_WIDTH_INCHES, row_count * row_height + extra_height)
    figure = Figure(size, layout="constrained")
    subplots = list(figure.subplots(row_count, column_count, squeeze=False, **options).flat)
    for index in range(count, len(subplots)):
        subplots[index].remove()
        subplots[index - column_count].tick_params(labelbottom=True)
    return figure, subplots[:count]


def truncate_label(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Shorten `text` in the middle, because the names of variants differ at the end."""
    text = " ".join(text.split())
    if len(text) <= max_length:
        return text
    return f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"


def add_legend(figure: Figure, handles: Mapping[str, Any], column_count: int = 6) -> None:
    """Add a legend below the figure. `handles` maps each label to its artist."""
    legend = figure.legend(
        list(handles.values()), ["-"] * len(handles), loc="outside lower center", ncols=column_count
    )
    # Labels are set afterwards, because matplotlib may drop those that start with an underscore.
    for text, label in zip(legend.get_texts(), handles, strict=True):
        text.set_text(truncate_label(label))


def set_row_labels(axes: Axes, labels: Sequence[str]) -> None:
    """Label the y positions 0, 1, ... with `labels`, the first at the top."""
    axes.set_yticks(range(len(labels)), [truncate_label(label) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def has_wide_range(values: Iterable[float]) -> bool:
    """Return whether the positive values span more than a factor of 20."""
    positive_values = [value for value in values if value > 0]
    return bool(positive_values) and max(positive_values) > 20 * min(positive_values)


def set_si_ticks(axis: Axis) -> None:
    """Format ticks with SI suffixes, so that a logarithmic axis needs no mathtext."""
    axis.set_major_formatter(lambda value, _: format_si_quantity(value))
    axis.set_minor_locator(ticker.NullLocator())


def set_percent_ticks(axis: Axis, sign: str = "") -> None:
    """Format ticks as percentages. Pass "+" as `sign` to mark positive values."""
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 6):{sign if value else ''}g}%")
