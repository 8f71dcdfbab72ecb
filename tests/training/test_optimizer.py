import torch

from bench.training.optimizer import AdamW


def test_adamw_matches_torch_optim():
    torch.manual_seed(0)
    initial_values = [torch.randn(5, 3), torch.randn(4, dtype=torch.complex64), torch.randn(2)]
    actual, expected = (
        [torch.nn.Parameter(value.clone()) for value in initial_values] for _ in range(2)
    )
    optimizer = AdamW(actual, 0.1)
    reference_optimizer = torch.optim.AdamW(expected, 0.05, weight_decay=0.1)
    for step in range(6):
        reference_optimizer.zero_grad()
        for weights in (actual, expected):  # the last parameter has a gradient only in odd steps
            sum(weight.t().abs().pow(3).sum() for weight in weights[: 2 + step % 2]).backward()
        optimizer.step(0.05)
        reference_optimizer.step()
    torch.testing.assert_close(actual, expected)
