import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from torch.testing import assert_close

from models import denots


def test_spline_midpoints_match_scipy():
    values = torch.randn(17)
    spline = CubicSpline(np.arange(17), values, bc_type="natural")
    np.testing.assert_allclose(
        denots.make_spline_midpoint_matrix(17) @ values, spline(np.arange(16) + 0.5), atol=1e-5
    )


@pytest.mark.parametrize("solver", ["rk4", "midpoint"])
def test_forecast_matches_scipy_ode_solution(task, batch, solver):
    model = denots.DeNOTS(denots.DeNOTSConfig(solver=solver), task).requires_grad_(False)
    spline = CubicSpline(np.arange(48), batch.past[0], bc_type="natural")

    def compute_derivative(t, h):
        calendar = [np.interp(t, np.arange(60), column) for column in batch.calendar[0].T]
        control = torch.tensor([*spline(min(t, 47)), *calendar]).float()
        return model.cell(control, -torch.tensor(h).float()).numpy() * 5 / 48

    start = model.start(batch.past[0, 0]).numpy()
    states = solve_ivp(
        compute_derivative, (0, 59), start, t_eval=np.arange(48, 60), rtol=1e-5, max_step=0.5
    ).y
    expected = model.head(torch.tensor(states.T).float())[:, :3]
    assert_close(model.forecast(batch, 2).mean[0], expected, atol=3e-3, rtol=0)
