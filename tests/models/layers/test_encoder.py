import pytest
import torch
from torch import nn
from torch.testing import assert_close

from models.layers.encoder import EncoderLayer


@pytest.mark.parametrize("token_count", [1, 11, 40])
def test_encoder_layer_matches_pytorch(token_count):
    layer = EncoderLayer(32, 4, 48, 0.0, nn.ReLU)
    reference = nn.TransformerEncoderLayer(32, 4, 48, 0.0, batch_first=True)
    for parameter, reference_parameter in zip(
        layer.parameters(), reference.parameters(), strict=True
    ):
        reference_parameter.data.copy_(parameter)
    inputs = torch.randn(5, token_count, 32)
    assert_close(layer(inputs), reference(inputs))
    assert_close(layer.attend(inputs[:, :7], layer.qkv(inputs))[0], reference(inputs)[:, :7])
    assert_close(layer.encode_last_token(inputs), reference(inputs)[:, -1])
