"""Plots that compare models: ranks, significant wins, error by step and calibration."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from bench.plotting.style import (
    BLUE,
    COLORS,
    GRAY,
    LIGHT_GRAY,
    LINE_STYLES,
    TEXT_COLOR,
    VERMILION,
    add_legend,
    create_subplots,
    render_as_png,
    set_percent_ticks,
    set_row_labels,
    truncate_label,
)
from bench.protocol import QUANTILE_LEVELS

_ROW_HEIGHT_INCHES = 0.24


@render_as_png
def plot_ranks(ranks_by_name: Mapping[str, Sequence[float]], critical_difference: float) -> Figure:
    """Plot each model's rank per dataset and its mean, shading the range tied with the best."""
    figure, (axes,) = create_subplots(1, 1, _ROW_HEIGHT_INCHES * len(ranks_by_name), 1.1)
    means = [float(np.mean(ranks)) for ranks in ranks_by_name.values()]
    band = axes.axvspan(min(means), min(means) + critical_difference, color=BLUE, alpha=0.1, lw=0)
    positions = [index for index, ranks in enumerate(ranks_by_name.values()) for _ in ranks]
    all_ranks = np.concatenate(list(ranks_by_name.values()))
    (rank_markers,) = axes.plot(all_ranks, positions, "|", color=GRAY)
    (mean_markers,) = axes.plot(means, range(len(means)), "o", color=BLUE)
    set_row_labels(axes, list(ranks_by_name))
    axes.set(xlim=(0.7, len(means) + 0.3), xticks=range(1, len(means) + 1), xlabel="Rank")
    handles = {
        "Average": mean_markers,
        "One dataset": rank_markers,
        "Within the critical difference": band,
    }
    add_legend(figure, handles)
    return figure


@render_as_png
def plot_win_counts(names: Sequence[str], win_counts: np.ndarray, task_count: int) -> Figure:
    """Plot `win_counts`, of shape (winners, losers), as a heat map from 0 to `task_count`."""
    figure, (axes,) = create_subplots(1, 1, 0.27 * len(names), extra_height=0.8)
    off_diagonal = np.ma.masked_array(win_counts, np.eye(len(names), dtype=bool))
    axes.imshow(off_diagonal, cmap="Blues", vmin=0, vmax=task_count, aspect="auto")
    for (row, column), count in np.ndenumerate(win_counts):
        if row != column:
            color = "white" if count > 0.55 * task_count else TEXT_COLOR if count else GRAY
            axes.text(
                column, row, str(count), ha="center", va="center", color=color, in_layout=False
            )
    set_row_labels(axes, [f"{name} [{number}]" for number, name in enumerate(names, 1)])
    axes.set_xticks(range(len(names)), [f"[{index + 1}]" for index in range(len(names))])
    axes.set_xlabel("Model with the higher error, by number")
    axes.grid(False)
    return figure


@render_as_png
def plot_error_by_step(curves: Mapping[str, Sequence[float | None]], metric_title: str) -> Figure:
    """Plot the first models' errors as lines, and all in a heat map if they outnumber `COLORS`."""
    names, errors = list(curves), np.array(list(curves.values()), dtype=float)
    has_heat_map = len(names) > len(COLORS)
    count = 2 if has_heat_map else 1
    figure, subplots = create_subplots(count, count, max(2.8, 0.19 * len(names)), extra_height=0.9)
    line_axes, heat_map_axes = subplots[0], subplots[-1]
    steps = np.arange(1, errors.shape[1] + 1)
    marker = "o" if len(steps) < 4 else ""
    handles = {}
    for name, curve, color, line_style in zip(names, errors, COLORS, LINE_STYLES, strict=False):
        (handles[name],) = line_axes.plot(
            steps, curve, color=color, linestyle=line_style, marker=marker, zorder=3
        )
    line_axes.set(xlabel="Steps ahead", ylabel=metric_title)
    line_axes.locator_params(axis="x", integer=True)
    if has_heat_map:
        min_errors = np.fmin.reduce(errors)
        excess = errors / np.where(min_errors > 0, min_errors, np.nan) - 1
        extent = (0.5, len(steps) + 0.5, len(names) - 0.5, -0.5)
        image = heat_map_axes.imshow(
            excess, cmap="Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="none"
        )
        set_row_labels(heat_map_axes, [truncate_label(name, 26) for name in names])
        heat_map_axes.set_xlabel("Steps ahead")
        heat_map_axes.grid(False)
        colorbar = figure.colorbar(image, extend="max", label="Excess over the step's lowest error")
        set_percent_ticks(colorbar.ax.yaxis)
    add_legend(figure, handles, column_count=3 if max(map(len, names)) > 18 else 6)
    return figure


@render_as_png
def plot_coverage(coverages: Mapping[str, Mapping[float, Sequence[float]]]) -> Figure:
    """Plot the mean and range of `coverages`, given by model, nominal level and task."""
    figure, (axes,) = create_subplots(1, 1, 1.2 * _ROW_HEIGHT_INCHES * len(coverages), 1.1)
    handles = {}
    for level, color, marker in ((0.5, VERMILION, "s"), (0.9, BLUE, "o")):
        axes.axvline(level, color=color, linestyle="--", linewidth=1)
        for index, coverages_by_level in enumerate(coverages.values()):
            values, y = coverages_by_level[level], index + (level - 0.7) * 0.7
            axes.plot([min(values), max(values)], [y, y], color=color)
            (mean_marker,) = axes.plot(np.mean(values), y, marker, color=color, markersize=5)
        handles[f"Central {level:.0%} interval"] = mean_marker
    set_row_labels(axes, list(coverages))
    axes.set(xlim=(-0.01, 1.01), xlabel="Targets inside the interval")
    set_percent_ticks(axes.xaxis)
    add_legend(figure, handles)
    return figure


@render_as_png
def plot_reliability(curves_by_name: Mapping[str, Sequence[Sequence[float]]]) -> Figure:
    """Plot each model's reliability curves, of shape (tasks, quantile levels), and their mean."""
    row_height = 2.0 if len(curves_by_name) > 3 else 2.8
    figure, subplots = create_subplots(len(curves_by_name), 5, row_height, sharex=True, sharey=True)
    for axes, (name, curves) in zip(subplots, curves_by_name.items(), strict=True):
        axes.plot(QUANTILE_LEVELS, np.transpose(curves), color=LIGHT_GRAY, linewidth=0.7)
        axes.plot([0, 1], [0, 1], "--", color=TEXT_COLOR, linewidth=0.8)
        axes.plot(QUANTILE_LEVELS, np.mean(curves, axis=0), "o-", color=BLUE, markersize=2.5)
        axes.set(title=truncate_label(name, 26), xlim=(0, 1), ylim=(0, 1), box_aspect=1)
        axes.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    figure.set_layout_engine("compressed")
    figure.supxlabel("Quantile level", fontsize=9)
    subplots[0].set_ylabel("Targets at or below")
    return figure
