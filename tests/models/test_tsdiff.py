import pytest
import torch

from models import tsdiff


@pytest.mark.parametrize(
    "sample",
    [tsdiff.sample_ddpm, lambda predict_noise, x: tsdiff.sample_dpm_solver(predict_noise, x, 8)],
)
def test_samplers_recover_a_gaussian_from_its_exact_score(sample):
    def predict_noise(x, step):
        alpha_bar = float(tsdiff.ALPHA_BARS[step])
        return (
            (x - 0.4 * alpha_bar**0.5) * (1 - alpha_bar) ** 0.5 / (0.25 * alpha_bar + 1 - alpha_bar)
        )

    samples = sample(predict_noise, torch.randn(50_000))
    assert (samples.mean(), samples.std()) == pytest.approx((0.4, 0.5), abs=0.035)
