import numpy as np
import torch
from torch.testing import assert_close

from models.layers.kalman import KalmanFilter, compute_cholesky


def test_batched_filter_matches_per_window_kalman_equations():
    layer = KalmanFilter(3)
    for weight in layer.parameters():
        weight.data += 0.3 * torch.randn(3, 3)
    initial_state, controls, observations = (
        torch.randn(2, 3),
        torch.randn(2, 4, 3),
        torch.randn(2, 4, 3),
    )
    states, covariances = (
        tensor.detach().numpy() for tensor in layer(initial_state, controls, observations)
    )
    a, g, h, q, r = (weight.detach().numpy() for weight in layer.parameters())
    for window in range(2):
        z, p = initial_state[window].numpy(), np.eye(3)
        for k in range(4):
            z, p = a @ z + g @ controls[window, k].numpy(), a @ p @ a.T + q @ q.T
            gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + r @ r.T)
            z, p = z + gain @ (observations[window, k].numpy() - h @ z), (np.eye(3) - gain @ h) @ p
            np.testing.assert_allclose(states[window, k], z, atol=1e-4)
            np.testing.assert_allclose(covariances[k], p, atol=1e-4)


def test_cholesky_factorizes_a_singular_covariance():
    matrices = torch.stack([torch.ones(4, 4), 2 * torch.eye(4)])
    factors = compute_cholesky(matrices)
    assert (factors.diagonal(0, 1, 2) > 0).all()
    assert_close(factors @ factors.mT, matrices, atol=1e-4, rtol=0)
