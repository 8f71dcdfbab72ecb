"""K2VAE's learned Kalman filter."""

import torch
from torch import Tensor, nn


def compute_cholesky(covariances: Tensor) -> Tensor:
    """Compute Cholesky factors, with diagonal jitter if a matrix is not positive definite.

    The jitter raises each matrix's smallest eigenvalue to at least 1e-6 times its largest one, and
    to at least 1e-6.

    Args:
        covariances: Symmetric matrices, (M, D, D).

    Returns:
        Lower-triangular factors, (M, D, D).
    """
    factors, error_codes = torch.linalg.cholesky_ex(covariances)
    if not error_codes.any():
        return factors
    with torch.no_grad():
        eigenvalues = torch.linalg.eigvalsh(covariances.nan_to_num())
        # Rounding in float32 is relative to the largest eigenvalue.
        min_eigenvalue = 1e-6 * eigenvalues[:, -1].clamp(min=1)
        jitter = (min_eigenvalue - eigenvalues[:, 0]).clamp(min=0)[:, None, None]
    identity = torch.eye(covariances.shape[-1], device=covariances.device)
    return torch.linalg.cholesky_ex(covariances + jitter * identity).L


class KalmanFilter(nn.Module):
    """A Kalman filter with learned matrices. States are row vectors.

    The covariances and gains do not depend on the data, so they are computed once per batch.

    Args:
        state_width: The dimension of the state, D.
    """

    def __init__(self, state_width: int) -> None:
        super().__init__()
        self.transition, self.control, self.observation, self.process_root, self.noise_root = (
            nn.Parameter(torch.eye(state_width)) for _ in range(5)
        )

    def forward(
        self, state: Tensor, controls: Tensor, observations: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Run M prediction and update steps.

        Args:
            state: The initial state, (B, D).
            controls: The control input of each step, (B, M, D).
            observations: The observation of each step, (B, M, D).

        Returns:
            The filtered states, (B, M, D), and their covariances, (M, D, D).
        """
        transition, observation_matrix = self.transition, self.observation
        process_covariance = self.process_root @ self.process_root.T
        noise_covariance = self.noise_root @ self.noise_root.T
        covariance = identity = torch.eye(len(transition), device=transition.device)
        states, covariances = [], []
        control_terms = (controls @ self.control.T).unbind(1)
        for control_term, observation in zip(control_terms, observations.unbind(1), strict=True):
            state = state @ transition.T + control_term
            covariance = transition @ covariance @ transition.T + process_covariance
            cross_covariance = observation_matrix @ covariance
            innovation_covariance = cross_covariance @ observation_matrix.T + noise_covariance
            gain = torch.linalg.solve_ex(innovation_covariance, cross_covariance).result.T
            state = state + (observation - state @ observation_matrix.T) @ gain.T
            update_matrix = identity - gain @ observation_matrix
            covariance = (
                update_matrix @ covariance @ update_matrix.T + gain @ noise_covariance @ gain.T
            )
            covariance = (covariance + covariance.T) / 2
            states.append(state)
            covariances.append(covariance)
        return torch.stack(states, 1), torch.stack(covariances)
