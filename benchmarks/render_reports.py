"""Render each result table in reports/published as a report in reports/rendered.

Usage: python benchmarks/render_reports.py [SUITE ...]
"""

import argparse
from pathlib import Path

import bench

REPORTS_DIRECTORY = Path(__file__).parents[1] / "reports"


def main() -> None:
    tables = {
        path.parent.name: path for path in sorted(REPORTS_DIRECTORY.glob("published/*/results.csv"))
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", choices=tables, help="default: all published suites")
    parser.add_argument("--out", type=Path, default=REPORTS_DIRECTORY / "rendered")
    options = parser.parse_args()
    for suite in options.suites or tables:
        print(bench.report(results=tables[suite], out=options.out / suite), flush=True)


if __name__ == "__main__":
    main()
