"""DeNOTS (Kuleshov et al., ICLR 2026), adapted for sampling with a Gaussian head."""

from typing import Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import CALENDAR_FEATURE_COUNT, Batch, Forecast, Target, Task
from models.contract import Forecaster
from models.layers.linear import Linear
from models.settings import Choice, Float, Options, Recipe, make_one_cycle_overrides


class DeNOTSConfig(Options):
    """The `model.` options, which docs/models/denots.md describes."""

    hidden: PositiveInt = 32
    depth: PositiveFloat = 5.0  # the lookback spans this many time units
    solver: Literal["rk4", "midpoint"] = "rk4"


def make_spline_midpoint_matrix(step_count: int) -> Tensor:
    """Build the matrix that evaluates a natural cubic spline halfway between its knots.

    Args:
        step_count: The number of evenly spaced knots, T.

    Returns:
        A (T-1, T) matrix that maps the knot values to the midpoint values.
    """
    knots = torch.eye(step_count, dtype=torch.float64)
    second_difference = knots.diff(2, dim=0)
    system = (second_difference + 6 * knots[1:-1])[:, 1:-1]
    curvature = functional.pad(torch.linalg.solve(system, 6 * second_difference), (0, 0, 1, 1))
    return ((knots[:-1] + knots[1:]) / 2 - (curvature[:-1] + curvature[1:]) / 16).float()


class DeNOTS(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) by integrating dh/dt = GRU(x(t), -h) over the window."""

    Config = DeNOTSConfig
    recipe = Recipe(
        batch_size=128,
        epochs=50,
        steps_per_epoch=256,
        patience=10,
        schedule="plateau",
        decay=0.1,
        decay_after=3,
        monitor="crps",
        validation_windows=256,
        validation_samples=32,
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(2e-2, 4, 150),
            "model.solver": "midpoint",
            "train.gradient_clip": 1.0,
            "train.validation_samples": 8,
        },
        "smoke": {"train.steps_per_epoch": 3},
    }
    search_space = {
        "train.learning_rate": Float(1e-3, 5e-2, log=True),
        "model.depth": Choice((5.0, 15.0, 30.0)),
    }
    effort = 60.0

    midpoint_matrix: Tensor

    def __init__(self, config: DeNOTSConfig, task: Task) -> None:
        super().__init__(config, task)
        self.register_buffer(
            "midpoint_matrix", make_spline_midpoint_matrix(task.lookback), persistent=False
        )
        self.start = Linear(task.channels, config.hidden)
        self.cell = nn.GRUCell(task.channels + CALENDAR_FEATURE_COUNT, config.hidden)
        self.head = Linear(config.hidden, 2 * task.channels)

    @property
    def sampler(self) -> str:
        return {"rk4": "RK4", "midpoint": "explicit midpoint"}[self.config.solver]

    def _build_control_path(self, batch: Batch) -> tuple[tuple[Tensor, ...], tuple[Tensor, ...]]:
        """Return x(t) at each step and each midpoint. The horizon repeats the last past value."""
        last_value_padding = batch.past[:, -1:].expand(-1, self.task.horizon, -1)
        calendar = batch.calendar
        knot_inputs = [torch.cat([batch.past, last_value_padding], 1), calendar]
        calendar_midpoints = (calendar[:, :-1] + calendar[:, 1:]) / 2
        midpoint_inputs = [
            torch.cat([self.midpoint_matrix @ batch.past, last_value_padding], 1),
            calendar_midpoints,
        ]
        return torch.cat(knot_inputs, -1).unbind(1), torch.cat(midpoint_inputs, -1).unbind(1)

    def _predict_distribution(self, batch: Batch) -> tuple[Tensor, Tensor]:
        # The state is stored as g = -h, which is the cell's input, so dg/dt = -cell(x, g).
        dt, cell = -self.config.depth / self.task.lookback, self.cell
        knot_inputs, midpoint_inputs = self._build_control_path(batch)
        state, states = -self.start(batch.past[:, 0]), []
        for start_input, midpoint_input, end_input in zip(
            knot_inputs, midpoint_inputs, knot_inputs[1:], strict=False
        ):
            k1 = cell(start_input, state)
            slope = cell(midpoint_input, state.add(k1, alpha=dt / 2))
            if self.config.solver == "rk4":
                k3 = cell(midpoint_input, state.add(slope, alpha=dt / 2))
                slope = (k1 + 2 * (slope + k3) + cell(end_input, state.add(k3, alpha=dt))) / 6
            state = state.add(slope, alpha=dt)
            states.append(state)
        mean, scale = self.head(-torch.stack(states[-self.task.horizon :], 1)).chunk(2, -1)
        return mean, functional.softplus(scale) + 1e-3

    def loss(self, batch: Batch, target: Target) -> Tensor:
        mean, scale = self._predict_distribution(batch)
        return target.mean(scale.log() + ((target.values - mean) / scale).square() / 2)

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        mean, scale = self._predict_distribution(batch)
        paths = torch.randn(samples, *mean.shape, device=mean.device).mul_(scale).add_(mean)
        return Forecast(paths.transpose(0, 1), mean, mean)
