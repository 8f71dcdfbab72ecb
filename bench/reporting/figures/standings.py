"""The plot of a run's models among a benchmark's published entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bench.plotting.style import (
    BLUE,
    GRAY,
    TEXT_COLOR,
    VERMILION,
    add_legend,
    create_subplots,
    has_wide_range,
    render_as_png,
    set_row_labels,
    set_si_ticks,
    truncate_label,
)
from bench.reporting.benchmarks.catalog import METRICS
from bench.reporting.benchmarks.ranking import BenchmarkRanking, Standing

_ROW_HEIGHT_INCHES = 0.32
_PUBLISHED_ROW_COUNT = 3  # the height of the published entries' strip
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@render_as_png
def plot_standings(ranking: BenchmarkRanking) -> Figure:
    """Plot each metric's relative scores: the published entries, and a row per model below."""
    names = list(ranking.get_model_standings(METRICS[0]))
    height = _ROW_HEIGHT_INCHES * (_PUBLISHED_ROW_COUNT + len(names))
    figure, subplots = create_subplots(len(METRICS), len(METRICS), height, 1.2, sharey=True)
    handles: dict[str, Any] = {}
    for axes, metric in zip(subplots, METRICS, strict=True):
        standings = ranking.get_model_standings(metric)
        published = [item for item in ranking.standings[metric] if item.entry.is_published]
        label = "This run" + ", 95% interval" * (len(ranking.task_names) > 1)
        handles[label] = _draw_models(axes, [standings[name] for name in names])
        handles |= _draw_published_entries(axes, published)
        handles["Published seasonal naive"] = axes.axvline(1, color=TEXT_COLOR, ls=":", lw=1)
        axes.set_title(f"By {ranking.benchmark.get_metric_title(metric)}")
        _configure_score_axis(axes, list(standings.values()), published)
    labels = [truncate_label(name) for name in names]
    set_row_labels(subplots[0], labels)
    strip_center = -(_PUBLISHED_ROW_COUNT + 1) / 2
    subplots[0].set_yticks([strip_center, *range(len(names))], ["Published entries", *labels])
    subplots[0].set_ylim(len(names) - 0.4, -_PUBLISHED_ROW_COUNT - 0.5)
    add_legend(figure, handles)
    return figure


def _draw_models(axes: Axes, standings: Sequence[Standing]) -> tuple[Line2D, Line2D]:
    for index, standing in enumerate(standings):
        value, lower, upper = standing.relative_score
        (line,) = axes.plot([lower, upper], [index, index], color=BLUE)
        (marker,) = axes.plot(value, index, "D", color=BLUE, markersize=5)
        axes.annotate(
            f"rank {standing.rank}", (1, index), (4, 0), xycoords=("axes fraction", "data"),
            textcoords="offset points", va="center", color=BLUE,
        )  # fmt: skip
    return line, marker


def _draw_published_entries(axes: Axes, standings: Sequence[Standing]) -> dict[str, Any]:
    scores = np.array([standing.relative_score.value for standing in standings])
    is_trained = np.array([standing.entry.trained_task_count > 0 for standing in standings])
    # Multiples of the golden ratio spread entries of adjacent ranks evenly over the strip.
    offsets = -1 - (_PUBLISHED_ROW_COUNT - 1) * (np.arange(len(scores)) * _GOLDEN_RATIO % 1)
    handles = {}
    for label, mask, marker, color in (
        ("Published", ~is_trained, "o", GRAY),
        ("Published, trained on test data", is_trained, "x", VERMILION),
    ):
        if mask.any():
            (handles[label],) = axes.plot(
                scores[mask], offsets[mask], marker, color=color, markersize=3.5, alpha=0.7
            )
    return handles


def _configure_score_axis(
    axes: Axes, models: Sequence[Standing], published: Sequence[Standing]
) -> None:
    """Use a logarithmic scale whose range one diverged published entry cannot dominate."""
    scores = [standing.relative_score.value for standing in published]
    bounds = [1.0, *(bound for standing in models for bound in standing.relative_score)]
    upper = max(*bounds, *(score for score in scores if score <= 2 * max(bounds)))
    limits = (min(*bounds, *scores) / 1.06, upper * 1.06)
    axes.set(xscale="log", xlim=limits)
    set_si_ticks(axes.xaxis)
    if not has_wide_range(limits):
        steps = (
            (1, 1.5, 2, 3, 4, 5, 7) if limits[1] > 5 * limits[0] else (1, 1.2, 1.5, *range(2, 10))
        )
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
    label = "Relative score (lower is better)"
    if omitted_count := sum(score > limits[1] for score in scores):
        label += f"; {omitted_count} published beyond the axis"
    axes.set_xlabel(label)
    axes.grid(False, axis="y")
    axes.tick_params(axis="y", length=0)
