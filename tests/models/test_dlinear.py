import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from models.dlinear import DLinear


@pytest.mark.parametrize("window_count", [1, 50])
def test_forward_equals_sum_of_trend_and_seasonal_branches(task, window_count):
    model, past = DLinear(DLinear.Config(), task), torch.randn(window_count, 48, 3)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    trend = functional.avg_pool1d(functional.pad(past.mT, (12, 12), "replicate"), 25, 1)
    assert_close(model(past).mT, model.trend(trend) + model.seasonal(past.mT - trend))
