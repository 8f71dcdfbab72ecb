"""The plot of a forecast: recent history, prediction intervals and the model's components."""

import io
import textwrap
import warnings

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bench.forecasting.prediction import MAX_PLOTTED_SERIES_COUNT, Prediction
from bench.forecasting.result import ForecastResult

PNG_SOFTWARE_TAG = "DecoBench forecast"  # marks a file that a later forecast may overwrite
# Each label is unambiguous without its neighbors, also across the end of a month.
_DATE_FORMAT_BY_MAX_DAYS = {0.01: "%H:%M:%S", 3: "%H:%M\n%d %b", 120: "%d %b\n%Y", np.inf: "%b\n%Y"}
_FORECAST_COLOR = "#0072b2"
_COMPONENT_COLORS = ("#d55e00", "#009e73", "#cc79a7", "#e69f00")


def _get_local_times(prediction: Prediction, series_index: int) -> np.ndarray:
    times = prediction.get_timestamps(series_index)
    return (times.tz_localize(None) if isinstance(times, pd.DatetimeIndex) else times).to_numpy()


def _draw_forecast(axes: Axes, prediction: Prediction, series_index: int) -> None:
    history, horizon = prediction.history, prediction.horizon
    times = _get_local_times(prediction, series_index)
    history_length = max(3 * horizon, min(3 * history.period, 10 * horizon), 48)
    past = prediction.get_values(series_index)[-history_length:]
    past_times, past_format = times[-horizon - len(past) : -horizon], "." if len(past) == 1 else "-"
    axes.plot(past_times, past, past_format, color="0.2", lw=1, label="Observed")
    lower_90, lower_50, median, upper_50, upper_90 = prediction.quantiles[..., series_index]
    future_times = times[-horizon:]
    intervals = {
        "90% interval": (lower_90, upper_90, 0.15),
        "50% interval": (lower_50, upper_50, 0.3),
    }
    for label, (lower, upper, alpha) in intervals.items():
        # The edge line keeps an interval visible when the horizon is one step.
        axes.fill_between(
            future_times, lower, upper, color=_FORECAST_COLOR, alpha=alpha, lw=2, label=label
        )
    line_format = "." if horizon == 1 else "-"
    axes.plot(future_times, median, line_format, color=_FORECAST_COLOR, label="Median")
    title = textwrap.shorten(history.columns[series_index], 80, placeholder="...")
    axes.set_title(title, loc="left", fontsize=10, parse_math=False)


def _draw_components(axes: Axes, prediction: Prediction, series_index: int) -> None:
    """Draw the first component, which includes the level, and its sum with each other one."""
    future_times = _get_local_times(prediction, series_index)[-prediction.horizon :]
    (base_name, base), *other_components = prediction.components.items()
    base_label = base_name.capitalize()
    axes.plot(future_times, base[:, series_index], color=_COMPONENT_COLORS[0], label=base_label)
    for color, (name, component) in zip(_COMPONENT_COLORS[1:], other_components, strict=False):
        values = (base + component)[:, series_index]
        axes.plot(future_times, values, color=color, lw=1, label=f"{base_label} + {name}")


def _format_date_axis(axes: Axes) -> None:
    span_days = np.ptp(axes.get_xlim())
    date_format = next(
        pattern for max_days, pattern in _DATE_FORMAT_BY_MAX_DAYS.items() if span_days < max_days
    )
    axes.xaxis.set_major_locator(dates.AutoDateLocator(minticks=3, maxticks=7))
    axes.xaxis.set_major_formatter(dates.DateFormatter(date_format))


def _style_axes(axes: Axes, is_dated: bool) -> None:
    if is_dated:
        _format_date_axis(axes)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def render_forecast_plot(result: ForecastResult) -> bytes:
    """Plot the first six series of a forecast.

    Args:
        result: The forecast.

    Returns:
        A PNG image whose metadata includes `PNG_SOFTWARE_TAG`.
    """
    prediction = result.prediction
    series_count = len(prediction.history.columns)
    row_count = min(series_count, MAX_PLOTTED_SERIES_COUNT)
    width_ratios = [2, 1] if prediction.components else [1]
    figure = Figure(figsize=(11, 1.2 + 2 * row_count), layout="constrained")
    grid = figure.subplots(
        row_count, len(width_ratios), squeeze=False, width_ratios=width_ratios, sharey="row"
    )
    for series_index, row in enumerate(grid):
        _draw_forecast(row[0], prediction, series_index)
        if prediction.components:
            _draw_components(row[1], prediction, series_index)
    for axes in grid.flat:
        _style_axes(axes, isinstance(prediction.history.timestamps, pd.DatetimeIndex))
    handles = [handle for axes in grid[0] for handle in axes.get_legend_handles_labels()[0]]
    column_count = len(handles) if len(handles) <= 6 else -(-len(handles) // 2)
    figure.legend(handles=handles, loc="outside lower center", ncols=column_count, frameon=False)
    title = f"{prediction.history.name}: forecast by {result.model_name}"
    if series_count > row_count:
        title += f" (the first {row_count} of {series_count:,} series)"
    figure.suptitle(title, parse_math=False)
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|AutoDateLocator")
        figure.savefig(image, format="png", dpi=110, metadata={"Software": PNG_SOFTWARE_TAG})
    return image.getvalue()
