"""Applies the significance test to rows: between models, and between a variant and its default."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bench.reporting.comparison import Comparison
from bench.reporting.details_reader import DetailsReader
from bench.reporting.rows import ReportRow, Task, compute_column_mean, parse_settings
from bench.reporting.significance import (
    SIGNIFICANCE_LEVEL,
    ErrorDifference,
    WindowLayout,
    apply_holm_correction,
    estimate_error_difference,
)
from bench.reporting.study import Study
from bench.result_schema.row import DEFAULT_VARIANT

NO_EFFECT_VERDICT = "no detectable effect"

type DifferenceOrReason = ErrorDifference | str  # a string is the reason that no test was run


@dataclass(frozen=True)
class AdjustedTestResult:
    """A test, with its p-value after Holm's correction."""

    difference: DifferenceOrReason
    adjusted_p_value: float = 1.0

    @property
    def sign(self) -> int:
        """-1 if significantly better than the reference, 1 if worse, otherwise 0."""
        if isinstance(self.difference, str) or self.adjusted_p_value >= SIGNIFICANCE_LEVEL:
            return 0
        return 1 if self.difference.mean > 0 else -1


@dataclass(frozen=True)
class VariantEffect:
    """The effect of one variant on one task."""

    test_result: AdjustedTestResult
    relative_change: float | None  # as a fraction of the default variant's error

    @property
    def verdict(self) -> str:
        """The conclusion, as docs/reports.md defines it."""
        difference = self.test_result.difference
        if isinstance(difference, str):
            return f"not tested: {difference}"
        if difference.p_value >= SIGNIFICANCE_LEVEL:
            return NO_EFFECT_VERDICT
        direction = "worse" if difference.mean > 0 else "better"
        if difference.seed_count < 2:
            return f"perhaps {direction}: one seed"
        return direction if self.test_result.sign else f"perhaps {direction}"


@dataclass(frozen=True)
class _BlockErrors:
    errors: np.ndarray  # (seeds, blocks)
    layout: WindowLayout


# By task and pair of ranked models. The better-ranked model is first; the second is the reference.
type PairwiseResults = dict[Task, dict[tuple[str, str], AdjustedTestResult]]
type VariantEffects = dict[tuple[Task, str], VariantEffect]  # by task and variant


def adjust_p_values(
    differences: list[DifferenceOrReason], get_p_value: Callable[[ErrorDifference], float]
) -> list[AdjustedTestResult]:
    """Apply Holm's correction to a family of tests.

    Args:
        differences: The tests. Those that were not run do not count toward the family's size.
        get_p_value: Selects the p-value to correct.

    Returns:
        One result per test. No adjusted p-value is below the test's `p_value`.
    """
    p_values = [get_p_value(item) for item in differences if isinstance(item, ErrorDifference)]
    adjusted_p_values = iter(apply_holm_correction(p_values))
    return [
        AdjustedTestResult(item)
        if isinstance(item, str)
        else AdjustedTestResult(item, max(next(adjusted_p_values), item.p_value))
        for item in differences
    ]


def run_pairwise_tests(comparison: Comparison, details_reader: DetailsReader) -> PairwiseResults:
    """Test every pair of ranked models on every common task.

    All pairs of a task are corrected together, because the best model is selected from the same
    data. The correction covers only the variance over test windows: three seeds cannot support a
    5% level over 190 pairs, so the variance over seeds is accounted for per pair.

    Args:
        comparison: The ranked models.
        details_reader: The source of the errors by block.

    Returns:
        The results by task and pair. Empty if fewer than two models are ranked.
    """
    pairs = list(combinations(comparison.ranked_names, 2))
    results: PairwiseResults = {}
    for task in comparison.common_tasks if pairs else []:
        errors = {
            name: _read_block_errors(
                comparison.common_rows[name][task], comparison.metric, details_reader
            )
            for name in comparison.ranked_names
        }
        differences = [_compare_errors(errors[first], errors[second]) for first, second in pairs]
        task_results = adjust_p_values(differences, lambda difference: difference.window_p_value)
        results[task] = dict(zip(pairs, task_results, strict=True))
    return results


def compute_variant_effects(study: Study, details_reader: DetailsReader) -> VariantEffects:
    """Test each variant of a study against the default variant.

    Args:
        study: The study.
        details_reader: The source of the errors by block.

    Returns:
        The effects by task and variant, corrected over the study's variants within each task.
    """
    effects = {}
    for task in study.tasks:
        rows = study.get_rows_by_variant(task)
        comparisons = [
            _compare_with_default(rows[name], rows[DEFAULT_VARIANT], study.metric, details_reader)
            for name in study.variants
        ]
        differences = [difference for difference, _ in comparisons]
        results = adjust_p_values(differences, lambda difference: difference.p_value)
        for name, result, (_, change) in zip(study.variants, results, comparisons, strict=True):
            effects[task, name] = VariantEffect(result, change)
    return effects


def _read_block_errors(
    rows: list[ReportRow], metric: str, details_reader: DetailsReader
) -> _BlockErrors | None:
    seed_errors = [details_reader.read_errors(row, "by_block", metric) for row in rows]
    row = rows[0]
    if not (all(seed_errors) and row.windows and row.stride and row.lookback):
        return None
    block_size = details_reader.get_block_size(row)
    if any(len(errors) != -(-row.windows // block_size) for errors in seed_errors):
        return None
    layout = WindowLayout(row.windows, block_size, row.stride, row.lookback + row.horizon)
    return _BlockErrors(np.array(seed_errors, dtype=float), layout)


def _compare_errors(
    candidate: _BlockErrors | None, reference: _BlockErrors | None
) -> DifferenceOrReason:
    if candidate is None or reference is None or candidate.layout != reference.layout:
        return "no errors by window"
    if not np.nansum(reference.errors):
        return "the reference's error is zero"
    difference = estimate_error_difference(candidate.errors, reference.errors, candidate.layout)
    return difference or "the test period is too short"


def _compare_with_default(
    variant_rows: list[ReportRow],
    default_rows: list[ReportRow],
    metric: str,
    details_reader: DetailsReader,
) -> tuple[DifferenceOrReason, float | None]:
    """Return the test and the relative change in `metric`, over the seeds that both finished."""
    default_by_seed = {row.seed: row for row in default_rows if row.is_scored}
    variant_rows = [row for row in variant_rows if row.is_scored and row.seed in default_by_seed]
    if not variant_rows:
        return "no shared seed", None
    default_rows = [default_by_seed[row.seed] for row in variant_rows]
    if confounding_keys := _find_confounding_settings(variant_rows[0], default_rows[0]):
        return f"{confounding_keys[0]} also differs", None
    difference = _compare_errors(
        _read_block_errors(variant_rows, metric, details_reader),
        _read_block_errors(default_rows, metric, details_reader),
    )
    if isinstance(difference, ErrorDifference):
        return difference, difference.relative_change
    variant_mean = compute_column_mean(variant_rows, metric)
    default_mean = compute_column_mean(default_rows, metric)
    if not default_mean or variant_mean is None:
        return difference, None
    return difference, variant_mean / default_mean - 1


def _find_confounding_settings(variant_row: ReportRow, default_row: ReportRow) -> list[str]:
    """Return the settings that differ without an override, as after the default was retuned."""
    variant_settings = parse_settings(variant_row, "settings")
    default_settings = parse_settings(default_row, "settings")
    keys = variant_settings.keys() & default_settings.keys()
    keys -= parse_settings(variant_row, "overrides").keys()
    return sorted(key for key in keys if variant_settings[key] != default_settings[key])
