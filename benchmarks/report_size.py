"""Measure the rendering time and page size of a report of 3,000 synthetic cells.

Usage: python benchmarks/report_size.py [OUTPUT_DIRECTORY]
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from timing import time_call

from bench.reporting.report import write_report, write_summary
from tests.reporting import factory

MAX_SECONDS, MAX_PAGE_MB = 30, 15


def check_report(label: str, write_page: Callable[[], Path]) -> bool:
    """Print the time and size of a report, and return whether both are within the limits."""
    page, duration = time_call(write_page)
    page_mb = page.stat().st_size / 1e6
    total_mb = sum(path.stat().st_size for path in page.parent.rglob("*")) / 1e6
    print(f"{label}: {duration}, page {page_mb:.1f} MB, all files {total_mb:.1f} MB")
    return duration.wall_seconds < MAX_SECONDS and page_mb < MAX_PAGE_MB


def main(output_directory: Path) -> int:
    models = [f"model_{index}" for index in range(19)] + ["seasonal_naive"]
    datasets = [f"dataset_{index}" for index in range(9)]
    rows = factory.make_row_grid(models, datasets, (24, 96, 192, 336, 720), trials=30)
    for model in ("studied_a", "studied_b", "studied_c", "studied_d"):
        rows += factory.make_ablation_rows(model, (24, 96, 720), dataset=datasets[0])
    rows += [
        factory.make_cost_only_row(model, dataset="wide", study="costs") for model in models[:8]
    ]
    details = factory.make_details_by_cell(rows)
    table, summary_table = factory.make_table(*rows), factory.make_table(*rows[:1000])
    check_report(
        "Summary of 1,000 cells", lambda: write_summary(summary_table, output_directory / "summary")
    )
    label = f"Report of {len(table):,} cells"
    passed = check_report(label, lambda: write_report(table, details, output_directory / "report"))
    return int(not passed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else temporary_directory)))
