import numpy as np
import pytest
import torch
from scipy import stats

from models.layers.copula import fit_mixture_weights, sample_logistic_paths


@pytest.mark.parametrize("decay", [0.0, 0.7, 0.97])
def test_path_sums_match_variance_of_error_sums(autoregression_factory, decay):
    errors = autoregression_factory(decay, (48, 3000, 1))
    weights = fit_mixture_weights(torch.tensor(errors).float().transpose(0, 1))
    paths = sample_logistic_paths(weights, 48, 4000)[:, 0].double().numpy()
    quantiles = stats.logistic.ppf(np.arange(1, 4001) / 4001)
    np.testing.assert_allclose(np.sort(paths), np.tile(quantiles, (48, 1)), atol=1e-5)
    normal = stats.norm.ppf(stats.logistic.cdf(paths))
    for step_count in (4, 48):
        correlations = decay ** np.abs(np.subtract.outer(*[np.arange(step_count)] * 2))
        assert normal[:step_count].sum(0).std() == pytest.approx(
            np.sqrt(correlations.sum()), rel=0.1
        )
