import torch
from torch.nn import functional
from torch.testing import assert_close

from models.layers.decomposed_transformer import CircularConvolution


def test_circular_convolution_matches_conv1d():
    layer, values = CircularConvolution(3, 5), torch.randn(2, 9, 3)
    kernel = layer.weight.view(5, 3, 3).mT
    padded = functional.pad(values.mT, (1, 1), "circular")
    assert_close(layer(values), functional.conv1d(padded, kernel).mT)
