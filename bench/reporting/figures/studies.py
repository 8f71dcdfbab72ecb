"""Plots of ablations, parameter sweeps and hyperparameter searches."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from bench.plotting.style import (
    BLUE,
    GRAY,
    TEXT_COLOR,
    VERMILION,
    add_legend,
    create_subplots,
    has_wide_range,
    render_as_png,
    set_percent_ticks,
    set_row_labels,
    truncate_label,
)
from bench.result_schema.details import TrialResult


class EffectInterval(NamedTuple):
    """A variant's relative change in error, with its confidence interval."""

    change: float
    lower: float
    upper: float
    is_significant: bool


class SweepPoint(NamedTuple):
    """A quantity's mean over seeds at one value of the swept setting."""

    setting_value: float
    mean: float
    standard_error: float
    is_default: bool


@render_as_png
def plot_effects(
    variants: Sequence[str],
    intervals: Mapping[str, Mapping[str, EffectInterval]],
    metric_title: str,
) -> Figure:
    """Plot `intervals`, given by task and variant, as one forest plot per task."""
    row_height = 0.28 * len(variants) + 0.7
    figure, subplots = create_subplots(len(intervals), 4, row_height, extra_height=0.3, sharey=True)
    for axes, (task, task_intervals) in zip(subplots, intervals.items(), strict=True):
        axes.axvline(0, color=TEXT_COLOR, linewidth=0.8)
        for variant, (change, lower, upper, is_significant) in task_intervals.items():
            y, color = variants.index(variant), VERMILION if change > 0 else BLUE
            face_color, edge_color = (color, color) if is_significant else ("white", GRAY)
            axes.plot([lower, upper], [y, y], color=edge_color)
            axes.plot(change, y, "o", markerfacecolor=face_color, markeredgecolor=edge_color)
        set_row_labels(axes, variants)
        axes.set_title(truncate_label(task))
        axes.locator_params(axis="x", nbins=8 if len(subplots) < 2 else 3)
        set_percent_ticks(axes.xaxis, "+")
    figure.supxlabel(f"Change in {metric_title} (negative is better)", fontsize=9)
    return figure


@render_as_png
def plot_sweep(setting: str, curves: Mapping[tuple[str, str], Sequence[SweepPoint]]) -> Figure:
    """Plot `curves`, given by task and quantity, against the values of `setting`."""
    figure, subplots = create_subplots(len(curves), 4 if len(curves) == 4 else 3, 2.5)
    values = sorted({point.setting_value for points in curves.values() for point in points})
    # A logarithmic axis cannot show zero, so values with a wide range are spaced evenly.
    positions = {
        value: index if has_wide_range(values) else value for index, value in enumerate(values)
    }
    tick_labels = [f"{value:.3g}" for value in values]
    rotation = 45 if len(values) * min(len(subplots), 3) > 16 else 0
    quantities = [quantity for _, quantity in curves]
    sorted_keys = sorted(curves, key=lambda key: quantities.index(key[1]))
    handles: dict[str, object] = {}
    for axes, (task, quantity) in zip(subplots, sorted_keys, strict=True):
        points = curves[task, quantity]
        setting_values, means, standard_errors, _ = zip(*sorted(points), strict=True)
        x = [positions[value] for value in setting_values]
        handles["Mean and standard error over seeds"] = axes.errorbar(
            x, means, standard_errors, fmt="o-", color=BLUE, ms=4, capsize=2
        )
        for point in (point for point in points if point.is_default):
            (handles["Default setting"],) = axes.plot(
                positions[point.setting_value], point.mean, "D",
                ms=10, mfc="none", mec=VERMILION, mew=1.5,
            )  # fmt: skip
        axes.set_xticks(list(positions.values()), tick_labels, rotation=rotation)
        axes.set_title(truncate_label(task))
        axes.set(xlabel=truncate_label(setting), ylabel=truncate_label(quantity))
    add_legend(figure, handles)
    return figure


@render_as_png
def plot_search_history(searches: Mapping[str, Sequence[TrialResult]]) -> Figure:
    """Plot each model's validation score by trial, with the running minimum."""
    figure, subplots = create_subplots(len(searches), 4, 1.7, extra_height=0.9)
    handles = {}
    for axes, (name, trials) in zip(subplots, searches.items(), strict=True):
        for state, marker, color in (("complete", "o", BLUE), ("pruned", "x", VERMILION)):
            numbers = [trial.number for trial in trials if trial.state == state]
            scores = np.array([trial.value for trial in trials if trial.state == state], float)
            (handles[state.capitalize()],) = axes.plot(
                numbers, scores, marker, color=color, markersize=4, zorder=3
            )
        complete_scores = [trial.value if trial.state == "complete" else None for trial in trials]
        running_min = np.fmin.accumulate(np.array(complete_scores, dtype=float))
        (handles["Best so far"],) = axes.step(
            [trial.number for trial in trials], running_min, where="post", color=GRAY, linewidth=1
        )
        axes.set_title(truncate_label(name, 30))
        axes.locator_params(axis="x", integer=True, nbins=4)
        axes.locator_params(axis="y", nbins=3)
    figure.supylabel("Validation score", fontsize=9)
    subplots[-1].set_xlabel("Trial")
    add_legend(figure, handles)
    return figure


@render_as_png
def plot_importances(importances: Mapping[str, Mapping[str, float]]) -> Figure:
    """Plot `importances`, given by model and parameter, as one bar chart per model."""
    max_bar_count = max(map(len, importances.values()))
    figure, subplots = create_subplots(
        len(importances), 3, 0.2 * max_bar_count + 0.5, extra_height=0.3, sharex=True
    )
    for axes, (name, fractions) in zip(subplots, importances.items(), strict=True):
        axes.barh(range(len(fractions)), list(fractions.values()), color=BLUE, height=0.7)
        set_row_labels(axes, [truncate_label(parameter, 22) for parameter in fractions])
        axes.set_title(truncate_label(name, 26))
        axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(max_bar_count - 0.5, -0.5))
        set_percent_ticks(axes.xaxis)
    return figure
