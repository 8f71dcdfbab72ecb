"""The regression gate: record a suite's results, and check a later run against them."""

from bench.reporting.gate.baseline import Baseline, make_baseline, read_baseline, write_baseline
from bench.reporting.gate.compare import compare_with_baseline
from bench.reporting.gate.verdict import Finding, Verdict

__all__ = [
    "Baseline",
    "Finding",
    "Verdict",
    "compare_with_baseline",
    "make_baseline",
    "read_baseline",
    "write_baseline",
]
