import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from models.layers.norm import AffineInstanceNorm, normalize_instances


def test_instance_normalization_standardizes_and_is_invertible():
    past = torch.randn(4, 50, 3) * 7 + 3
    normalized, stats = normalize_instances(past)
    assert_close(normalized, functional.instance_norm(past.mT, eps=1e-5).mT)
    assert_close(stats.denormalize(normalized), past)
    affine = AffineInstanceNorm(5)
    nn.init.uniform_(affine.gain, 0.5, 2)
    nn.init.normal_(affine.offset)
    normalized, stats = affine(past, torch.tensor([4, 0, 2]).expand(4, -1))
    assert_close(normalized.mean(1), affine.offset[[4, 0, 2]].expand(4, -1))
    assert_close(stats.denormalize(normalized), past)
