import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from bench.evaluation.flops import count_flops
from models.layers.decomposition import ExponentialAverage, make_moving_average


@pytest.mark.parametrize(
    ("step_count", "kernel_size"),
    [(96, 25), (96, 24), (7, 25), (5, 1), (768, 25), (768, 24), (200, 1), (200, 301)],
)
def test_moving_average_uses_replicate_padding(step_count, kernel_size):
    values = torch.randn(2, step_count, 3)
    padded = functional.pad(values.mT, (kernel_size // 2, (kernel_size - 1) // 2), "replicate")
    assert_close(
        make_moving_average(step_count, kernel_size)(values),
        functional.avg_pool1d(padded, kernel_size, 1).mT,
    )


def test_long_moving_average_flops_are_linear_in_length():
    layer = make_moving_average(5000, 25)
    assert count_flops(layer, layer, torch.randn(1, 5000, 3)).flops == 2 * 5000 * 3 * 25


def test_exponential_average_matches_recurrence():
    values = torch.randn(2, 96, 3)
    smoothed = [values[:, 0]]
    for step in range(1, 96):
        smoothed.append(0.3 * values[:, step] + 0.7 * smoothed[-1])
    assert_close(ExponentialAverage(96, 0.3)(values), torch.stack(smoothed, 1))
