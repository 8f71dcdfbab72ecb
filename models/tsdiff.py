"""TSDiff-Cond (Kollovieh et al., NeurIPS 2023), in its multivariate form."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Forecast, Target, Task, compute_masked_mean
from models.contract import Forecaster
from models.layers.containers import make_module_list
from models.layers.linear import Linear, make_mlp
from models.layers.norm import Scaling, compute_normalization_stats
from models.layers.sample_batching import compute_chunk_size
from models.layers.state_space import StateSpace
from models.settings import Choice, Float, Options, Recipe, make_one_cycle_overrides

DIFFUSION_STEP_COUNT = 100
BETAS = torch.linspace(1e-4, 0.1, DIFFUSION_STEP_COUNT, dtype=torch.float64)
ALPHA_BARS = (1 - BETAS).cumprod(0)  # the signal's fraction of the variance after each step

NoisePredictor = Callable[[Tensor, int], Tensor]


class TSDiffConfig(Options):
    """The `model.` options, which docs/models/tsdiff.md describes."""

    width: PositiveInt = 64
    modes: PositiveInt = 64
    blocks: PositiveInt = 3
    scaling: Scaling = "mean_absolute"
    sampler: Literal["ddpm", "dpm_solver"] = "ddpm"
    solver_steps: int = Field(10, ge=2, le=DIFFUSION_STEP_COUNT)


def sample_ddpm(predict_noise: NoisePredictor, x: Tensor) -> Tensor:
    """Run ancestral sampling through every diffusion step.

    Args:
        predict_noise: A function from a noisy sample and its diffusion step to the predicted noise.
        x: Standard normal noise, of any shape.

    Returns:
        A sample with the shape of `x`.
    """
    betas, alpha_bars = BETAS.tolist(), ALPHA_BARS.tolist()
    for step in reversed(range(DIFFUSION_STEP_COUNT)):
        noise_weight = betas[step] / math.sqrt(1 - alpha_bars[step])
        x = (x - noise_weight * predict_noise(x, step)) / math.sqrt(1 - betas[step])
        if step:
            variance = betas[step] * (1 - alpha_bars[step - 1]) / (1 - alpha_bars[step])
            x = x + math.sqrt(variance) * torch.randn_like(x)
    return x


def sample_dpm_solver(predict_noise: NoisePredictor, x: Tensor, evaluation_count: int) -> Tensor:
    """Run DPM-Solver++(2M) (Lu et al., 2022), with quadratic step spacing, densest at low noise.

    Args:
        predict_noise: A function from a noisy sample and its diffusion step to the predicted noise.
        x: Standard normal noise, of any shape.
        evaluation_count: The maximum number of calls to `predict_noise`.

    Returns:
        A sample with the shape of `x`.
    """
    alpha, sigma = ALPHA_BARS.sqrt().tolist(), (1 - ALPHA_BARS).sqrt().tolist()
    log_snr = [math.log(signal / noise) for signal, noise in zip(alpha, sigma, strict=True)]
    unique_steps = {
        round((DIFFUSION_STEP_COUNT - 1) * (index / evaluation_count) ** 2)
        for index in range(1, evaluation_count + 1)
    }
    steps = sorted(unique_steps, reverse=True)

    def predict_clean_sample(x: Tensor, step: int) -> Tensor:
        return (x - sigma[step] * predict_noise(x, step)) / alpha[step]

    previous: tuple[Tensor, float] | None = None
    for step, next_step in pairwise(steps):
        log_snr_step = log_snr[next_step] - log_snr[step]
        estimate = current = predict_clean_sample(x, step)
        if previous:
            estimate = current + (current - previous[0]) * (log_snr_step / previous[1] / 2)
        estimate_weight = alpha[next_step] * math.expm1(-log_snr_step)
        x = sigma[next_step] / sigma[step] * x - estimate_weight * estimate
        previous = current, log_snr_step
    return predict_clean_sample(x, steps[-1])


class DenoisingBlock(nn.Module):
    """A gated residual block around a state-space layer.

    Args:
        config: The model's options.
        channel_count: The number of channels, C.
        is_last: Whether this is the last block, which needs no residual projection.
    """

    def __init__(self, config: TSDiffConfig, channel_count: int, is_last: bool) -> None:
        super().__init__()
        width = config.width
        self.step, self.condition = Linear(width, width), Linear(channel_count, width)
        self.norm, self.state_space = nn.LayerNorm(width), StateSpace(width, config.modes)
        self.skip = Linear(width, width)
        self.residual = None if is_last else Linear(width, width)  # the last block's is unused

    def forward(
        self, hidden: Tensor, step: Tensor, condition: Tensor, response: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Compute the residual and skip outputs.

        Args:
            hidden: Hidden features, (..., B, T+L, width).
            step: The diffusion step's embedding, broadcastable to `hidden`.
            condition: The projected, zero-padded lookback, (B, T+L, width).
            response: The state-space layer's frequency response.

        Returns:
            The next block's input and the skip output, each with the shape of `hidden`.
        """
        shifted = hidden + self.step(step)
        mixed = shifted + self.state_space(self.norm(shifted), response) + condition
        gated = mixed.tanh() * mixed.sigmoid()
        return hidden if self.residual is None else hidden + self.residual(gated), self.skip(gated)


class TSDiff(Forecaster):
    """Denoises the full window, (B, T+L, C), conditioned on the lookback; returns the horizon."""

    Config = TSDiffConfig
    recipe = Recipe(
        epochs=50,
        steps_per_epoch=100,
        patience=50,
        gradient_clip=0.5,
        monitor="crps",
        validation_windows=32,
        validation_samples=16,
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(1e-2, 4, 400),
            "model.width": 32,
            "model.modes": 16,
            "model.sampler": "dpm_solver",
            "model.solver_steps": 8,
            "train.batch_size": 16,
            "train.validation_windows": 64,
            "train.validation_samples": 8,
        },
        "smoke": {"model.width": 8, "model.blocks": 1, "model.solver_steps": 3},
    }
    search_space = {
        "train.learning_rate": Float(1e-3, 2e-2, log=True),
        "model.scaling": Choice(("mean_absolute", "instance")),
    }
    effort = 120.0
    max_values = 16_000

    alpha_bars: Tensor
    step_encodings: Tensor

    def __init__(self, config: TSDiffConfig, task: Task) -> None:
        super().__init__(config, task)
        angles = torch.arange(DIFFUSION_STEP_COUNT)[:, None] * 10_000 ** (-torch.arange(64) / 63)
        encodings = torch.cat([angles.sin(), angles.cos()], 1)
        self.register_buffer("step_encodings", encodings, persistent=False)
        self.register_buffer("alpha_bars", ALPHA_BARS.float(), persistent=False)
        width = config.width
        self.embed_step = nn.Sequential(make_mlp(128, width, width, activation=nn.SiLU), nn.SiLU())
        self.embed = Linear(task.channels, width)
        self.blocks = make_module_list(
            DenoisingBlock(config, task.channels, is_last=index == config.blocks - 1)
            for index in range(config.blocks)
        )
        self.head = make_mlp(width, width, task.channels)

    @property
    def sampler(self) -> str:
        if self.config.sampler == "ddpm":
            return f"DDPM, {DIFFUSION_STEP_COUNT} steps"
        return f"DPM-Solver++(2M), {self.config.solver_steps} steps"

    def _build_context(self, past: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Return each block's conditioning and frequency response, constant during denoising."""
        padded = functional.pad(past, (0, 0, 0, self.task.horizon))
        window_length = self.task.lookback + self.task.horizon
        return [
            (block.condition(padded), block.state_space.compute_frequency_response(window_length))
            for block in self.blocks
        ]

    def _predict_noise(
        self, x: Tensor, step: Tensor, context: list[tuple[Tensor, Tensor]]
    ) -> Tensor:
        hidden = self.embed(x).relu()
        embedded = self.embed_step(self.step_encodings[step])
        skips = []
        for block, (condition, response) in zip(self.blocks, context, strict=True):
            hidden, skip = block(hidden, embedded, condition, response)
            skips.append(skip)
        return x + self.head(sum(skips[1:], skips[0]))

    def loss(self, batch: Batch, target: Target) -> Tensor:
        stats = compute_normalization_stats(batch.past, batch.zero, self.config.scaling)
        values, observed = target.with_past(batch)
        step = torch.randint(DIFFUSION_STEP_COUNT, (len(values), 1), device=values.device)
        alpha_bar, noise = self.alpha_bars[step][..., None], torch.randn_like(values)
        noisy = alpha_bar.sqrt() * stats.normalize(values) + (1 - alpha_bar).sqrt() * noise
        context = self._build_context(stats.normalize(batch.past))
        predicted = self._predict_noise(noisy, step, context)
        return compute_masked_mean((predicted - noise).square(), observed)

    def _sample_windows(self, context: list[tuple[Tensor, Tensor]], samples: int) -> Tensor:
        condition = context[0][0]
        x = torch.randn(samples, *condition.shape[:2], self.task.channels, device=condition.device)
        steps = torch.arange(DIFFUSION_STEP_COUNT, device=x.device)

        def predict_noise(x: Tensor, step: int) -> Tensor:
            return self._predict_noise(x, steps[step], context)

        if self.config.sampler == "ddpm":
            return sample_ddpm(predict_noise, x)
        return sample_dpm_solver(predict_noise, x, self.config.solver_steps)

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        stats = compute_normalization_stats(batch.past, batch.zero, self.config.scaling)
        context = self._build_context(stats.normalize(batch.past))
        chunk_size = compute_chunk_size(samples, context[0][0].numel(), batch.past)
        chunk_sizes = [min(chunk_size, samples - start) for start in range(0, samples, chunk_size)]
        chunks = [
            self._sample_windows(context, size)[:, :, self.task.lookback :] for size in chunk_sizes
        ]
        return Forecast(stats.denormalize(torch.cat(chunks)).transpose(0, 1))
