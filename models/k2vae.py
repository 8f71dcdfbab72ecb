"""K2VAE (Wu et al., ICML 2025)."""

import math
from typing import Literal, NamedTuple

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Forecast, Target, Task
from models.contract import Forecaster
from models.layers.dropout import Dropout
from models.layers.encoder import EncoderLayer
from models.layers.kalman import KalmanFilter, compute_cholesky
from models.layers.linear import Linear, make_mlp
from models.layers.norm import AffineInstanceNorm, NormalizationStats
from models.settings import (
    AttentionOptions,
    Choice,
    DropoutRate,
    Float,
    Recipe,
    make_one_cycle_overrides,
)

_SAMPLES_PER_LATENT = 5
_MAX_NLL = 100


class K2VAEConfig(AttentionOptions):
    """The `model.` options, which docs/models/k2vae.md describes."""

    patch: PositiveInt = 24
    latent: PositiveInt = 128
    hidden: PositiveInt = 256
    width: PositiveInt = 128  # the token width of the integrator
    heads: PositiveInt = 4
    dropout: DropoutRate = 0.1
    kl_weight: NonNegativeFloat = 0.01
    # "reference" also adds the window's mean to the scale's logit.
    spread: Literal["reference", "scaled"] = "reference"


class Encoding(NamedTuple):
    """The output of K2VAE's encoder, for N lookback tokens and M horizon tokens of width D.

    Attributes:
        mean: The posterior mean, (B, M, D).
        covariances: The posterior covariances, (M, D, D).
        reconstructed_tokens: The Koopman reconstruction of the lookback tokens, (B, N, D).
        stats: The statistics that invert the instance normalization.
    """

    mean: Tensor
    covariances: Tensor
    reconstructed_tokens: Tensor
    stats: NormalizationStats


class K2VAE(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) by a Koopman rollout of patch tokens and a Kalman filter."""

    Config = K2VAEConfig
    recipe = Recipe(
        batch_size=64,
        epochs=50,
        steps_per_epoch=100,
        patience=50,
        gradient_clip=0.5,
        monitor="crps",
        validation_windows=512,
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(2e-3, 6, 125),
            "model.latent": 32,
            "model.hidden": 128,
            "model.width": 64,
            "train.validation_windows": 200,
            "train.validation_samples": 25,
        }
    }
    search_space = {
        "train.learning_rate": Float(3e-4, 5e-3, log=True),
        "model.dropout": Choice((0.1, 0.2)),
    }

    def __init__(self, config: K2VAEConfig, task: Task) -> None:
        super().__init__(config, task)
        self.token_count = math.ceil(task.lookback / config.patch)
        self.future_token_count = math.ceil(task.horizon / config.patch)
        patch_width, latent, hidden = config.patch * task.channels, config.latent, config.hidden

        def make_network(in_features: int, out_features: int) -> nn.Module:
            return make_mlp(
                in_features, hidden, hidden, out_features,
                activation=lambda: nn.Sequential(nn.ReLU(), Dropout(0.05)),
            )  # fmt: skip

        self.norm = AffineInstanceNorm(task.series)
        self.encoder = make_network(patch_width, latent)
        self.koopman = nn.Parameter(nn.init.orthogonal_(torch.empty(latent, latent)))
        self.integrator = nn.Sequential(
            Linear(latent, config.width),
            EncoderLayer(config.width, config.heads, hidden, config.dropout, nn.ReLU),
            nn.LayerNorm(config.width),
            nn.Flatten(),
            Linear(self.token_count * config.width, self.future_token_count * latent),
        )
        self.filter = KalmanFilter(latent)
        self.mean_decoder = make_network(latent, patch_width)
        self.scale_decoder = make_network(latent, patch_width)

    def _roll_out(self, tokens: Tensor) -> Tensor:
        """Forecast the horizon tokens, (B, M, D), with the Koopman operator."""
        block_length = min(self.token_count, self.future_token_count)
        power = torch.linalg.matrix_power(self.koopman, block_length)
        blocks = [tokens[:, -block_length:]]
        for _ in range(math.ceil(self.future_token_count / block_length)):
            blocks.append(blocks[-1] @ power)
        return torch.cat(blocks[1:], 1)[:, : self.future_token_count]

    def _encode(self, batch: Batch) -> Encoding:
        normalized, stats = self.norm(batch.past, batch.series)
        padding = normalized[:, :1].expand(-1, -self.task.lookback % self.config.patch, -1)
        padded = torch.cat([padding, normalized], 1)
        patches = padded.unflatten(1, (self.token_count, -1)).flatten(2)
        tokens = self.encoder(patches)
        reconstructed_tokens = torch.cat([tokens[:, :1], tokens[:, :-1] @ self.koopman], 1)
        controls = self.integrator(tokens - reconstructed_tokens)
        controls = controls.unflatten(1, (self.future_token_count, -1))
        states, covariances = self.filter(tokens[:, -1], controls, self._roll_out(tokens))
        return Encoding(states + controls, covariances, reconstructed_tokens, stats)

    def _unpatch(self, patches: Tensor) -> Tensor:
        """Reshape (..., n, patch * C) to (..., n * patch, C)."""
        return patches.unflatten(-1, (self.config.patch, -1)).flatten(-3, -2)

    def _decode(self, latent: Tensor, stats: NormalizationStats) -> tuple[Tensor, Tensor]:
        """Return the mean and scale of each horizon value, each (..., B, L, C)."""
        mean, logit = (
            self._unpatch(decoder(latent))[..., : self.task.horizon, :]
            for decoder in (self.mean_decoder, self.scale_decoder)
        )
        if self.config.spread == "reference":
            return stats.denormalize(mean), functional.softplus(stats.denormalize(logit)) + 1e-6
        return stats.denormalize(mean), functional.softplus(logit) * stats.scale.abs() + 1e-6

    def loss(self, batch: Batch, target: Target) -> Tensor:
        latent, covariances, reconstructed_tokens, stats = self._encode(batch)
        cholesky_factors = compute_cholesky(covariances)
        noise = (torch.randn_like(latent).transpose(0, 1) @ cholesky_factors.mT).transpose(0, 1)
        mean, scale = self._decode(latent + noise, stats)
        decoded = self._unpatch(self.mean_decoder(reconstructed_tokens))
        reconstructed_past = stats.denormalize(decoded[:, -self.task.lookback :])

        squared_error = (mean - target.values).square()
        nll = target.mean(scale.log() + squared_error / (2 * scale.square()))
        nll = nll + math.log(2 * math.pi) / 2
        variances = covariances.diagonal(0, 1, 2)
        factor_diagonals = cholesky_factors.diagonal(0, 1, 2)
        kl = (variances - 1 - 2 * factor_diagonals.log()).sum(1).mean() / 2
        mse_terms = functional.mse_loss(reconstructed_past, batch.past) + target.mean(squared_error)
        return mse_terms + nll.where(nll < _MAX_NLL, 0) + self.config.kl_weight * kl

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        latent, _, _, stats = self._encode(batch)
        latent_sample_count = math.ceil(samples / _SAMPLES_PER_LATENT)
        noise = torch.randn(latent_sample_count, *latent.shape, device=latent.device)
        mean, scale = self._decode(latent + noise, stats)
        paths = torch.randn(_SAMPLES_PER_LATENT, *mean.shape, device=mean.device)
        paths = paths.mul_(scale).add_(mean).flatten(0, 1)[:samples]
        return Forecast(paths.transpose(0, 1), mean.mean(0))
