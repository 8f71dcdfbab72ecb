import pytest
import torch

from models import decovae


def test_roughness_of_linear_and_quadratic_trajectories():
    time = torch.arange(10.0)[:, None]
    assert [decovae.compute_roughness(3 * time, order) for order in (1, 2)] == [9, 0]
    assert decovae.compute_roughness(time**2, 2) == 4


@pytest.mark.parametrize("seed", range(20))
def test_latent_smoothness_bounds_the_hodrick_prescott_penalty(seed):
    """Theorem III.1, for a decoder of full column rank and lambda = alpha2 / sigma_min^2."""
    torch.manual_seed(seed)
    decoder, latent = torch.randn(9, 4).double(), torch.randn(40, 4).double().cumsum(0)
    largest, *_, smallest = torch.linalg.svdvals(decoder) ** 2
    latent_penalty = decovae.compute_roughness(latent, 2) * 38 * 4
    difference = (latent @ decoder.T).diff(2, dim=0).square().sum() / smallest - latent_penalty
    assert 0 <= difference <= (largest / smallest - 1) * latent_penalty


def test_amp_phase_rejects_nonzero_spectral_weight():
    with pytest.raises(ValueError, match=r"spectral_weight must be 0 .* amp_phase, got 0\.1"):
        decovae.DecoVAEConfig(seasonal_module="amp_phase", spectral_weight=0.1)
