import pytest
import torch

from models.layers.dropout import Dropout


@pytest.mark.parametrize("rate", [0.01, 0.3, 0.9])
def test_dropout_is_unbiased_independent_and_seeded(rate):
    layer, ones = Dropout(rate), torch.ones(1001, 999)
    first, second = layer(ones), layer(ones)
    assert (first == 0).float().mean() == pytest.approx(rate, abs=0.002)
    assert first.mean() == pytest.approx(1, abs=0.012)
    pairs = torch.stack([first[:, :-1], first[:, 1:], second[:, 1:]]).flatten(1)
    assert (torch.corrcoef(pairs) - torch.eye(3)).abs().max() < 0.005
    torch.manual_seed(0)
    assert torch.equal(layer(ones), first)
    assert layer.eval()(ones) is ones
