import numpy as np
import torch

from models.layers.seasonal_profiles import WindowSet, estimate_profiles


def test_profiles_recover_seasonality_under_drift_and_shrink_noise():
    generator, hours = np.random.default_rng(0), np.arange(60 * 168)
    week = np.sin(np.arange(168) * np.pi / 12) - (np.arange(168) >= 120)
    noise = generator.normal(size=(len(hours), 2))
    values = np.stack([week[hours % 168] + hours / 2000 + 0.2 * noise[:, 0], noise[:, 1]], 1)
    phase = torch.arange(0, len(hours) - 192, 11)[:, None] + torch.arange(192)
    observed = torch.tensor(generator.random(values.shape) > 0.1).float()[phase]
    window_values = torch.tensor(values).float()[phase].where(observed > 0, 99)
    series = torch.arange(2).expand(len(phase), 2)
    seasonal_profile, noise_profile = estimate_profiles(
        WindowSet(window_values, observed, phase, series), 2, 7, 24
    ).flatten(1)
    np.testing.assert_allclose(
        seasonal_profile - seasonal_profile.mean(), week - week.mean(), atol=0.1
    )
    assert noise_profile.abs().max() < 0.1  # without shrinkage, it would reach 0.35
