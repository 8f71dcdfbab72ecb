import torch
from torch.nn import functional
from torch.testing import assert_close

from models import scinet
from models.batch import Task


def test_grouped_convolutions_match_recursive_tree():
    stack = scinet.Stack(scinet.SCINetConfig(expansion=2), 3, 48, 12).eval()

    def apply_unit(units, index, values):
        first_convolution, second_convolution = units[1], units[4]
        hidden_rows, output_rows = slice(6 * index, 6 * index + 6), slice(3 * index, 3 * index + 3)
        padded = functional.pad(values, (3, 3), "replicate")
        hidden = functional.leaky_relu(
            functional.conv1d(
                padded, first_convolution.weight[hidden_rows], first_convolution.bias[hidden_rows]
            )
        )
        return functional.conv1d(
            hidden, second_convolution.weight[output_rows], second_convolution.bias[output_rows]
        ).tanh()

    def apply_tree(values, depth=0, block=0):
        if depth == 3:
            return values
        scale, shift, even_index, odd_index = (
            stack.scaling[depth],
            stack.shifting[depth],
            2 * block,
            2 * block + 1,
        )
        even, odd = values[..., ::2], values[..., 1::2]
        even, odd = (
            even * apply_unit(scale, odd_index, odd).exp(),
            odd * apply_unit(scale, even_index, even).exp(),
        )
        even, odd = (
            even + apply_unit(shift, odd_index, odd),
            odd - apply_unit(shift, even_index, even),
        )
        return torch.stack(
            [apply_tree(even, depth + 1, even_index), apply_tree(odd, depth + 1, odd_index)], -1
        ).flatten(-2)

    series = torch.randn(2, 3, 48)
    assert_close(stack(series), stack.head(apply_tree(series) + series))


def test_wide_task_is_skipped_below_the_paper_budget():
    config, task = scinet.SCINetConfig(), Task(96, 24, channels=129, series=129, period=24)
    reason = scinet.SCINet.skip_reason(config, task, "standard")
    assert "129 channels is over its limit of 128" in reason
    assert scinet.SCINet.skip_reason(config, task, "paper") is None
