"""Plots of error against cost, and bar charts of costs."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.plotting.style import (
    BLUE,
    GRAY,
    LIGHT_GRAY,
    create_subplots,
    has_wide_range,
    render_as_png,
    set_row_labels,
    set_si_ticks,
    truncate_label,
)
from bench.text_format import COLUMN_TITLES, format_cost

type Costs = Mapping[str, Mapping[str, float]]  # by result column, then by model

_SUBPLOT_SIZE_INCHES = (4.6, 2.6)
_MIN_LABEL_DISTANCE_POINTS = 10.5
# Candidate positions of a label relative to its marker, nearest first.
_LABEL_OFFSETS_POINTS = np.array(
    [
        (distance * math.cos(angle), distance * math.sin(angle))
        for distance in (11, 19, 27, 36, 46)
        for angle in np.arange(1, 13) * math.pi / 6
    ]
)


def find_pareto_front(points: Mapping[str, tuple[float, float]]) -> list[str]:
    """Return the names of the non-dominated (cost, error) points, sorted by cost."""
    front: list[str] = []
    for name in sorted(points, key=points.__getitem__):
        if not front or points[name][1] < points[front[-1]][1] or points[name] == points[front[-1]]:
            front.append(name)
    return front


@render_as_png
def plot_error_against_costs(
    errors: Mapping[str, float], costs: Costs, metric_title: str
) -> Figure:
    """Plot each model's error against each cost, with the Pareto front.

    Args:
        errors: The mean error by model. Markers are numbered in this order, because twenty names
            would overlap.
        costs: The mean costs, with one subplot per column.
        metric_title: The label of the error axis.
    """
    numbers = {name: number for number, name in enumerate(errors, 1)}
    figure, subplots = create_subplots(
        len(costs) + 1, 2, _SUBPLOT_SIZE_INCHES[1] + 0.5, extra_height=0.1, sharey=True
    )
    _draw_number_legend(subplots.pop(), numbers)
    _configure_error_axis(subplots[0], list(errors.values()))
    numbered_points = []
    for axes, (column, values) in zip(subplots, costs.items(), strict=True):
        points = {name: (value, errors[name]) for name, value in values.items()}
        front = [points[name] for name in find_pareto_front(points)]
        _configure_cost_axis(axes, list(values.values()))
        axes.plot(*np.transpose(list(points.values())), "o", ms=5, mfc="white", mec=GRAY)
        axes.step(*np.transpose(front), "o-", where="post", color=BLUE)
        axes.set_xlabel(COLUMN_TITLES[column])
        axes.margins(0.08, 0.1)
        numbered_points.append({numbers[name]: point for name, point in points.items()})
    # The y axis is shared, so labels are positioned only after every subplot has its data.
    for axes, points_by_number in zip(subplots, numbered_points, strict=True):
        _annotate_points(axes, points_by_number)
    for axes in subplots[::2]:
        axes.set_ylabel(metric_title)
    return figure


def _draw_number_legend(axes: Axes, numbers: Mapping[str, int]) -> None:
    axes.set_axis_off()
    row_count = max(-(-len(numbers) // 2), 12)
    for name, number in numbers.items():
        column, row = divmod(number - 1, row_count)
        axes.text(
            0.03 + column / 2, 0.97 - row / row_count, f"{number}: {truncate_label(name, 30)}",
            va="top", size=min(9, 160 / row_count), transform=axes.transAxes, in_layout=False,
        )  # fmt: skip


def _annotate_points(axes: Axes, points: Mapping[int, tuple[float, float]]) -> None:
    """Draw each number at the nearest unoccupied position, with a line to its point."""
    axes.autoscale_view()
    size = 72 * np.array(_SUBPLOT_SIZE_INCHES)
    positions = (axes.transScale + axes.transLimits).transform(list(points.values())) * size
    occupied = list(positions)
    connector = {
        "arrowstyle": "-", "color": LIGHT_GRAY, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 3,
    }  # fmt: skip
    for (number, point), position in zip(points.items(), positions, strict=True):
        candidates = position + _LABEL_OFFSETS_POINTS
        distances = np.linalg.norm(candidates[:, None] - np.array(occupied), axis=2).min(axis=1)
        distances[((candidates < 5) | (candidates > size - 5)).any(axis=1)] = 0
        index = np.argmax(np.minimum(distances, _MIN_LABEL_DISTANCE_POINTS))
        occupied.append(candidates[index])
        axes.annotate(
            str(number), point, _LABEL_OFFSETS_POINTS[index], textcoords="offset points", size=7.5,
            ha="center", va="center", arrowprops=connector, bbox={"pad": 0, "alpha": 0},
            in_layout=False,
        )  # fmt: skip


def _configure_error_axis(axes: Axes, errors: Sequence[float]) -> None:
    """Use a logarithmic scale if one large error would compress the others."""
    if 0 < 2 * min(errors) < max(errors):
        axes.set_yscale("log")
        set_si_ticks(axes.yaxis)
        if not has_wide_range(errors):
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))


def _configure_cost_axis(axes: Axes, costs: Sequence[float]) -> None:
    """Use a logarithmic scale for a wide range, with a linear part if a cost is zero."""
    positive_costs = [cost for cost in costs if cost > 0]
    if has_wide_range(costs):
        if len(positive_costs) == len(costs):
            axes.set_xscale("log")
        else:
            threshold = 10.0 ** math.floor(math.log10(min(positive_costs)))
            axes.set_xscale("symlog", linthresh=threshold)
            exponents = range(0, 20, 1 if max(costs) < 1e7 * threshold else 2)
            ticks = [0, *(threshold * 10**exponent for exponent in exponents)]
            axes.xaxis.set_major_locator(ticker.FixedLocator(ticks))
    set_si_ticks(axes.xaxis)


@render_as_png
def plot_cost_bars(names: Sequence[str], costs: Costs) -> Figure:
    """Plot one bar chart per cost column, with the models in the order of `names`."""
    row_height = 0.22 * len(names) + 0.7
    figure, subplots = create_subplots(len(costs), 3, row_height, extra_height=0.1, sharey=True)
    for axes, (column, values) in zip(subplots, costs.items(), strict=True):
        positions = [names.index(name) for name in values]
        bars = axes.barh(positions, list(values.values()), color=BLUE, height=0.7)
        axes.bar_label(bars, [format_cost(column, value) for value in values.values()], padding=3)
        set_row_labels(axes, names)
        # Every bar is labeled, so the scale stays linear and lengths stay proportional.
        axes.set(title=COLUMN_TITLES[column], xticks=[], xlim=(0, 1.25 * max(values.values()) or 1))
        axes.spines["bottom"].set_visible(False)
        axes.grid(False)
    return figure
