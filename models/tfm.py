"""Trajectory Flow Matching (Zhang et al., NeurIPS 2024), adapted to keep a nonzero variance."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import CALENDAR_FEATURE_COUNT, Batch, Forecast, Target, Task, compute_masked_mean
from models.contract import Forecaster, Phase
from models.layers.linear import Linear, make_mlp
from models.settings import Choice, Float, Options, Recipe, make_one_cycle_overrides

_TIME_ENCODING_WIDTH = 20
_MAX_MAGNITUDE = 100.0  # in standardized units; keeps a diverging rollout finite


class TFMConfig(Options):
    """The `model.` options, which docs/models/tfm.md describes."""

    hidden: PositiveInt = 256
    layers: PositiveInt = 3
    memory: PositiveInt = 24  # past observations in the context, including the current one
    pairs: PositiveInt = 24  # intervals sampled from each window per training step
    solver_steps: PositiveInt = 9


class TFM(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) by integrating a learned SDE one interval at a time.

    Within an interval, u runs from 0 to 1 and dx = (x1_hat - x) / (1 - u) du + g dW.
    """

    Config = TFMConfig
    recipe = Recipe(
        epochs=200, patience=10, monitor="crps", validation_windows=64, validation_samples=16
    )
    sizes = {
        "standard": {**make_one_cycle_overrides(3e-3), "model.hidden": 64, "model.solver_steps": 3},
        "smoke": {
            "model.hidden": 16,
            "model.layers": 1,
            "model.memory": 4,
            "model.solver_steps": 1,
        },
    }
    search_space = {
        "train.learning_rate": Float(3e-4, 1e-2, log=True),
        "model.memory": Choice((4, 24, 48)),
    }
    effort = 30.0
    max_values = 16_000

    time_encodings: Tensor

    def __init__(self, config: TFMConfig, task: Task) -> None:
        super().__init__(config, task)
        self.memory_length = min(config.memory, task.lookback)
        times = torch.linspace(0, 1, task.lookback + task.horizon)[:, None]
        frequency_count = _TIME_ENCODING_WIDTH // 2
        angles = times * 0.012 ** (-torch.arange(frequency_count) / frequency_count)
        encodings = (torch.cat([angles.sin(), angles.cos()], 1) + 1) / 2
        self.register_buffer("time_encodings", encodings, persistent=False)

        context_width = (
            self.memory_length * task.channels + CALENDAR_FEATURE_COUNT + _TIME_ENCODING_WIDTH
        )
        widths = [*[config.hidden] * config.layers, task.channels]
        # The flow network's first layer is split, so the context is encoded once per interval.
        self.flow = nn.ModuleDict(
            {
                "context": Linear(context_width, config.hidden),
                "state": Linear(task.channels + 1, config.hidden, bias=False),
                "rest": nn.Sequential(nn.SELU(), make_mlp(*widths, activation=nn.SELU)),
            }
        )
        self.noise = make_mlp(context_width, *widths, activation=nn.SELU)

    @property
    def sampler(self) -> str:
        return f"Euler-Maruyama, {self.config.solver_steps} steps an interval"

    def _build_time_features(self, batch: Batch) -> Tensor:
        return torch.cat([batch.calendar, self.time_encodings.expand(len(batch.past), -1, -1)], -1)

    def _compute_velocity(self, encoded: Tensor, displacement: Tensor, u: Tensor) -> Tensor:
        """Return (x1_hat - x) / (1 - u), where `displacement` is x minus the last observation."""
        return self.flow["rest"](encoded + self.flow["state"](torch.cat([displacement, u], -1)))

    def _compute_diffusion(self, context: Tensor) -> Tensor:
        return functional.softplus(self.noise(context))

    def _sample_intervals(
        self, batch: Batch, target: Target
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """Return the context, target increment and mask of up to `config.pairs` random steps."""
        values, _ = target.with_past(batch)
        permutation = torch.randperm(self.task.horizon, device=values.device)
        horizon_indices = permutation[: self.config.pairs]
        steps = self.task.lookback + horizon_indices
        offsets = torch.arange(-self.memory_length, 0, device=values.device)
        recent_values = values[:, steps[:, None] + offsets]
        time_features = self._build_time_features(batch)[:, steps]
        context = torch.cat([recent_values.flatten(2), time_features], -1)
        observed = None if target.observed is None else target.observed[:, horizon_indices]
        return context, values[:, steps] - values[:, steps - 1], observed

    def loss(self, batch: Batch, target: Target) -> Tensor:
        context, increment, observed = self._sample_intervals(batch, target)
        u = torch.rand_like(increment[..., :1])
        with torch.no_grad():
            bridge_std = self._compute_diffusion(context) * (u * (1 - u)).sqrt()
            bridge = bridge_std * torch.randn_like(increment)
        displacement = u * increment + bridge
        velocity = self._compute_velocity(self.flow["context"](context), displacement, u)
        predicted = displacement + (1 - u) * velocity
        return compute_masked_mean((predicted - increment).square(), observed)

    def _compute_noise_loss(self, batch: Batch, target: Target) -> Tensor:
        context, increment, observed = self._sample_intervals(batch, target)
        with torch.no_grad():
            zeros = torch.zeros_like(increment)
            encoded = self.flow["context"](context)
            velocity = self._compute_velocity(encoded, zeros, zeros[..., :1])
        variance_error = self._compute_diffusion(context).square() - (velocity - increment).square()
        return compute_masked_mean(variance_error.square(), observed)

    def phases(self) -> list[Phase]:
        return [
            Phase(self.loss, list(self.flow.parameters())),
            Phase(self._compute_noise_loss, list(self.noise.parameters())),
        ]

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        memory_length, du = self.memory_length, 1 / self.config.solver_steps
        paths = functional.pad(batch.past[:, -memory_length:], (0, 0, 0, self.task.horizon))
        paths = paths[:, None].repeat(1, samples, 1, 1)
        time_features = self._build_time_features(batch)[:, self.task.lookback :]
        for step in range(self.task.horizon):
            recent = paths[:, :, step : step + memory_length]
            step_features = time_features[:, step, None].expand(-1, samples, -1)
            context = torch.cat([recent.flatten(2), step_features], -1)
            encoded = self.flow["context"](context)
            noise_scale = self._compute_diffusion(context) * du**0.5
            displacement = torch.zeros_like(noise_scale)
            for index in range(self.config.solver_steps):
                u = torch.full_like(displacement[..., :1], index * du)
                drift = self._compute_velocity(encoded, displacement, u) * du
                noise = torch.randn_like(noise_scale)
                displacement = torch.addcmul(displacement + drift, noise_scale, noise)
            values = recent[:, :, -1] + displacement
            paths[:, :, step + memory_length] = values.clamp(-_MAX_MAGNITUDE, _MAX_MAGNITUDE)
        return Forecast(paths[:, :, memory_length:])
