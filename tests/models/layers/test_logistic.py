import numpy as np
import properscoring
import pytest
import torch
from scipy import stats

from models.layers.logistic import TwoPieceLogistic


@pytest.mark.parametrize("skew", [-0.8, 0.0, 0.5])
def test_closed_forms_match_numerical_quantile_estimates(skew):
    z = stats.logistic.ppf((np.arange(4000) + 0.5) / 4000)
    values = 1 + 2 * (z + skew * np.abs(z))
    distribution = TwoPieceLogistic(*torch.tensor([1, 2, skew], dtype=torch.float64))
    assert float(distribution.mean) == pytest.approx(values.mean(), abs=1e-3)
    np.testing.assert_allclose(1 + distribution.compute_deviations(torch.tensor(z)), values)
    np.testing.assert_allclose(distribution.standardize(torch.tensor(values)), z, atol=1e-9)
    for observation in (-9.0, 0.5, 1.0, 4.0):
        expected = properscoring.crps_ensemble(observation, values)
        assert float(distribution.compute_crps(torch.tensor(observation))) == pytest.approx(
            expected, abs=1e-3
        )
