"""Plots of single forecasts: intervals, components, latents and a rolling forecast."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.plotting.style import (
    BLUE,
    COLORS,
    GRAY,
    LINE_STYLES,
    TEXT_COLOR,
    VERMILION,
    add_legend,
    create_subplots,
    render_as_png,
    truncate_label,
)
from bench.result_schema.details import ExampleForecast, QuantileBand, RollingForecast

_MARKERS = "os^Dv*"
# The pairs of frequency and period for which one period is a day.
_DAILY_PERIODS = {("h", 24), ("30min", 48), ("15min", 96), ("10min", 144), ("5min", 288)}


@render_as_png
def plot_example_forecasts(examples: Mapping[str, ExampleForecast]) -> Figure:
    """Plot each model's forecast and intervals against the observed values, by model name."""
    row_height = 2.6 if len(examples) < 3 else 1.5
    figure, subplots = create_subplots(len(examples), 3, row_height, extra_height=0.8, sharex=True)
    handles: dict[str, Any] = {}
    for axes, (name, example) in zip(subplots, examples.items(), strict=True):
        handles |= _draw_observations(axes, example) | _draw_quantile_band(axes, example.forecast)
        axes.set_title(truncate_label(name))
        axes.locator_params(nbins=4)
    subplots[-1].set_xlabel("Steps ahead")
    add_legend(figure, handles)
    return figure


@render_as_png
def plot_components(example: ExampleForecast) -> Figure:
    """Plot a forecast, with one subplot below it for each component."""
    subplot_count = 1 + len(example.components)
    figure, subplots = create_subplots(subplot_count, 1, 1.5, extra_height=0.8, sharex=True)
    handles = _draw_observations(subplots[0], example)
    handles |= _draw_quantile_band(subplots[0], example.forecast)
    subplots[0].set_title("forecast")
    for axes, (name, band) in zip(subplots[1:], example.components.items(), strict=True):
        _draw_quantile_band(axes, band)
        axes.set_title(truncate_label(name))
    subplots[-1].set_xlabel("Steps ahead")
    add_legend(figure, handles)
    return figure


def _draw_observations(axes: Axes, example: ExampleForecast) -> dict[str, Any]:
    past = example.past[-max(len(example.truth), 24) :]
    values = np.array([*past, *example.truth], dtype=float)
    axes.axvline(0.5, color=GRAY, linewidth=0.8, linestyle=":")
    steps = np.arange(len(values)) - len(past) + 1
    (line,) = axes.plot(steps, values, color=TEXT_COLOR, linewidth=0.8)
    # A line does not show a value whose neighbors are both missing.
    is_missing = np.pad(np.isnan(values), 1, constant_values=True)
    is_isolated = ~is_missing[1:-1] & is_missing[:-2] & is_missing[2:]
    axes.plot(steps[is_isolated], values[is_isolated], ".", color=TEXT_COLOR, markersize=3)
    return {"Observed": line}


def _draw_quantile_band(axes: Axes, band: QuantileBand) -> dict[str, Any]:
    steps = np.arange(1, len(band.median) + 1)
    marker = "o" if len(steps) < 4 else ""
    (line,) = axes.plot(steps, band.median, color=BLUE, lw=1.6, marker=marker)
    handles: dict[str, Any] = {"Median forecast": line}
    intervals = {
        "50% interval": (band.q25, band.q75, 0.3),
        "90% interval": (band.q05, band.q95, 0.15),
    }
    for label, (lower, upper, alpha) in intervals.items():
        if lower and upper:
            handles[label] = axes.fill_between(steps, lower, upper, color=BLUE, alpha=alpha, lw=0)
    return handles


@render_as_png
def plot_latents(trajectories: Mapping[str, Sequence[tuple[float, float]]]) -> Figure:
    """Plot named trajectories on two principal components, and the first component over time."""
    figure, (scatter_axes, time_axes) = create_subplots(
        2, 2, 3.2, extra_height=0.6, width_ratios=(1, 1.6)
    )
    handles = {}
    for index, (name, trajectory) in enumerate(trajectories.items()):
        x, y = np.reshape(trajectory, (-1, 2)).T
        style_index = index % len(COLORS)
        color, marker = COLORS[style_index], _MARKERS[style_index]
        (points,) = scatter_axes.plot(x, y, marker, color=color, markersize=3, alpha=0.6, mew=0)
        (line,) = time_axes.plot(x, color=color, linestyle=LINE_STYLES[style_index], linewidth=1)
        handles[name] = (points, line)
    scatter_axes.set(xlabel="First principal component", ylabel="Second principal component")
    time_axes.set(xlabel="Step (windows concatenated)", ylabel="First principal component")
    add_legend(figure, handles)
    return figure


@render_as_png
def plot_rolling_forecast(rolling: RollingForecast) -> Figure:
    """Plot the first 7 and 14 periods, each beside an enlargement of its last two periods."""
    period, step_count = rolling.period, len(rolling.forecast)
    lengths = [step_count]
    if period > 1:
        lengths = sorted({min(7 * period, step_count), min(14 * period, step_count)})
    figure, subplots = create_subplots(
        2 * len(lengths), 2, 2.3, extra_height=0.6, sharey=True, width_ratios=(2.4, 1)
    )
    time, observed = np.arange(step_count) / period, np.array(rolling.truth, dtype=float)
    for full_axes, zoom_axes, length in zip(subplots[::2], subplots[1::2], lengths, strict=True):
        start = max(length - max(2 * period, 8), 0)
        full_axes.axvspan(time[start], time[length - 1], color=BLUE, alpha=0.08, linewidth=0)
        for axes, steps in ((full_axes, slice(length)), (zoom_axes, slice(start, length))):
            (observed_line,) = axes.plot(time[steps], observed[steps], color=BLUE, linewidth=1.1)
            (forecast_line,) = axes.plot(
                time[steps], rolling.forecast[steps], "--", color=VERMILION, linewidth=1.1
            )
            axes.margins(x=0)
        full_axes.set_ylabel(truncate_label(rolling.column))
        zoom_axes.set_title("Shaded range, enlarged")
    is_daily = (rolling.frequency, period) in _DAILY_PERIODS
    unit = "Days" if is_daily else f"Cycles of {period} steps" if period > 1 else "Steps"
    subplots[-2].set_xlabel(f"{unit} from {rolling.start.replace('T', ' ')}")
    add_legend(figure, {"Observed": observed_line, "Forecast": forecast_line})
    return figure
