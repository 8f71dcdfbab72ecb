import math

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from models import autoformer


@pytest.mark.parametrize("source_steps", [13, 20, 31])
def test_auto_correlation_aggregates_values_at_top_lags(source_steps):
    layer = autoformer.AutoCorrelation(autoformer.AutoformerConfig(width=8, factor=1)).eval()
    queries, source = torch.randn(1, 20, 8), torch.randn(1, source_steps, 8)
    query = layer.query(queries)
    key, value = (
        functional.pad(projection(source), (0, 0, 0, 20 - source_steps))
        for projection in (layer.key, layer.value)
    )
    scores = torch.stack([(query.roll(-lag, 1) * key).sum(1).mean() for lag in range(20)])
    top_scores = scores.topk(int(math.log(20)))
    rolled = [
        weight * value.roll(-int(lag), 1)
        for weight, lag in zip(top_scores.values.softmax(0), top_scores.indices, strict=True)
    ]
    assert_close(layer(queries, source), layer.out(sum(rolled)))
