from dataclasses import replace

import numpy as np
import pytest

from bench.data.dataset import Split
from bench.data.synthetic import generate_dataset, generate_panel
from bench.errors import UserError


def test_short_dataset_error_includes_required_row_count():
    with pytest.raises(UserError, match=r"10 validation rows.*about 240 rows"):
        generate_dataset(100, 1).require_windows(10, 24)


def test_default_split_is_70_10_20():
    assert Split.from_fractions(52_696) == (36_887, 42_157, 52_696)


@pytest.mark.parametrize("seed", range(5))
def test_span_split_is_the_last_position_within_each_fraction_of_rows(seed):
    starts, lengths = np.random.default_rng(seed).integers(1, 80, (2, 1 + 3 * seed))
    positions = np.concatenate([np.arange(s, s + n) for s, n in zip(starts, lengths, strict=True)])
    expected = [
        max(end for end in range(positions.max() + 2) if (positions < end).sum() <= row_count)
        for row_count in Split.from_fractions(len(positions), 0.6, 0.3)
    ]
    assert list(Split.from_spans(starts, lengths, 0.6, 0.3)) == expected


def test_span_split_of_one_item_equals_fraction_split():
    assert Split.from_spans(np.array([0]), np.array([997])) == Split.from_fractions(997)


def test_widened_split_holds_a_horizon_in_validation_and_test():
    dataset = generate_panel([(0, 40), (0, 40), (10, 30)])
    assert dataset.split == (29, 32, 40)
    assert dataset.widen_split(3) is dataset
    assert dataset.widen_split(10).split == (20, 30, 40)


def test_digest_depends_on_item_start():
    dataset = generate_panel([(1, 40)])
    assert replace(dataset, item_spans=np.array([[0, 40]])).digest != dataset.digest
