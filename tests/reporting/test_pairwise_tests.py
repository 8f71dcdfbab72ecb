import numpy as np
import pytest

from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import split_comparison_groups
from bench.reporting.details_reader import DetailsReader
from bench.reporting.pairwise_tests import compute_variant_effects, run_pairwise_tests
from bench.reporting.sections.significance import describe_top_pair_tests
from bench.reporting.study import collect_studies
from tests.reporting.factory import make_details_by_cell, make_row, make_table, make_variant_row


def compare_models(scales_by_model, **columns):
    rows = [
        make_row(model, scale, seed=seed, **columns)
        for model, scales in scales_by_model.items()
        for seed, scale in enumerate(scales)
    ]
    comparison = Comparison(*split_comparison_groups(make_table(*rows)))
    details_reader = DetailsReader(make_details_by_cell(rows, include_figures=False))
    return comparison, run_pairwise_tests(comparison, details_reader)


def make_study_rows(variant_scales, default_scales=(1, 1, 1), **columns):
    return [
        make_row("m", scale, seed=seed, settings='{"train.rate": 1}')
        for seed, scale in enumerate(default_scales)
    ] + [
        make_variant_row(
            "m", "parts", "without", {"model.part": False}, scale, seed=seed, **columns
        )
        for seed, scale in enumerate(variant_scales)
    ]


def compute_effect(rows, details=None):
    details = make_details_by_cell(rows, include_figures=False) if details is None else details
    (study,) = collect_studies(*split_comparison_groups(make_table(*rows)))
    (effect,) = compute_variant_effects(study, DetailsReader(details)).values()
    return effect


def test_difference_is_significant_only_beyond_the_seed_variance():
    scales = {"a": (1, 1, 1), "b": (0.9, 1.1, 1.6), "c": (2, 2.01, 2.02)}
    comparison, results = compare_models(scales)
    (task_results,) = results.values()
    assert (task_results["a", "b"].sign, task_results["a", "c"].sign) == (0, -1)
    assert "is not significant" in describe_top_pair_tests(comparison, results)


def test_description_names_the_significantly_better_model():
    description = describe_top_pair_tests(*compare_models({"a": [1], "b": [1.5]}))
    assert "significant in favour of a." in description


def test_description_reports_a_test_period_that_is_too_short():
    description = describe_top_pair_tests(*compare_models({"a": [1], "b": [1.5]}, windows=10))
    assert "too short" in description


@pytest.mark.parametrize(
    ("variant_scales", "expected_verdict"),
    [
        ((1.2, 1.21, 1.19), "worse"),
        ((0.8, 0.81, 0.79), "better"),
        ((1.0, 1.001, 0.999), "no detectable effect"),
        ((1.6, 1.1, 0.9), "no detectable effect"),
        ((1.2,), "perhaps worse: one seed"),
    ],
)
def test_variant_verdict_and_relative_change(variant_scales, expected_verdict):
    effect = compute_effect(make_study_rows(variant_scales))
    assert effect.verdict == expected_verdict
    assert effect.relative_change == pytest.approx(np.mean(variant_scales) - 1, abs=1e-5)


def test_pairing_by_seed_removes_the_common_seed_variance():
    rows = make_study_rows((1.1, 1.6, 2.1), default_scales=(1.0, 1.5, 2.0))
    assert compute_effect(rows).verdict == "worse"


def test_error_spike_common_to_all_seeds_is_not_significant():
    rows = make_study_rows((1, 1, 1))
    details = make_details_by_cell(rows, include_figures=False)
    for row in rows[3:]:
        errors = details[row["cell_id"]].by_block["mse"]
        errors[50:60] = [5 * error for error in errors[50:60]]
    effect = compute_effect(rows, details)
    assert effect.relative_change > 0.1
    assert effect.verdict == "no detectable effect"


def test_untested_verdict_gives_the_reason():
    rows = make_study_rows((2, 2, 2))
    assert compute_effect(rows, {}).verdict == "not tested: no errors by window"
    assert compute_effect(rows[3:]).verdict == "not tested: no shared seed"
    retuned_rows = make_study_rows((2, 2, 2), settings='{"train.rate": 2}')
    assert compute_effect(retuned_rows).verdict == "not tested: train.rate also differs"


def test_variant_is_not_tested_against_a_default_of_other_code():
    rows = make_study_rows((2, 2, 2), source_hash="new")
    assert compute_effect(rows).verdict == "not tested: no shared seed"
