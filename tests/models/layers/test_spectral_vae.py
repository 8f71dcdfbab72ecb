import torch
from torch.testing import assert_close

from models.layers.spectral_vae import ComplexVAE, Gaussian, SpectralDimensions


def test_kl_divergences_match_pytorch():
    mean, variance = torch.randn(50, 8), torch.rand(50, 8) + 0.1
    normal, kl = torch.distributions.Normal, torch.distributions.kl_divergence
    posterior = normal(mean, variance.sqrt())
    assert_close(Gaussian(mean, variance).compute_kl(), kl(posterior, normal(0, 1)).mean())
    # CN(0, 1) is two real coordinates of variance one half.
    complex_kl = ComplexVAE(SpectralDimensions(1, 4, 4, 3, 3)).compute_kl(Gaussian(mean, variance))
    assert_close(complex_kl, 2 * kl(posterior, normal(0, 0.5**0.5)).mean())
