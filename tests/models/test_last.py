import torch
from torch.testing import assert_close

from models import last


def test_components_match_reference_operation_order(task):
    model = last.LaST(last.LaSTConfig(latent=8), task)
    trend, seasonal = torch.randn(2, 4, 48, 8)
    resampled = torch.fft.irfft(torch.fft.rfft(seasonal, dim=1), 60, dim=1)[:, -12:]
    components = model._predict_components(trend, seasonal)
    assert_close(components["trend"], model.trend.head(model.over_time(trend.mT).mT))
    assert_close(components["seasonal"], model.seasonal.head(resampled))


def test_autocorrelation_matches_known_values():
    values = torch.tensor([1.0, 2, 3, 6])[None, :, None]  # centered: -2, -1, 0, 3
    assert_close(
        last.compute_autocorrelation(values).flatten(), torch.tensor([2 / 3, -3 / 2, -6]) / 3.5
    )
