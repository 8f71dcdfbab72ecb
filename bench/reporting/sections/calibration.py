"""The empirical coverage and reliability of prediction intervals."""

from collections.abc import Iterator

from bench.protocol import QUANTILE_LEVELS
from bench.reporting.comparison import Comparison
from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Block, Figure, Table, make_table_cells
from bench.reporting.figures.rankings import plot_coverage, plot_reliability
from bench.reporting.leaderboard import COVERAGE_TOLERANCE
from bench.reporting.rows import compute_column_mean
from bench.text_format import format_percent

_COVERAGE_COLUMNS = {0.5: "coverage_50", 0.9: "coverage_90"}  # by nominal level


def build_blocks(comparison: Comparison, details_reader: DetailsReader) -> Iterator[Block]:
    """Yield the coverage table and figures of the ranked models that have intervals."""
    names = [
        name
        for name in comparison.ranked_names
        if None not in (comparison.compute_mean(name, item) for item in _COVERAGE_COLUMNS.values())
    ]
    if not names:
        return
    columns = (*_COVERAGE_COLUMNS.values(), "coverage_total_90")
    yield Table(
        "The fraction of targets inside the central prediction intervals, over the ranked cells. "
        "Total is the 90% interval of the sum over the horizon, which depends on the correlation "
        "between steps. Point forecasts have no intervals.",
        ["Model", "50%", "90%", "Total, 90%", "The 90% interval is"],
        [
            make_table_cells(
                name,
                *(format_percent(comparison.compute_mean(name, column)) for column in columns),
                _classify_coverage(comparison.compute_mean(name, "coverage_90") or 0.0),
            )
            for name in names
        ],
        name="coverage",
        text_columns=(0, 4),
    )
    coverages = {
        name: {
            level: [
                compute_column_mean(rows, column) or 0.0
                for rows in comparison.common_rows[name].values()
            ]
            for level, column in _COVERAGE_COLUMNS.items()
        }
        for name in names
    }
    caption = "Coverage: the mean and the range over tasks. Dashed lines mark the nominal levels."
    yield Figure("coverage", caption, plot_coverage(coverages))
    yield from _build_reliability_figure(comparison, names, details_reader)


def _classify_coverage(coverage_90: float) -> str:
    if abs(coverage_90 - 0.9) <= COVERAGE_TOLERANCE:
        return "within 5 points of nominal"
    if coverage_90 > 0.9:
        return "too wide"
    return "too narrow" if coverage_90 > 0.6 else "far too narrow"


def _build_reliability_figure(
    comparison: Comparison, names: list[str], details_reader: DetailsReader
) -> Iterator[Block]:
    curves_by_name = {}
    for name in names:
        first_seed_rows = [rows[0] for rows in comparison.common_rows[name].values()]
        curves = [
            details_reader.read_field(row, "reliability").reliability
            for row in first_seed_rows
            if details_reader.has_field(row, "reliability")
        ]
        if curves := [curve for curve in curves if len(curve) == len(QUANTILE_LEVELS)]:
            curves_by_name[name] = curves
    if curves_by_name:
        caption = (
            "Reliability of the first seed: each task in grey, and their mean. A calibrated "
            "forecast follows the diagonal; a flatter curve means intervals that are too narrow."
        )
        yield Figure("reliability", caption, plot_reliability(curves_by_name))
