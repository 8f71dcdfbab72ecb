"""DecoVAE (Marusov, Anikin and Zaytsev, 2026). Equation numbers refer to the paper."""

from typing import Literal, Self

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional

from models.batch import HARMONIC_FEATURE_COUNT, Batch, Forecast, Target, Task
from models.contract import Forecaster
from models.layers.containers import make_module_dict
from models.layers.decomposition import ExponentialAverage, MixtureOfAverages, make_moving_average
from models.layers.linear import apply_along_time, make_mlp
from models.layers.norm import NormalizationStats, normalize_instances
from models.layers.spectral_vae import (
    AmplitudePhase,
    ComplexVAE,
    FrequencyMLP,
    Gaussian,
    GaussianEncoder,
    SpectralDimensions,
)
from models.settings import (
    ETT_DATASETS,
    Ablation,
    Choice,
    Float,
    Options,
    Recipe,
    make_one_cycle_overrides,
    sweep,
)

_SEASONAL_MODULES = {"fits": ComplexVAE, "freq_mlp": FrequencyMLP, "amp_phase": AmplitudePhase}
# With one year of training rows, the yearly, quarterly and monthly harmonics identify the date and
# cause overfitting. `week` selects the weekly and daily harmonics and the time delta.
_HARMONIC_COLUMNS = {
    "all": list(range(HARMONIC_FEATURE_COUNT)),
    "week": [3, 4, 8, 9, 10],
    "none": [],
}
_MAX_CHUNK_VALUES = 2**22  # bounds the memory used for sampling


class DecoVAEConfig(Options):
    """The `model.` options, which docs/models/decovae.md describes."""

    latent: PositiveInt = 32
    hidden: PositiveInt = 64
    time_hidden: PositiveInt = 128
    decomposition: Literal["moving_average", "mixture", "exponential"] = "moving_average"
    kernel: PositiveInt = 25
    mixture_kernels: tuple[PositiveInt, ...] = Field((13, 25, 49), min_length=2)
    smoothing: float = Field(0.3, gt=0, lt=1)
    seasonal_module: Literal["fits", "freq_mlp", "amp_phase"] = "fits"
    spectral_weight: NonNegativeFloat = 0.0
    sparsity: NonNegativeFloat = 0.01
    kl_weight: NonNegativeFloat = 1.0
    alpha1: NonNegativeFloat = 0.1
    alpha2: NonNegativeFloat = 0.1
    calendar: Literal["all", "week", "none"] = "all"
    streams: Literal["both", "trend", "seasonal"] = "both"

    @model_validator(mode="after")
    def _validate_spectral_weight(self) -> Self:
        if self.spectral_weight and self.seasonal_module == "amp_phase":
            raise ValueError(
                "spectral_weight must be 0 when seasonal_module is amp_phase, "
                f"got {self.spectral_weight:g}"
            )
        return self


def compute_roughness(latent: Tensor, order: int) -> Tensor:
    """Compute the smoothness penalty of equations 20 and 21.

    Args:
        latent: A latent trajectory, (..., T, d).
        order: The order of the finite difference along time.

    Returns:
        The scalar mean squared difference, or zero if T is at most `order`.
    """
    differences = latent.diff(order, dim=-2)
    return differences.square().sum() / max(differences.numel(), 1)


class TrendStream(nn.Module):
    """The trend VAE, whose latent is a trajectory of shape (B, T, d)."""

    harmonic_columns: Tensor

    def __init__(self, config: DecoVAEConfig, task: Task) -> None:
        super().__init__()
        self.config = config
        columns = torch.tensor(_HARMONIC_COLUMNS[config.calendar], dtype=torch.long)
        self.register_buffer("harmonic_columns", columns, persistent=False)
        in_features = task.channels + len(columns)
        self.encoder = GaussianEncoder(in_features, config.hidden, config.latent)
        self.decoder = make_mlp(config.latent, config.hidden, task.channels)  # (6)
        self.over_time = make_mlp(task.lookback, config.time_hidden, task.horizon)  # (13)
        self.to_channels = make_mlp(config.latent, config.hidden, task.channels)  # (14)

    def encode(self, trend: Tensor, batch: Batch) -> Gaussian:
        """Encode the trend together with the lookback's calendar harmonics.

        Args:
            trend: The normalized trend, (B, T, C).
            batch: The inputs of B windows.

        Returns:
            The posterior, (B, T, d).
        """
        harmonics = batch.harmonics[:, : trend.shape[1]].index_select(2, self.harmonic_columns)
        return self.encoder(torch.cat([trend, harmonics], -1))

    def predict(self, latent: Tensor) -> Tensor:
        """Map a latent (..., T, d) to a normalized trend forecast (..., L, C)."""
        return self.to_channels(apply_along_time(self.over_time, latent))

    def compute_loss(self, trend: Tensor, posterior: Gaussian, latent: Tensor) -> Tensor:
        """Sum the reconstruction, KL and smoothness terms.

        Args:
            trend: The normalized trend, (B, T, C).
            posterior: The result of `encode`.
            latent: A sample of `posterior`, (B, T, d).

        Returns:
            The scalar loss.
        """
        config = self.config
        smoothness = config.alpha1 * compute_roughness(latent, 1)
        smoothness = smoothness + config.alpha2 * compute_roughness(latent, 2)
        reconstruction = functional.mse_loss(self.decoder(latent), trend)
        return reconstruction + config.kl_weight * posterior.compute_kl() + smoothness  # (19), (22)

    def compute_trajectory(self, latent: Tensor) -> Tensor:
        """Return the latent, (B, T, d), which is already in the time domain."""
        return latent


class SeasonalStream(nn.Module):
    """The seasonal VAE, whose latent is a spectrum of K frequency bins, (B, K, 2d)."""

    def __init__(self, config: DecoVAEConfig, task: Task) -> None:
        super().__init__()
        self.config, self.task = config, task
        bin_counts = (task.lookback // 2 + 1, task.horizon // 2 + 1)
        dimensions = SpectralDimensions(task.channels, config.latent, config.hidden, *bin_counts)
        self.vae = _SEASONAL_MODULES[config.seasonal_module](dimensions)

    def encode(self, seasonal: Tensor, batch: Batch) -> Gaussian:
        """Encode the spectrum of the seasonal component.

        Args:
            seasonal: The normalized seasonal component, (B, T, C).
            batch: Unused; it matches the signature of `TrendStream.encode`.

        Returns:
            The posterior, (B, K, 2d).
        """
        return self.vae.encode(torch.fft.rfft(seasonal, dim=-2, norm="ortho"))  # (7)

    def predict(self, latent: Tensor) -> Tensor:
        """Map a latent (..., K, 2d) to a normalized seasonal forecast (..., L, C)."""
        return torch.fft.irfft(self.vae.predict(latent), self.task.horizon, -2, "ortho")  # (17)

    def compute_loss(self, seasonal: Tensor, posterior: Gaussian, latent: Tensor) -> Tensor:
        """Sum the reconstruction, spectral regularization and KL terms.

        Args:
            seasonal: The normalized seasonal component, (B, T, C).
            posterior: The result of `encode`.
            latent: A sample of `posterior`, (B, K, 2d).

        Returns:
            The scalar loss.
        """
        config, spectrum = self.config, torch.fft.rfft(seasonal, dim=-2, norm="ortho")
        loss = self.vae.compute_reconstruction_loss(latent, spectrum)
        if config.spectral_weight:
            penalty = self.vae.compute_regularization(latent, spectrum, config.sparsity)
            loss = loss + config.spectral_weight * penalty
        return loss + config.kl_weight * self.vae.compute_kl(posterior)  # (28)

    def compute_trajectory(self, latent: Tensor) -> Tensor:
        """Transform a latent (B, K, 2d) to the time domain, (B, T, d)."""
        spectrum = self.vae.compute_latent_spectrum(latent)
        return torch.fft.irfft(spectrum, self.task.lookback, -2, "ortho")


class DecoVAE(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) by summing the forecasts of a trend and a seasonal VAE."""

    Config = DecoVAEConfig
    recipe = Recipe(
        learning_rate=3e-3,
        schedule="one_cycle",
        epochs=20,
        patience=10,
        monitor="crps",
        validation_windows=512,
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(3e-3),
            "model.calendar": "week",
            "train.validation_windows": 200,
            "train.validation_samples": 16,
        }
    }
    search_space = {
        "train.learning_rate": Float(5e-4, 1e-2, log=True),
        "model.kl_weight": Float(1e-3, 30, log=True),
        "model.alpha1": Float(1e-3, 10, log=True),
        "model.alpha2": Float(1e-3, 10, log=True),
        "model.calendar": Choice(("week", "all", "none")),
        "model.latent": Choice((8, 16, 32)),
        "model.hidden": Choice((32, 64)),
        "model.time_hidden": Choice((32, 128)),
        "model.kernel": Choice((13, 25, 49)),
    }
    ablations = (
        Ablation(
            "seasonal_module",
            {
                "FITS with regulariser": {"model.spectral_weight": 0.1},
                "FreqMLP": {"model.seasonal_module": "freq_mlp"},
                "FreqMLP with regulariser": {
                    "model.seasonal_module": "freq_mlp",
                    "model.spectral_weight": 0.1,
                },
                "AmpPhase": {"model.seasonal_module": "amp_phase"},
            },
            horizons=(24,),
            datasets=(*ETT_DATASETS, "weather"),
        ),
        Ablation(
            "decomposition",
            {
                "mixture of averages": {"model.decomposition": "mixture"},
                "exponential average": {"model.decomposition": "exponential"},
            },
            horizons=(720,),
            datasets=ETT_DATASETS,
        ),
        Ablation("alpha1", sweep("model.alpha1", 0, 0.5, 2, 7), (720,), ("ETTh1",)),
        Ablation("alpha2", sweep("model.alpha2", 0, 0.3, 1, 5), (720,), ("ETTh1",)),
        Ablation(
            "streams",
            {
                "no trend stream": {"model.streams": "seasonal"},
                "no seasonal stream": {"model.streams": "trend"},
                "no covariates": {"model.calendar": "none"},
            },
            horizons=(24,),
            datasets=ETT_DATASETS,
        ),
    )
    effort = 15.0

    def __init__(self, config: DecoVAEConfig, task: Task) -> None:
        super().__init__(config, task)
        streams: dict[str, TrendStream | SeasonalStream] = {}
        if config.streams != "seasonal":
            streams["trend"] = TrendStream(config, task)
        if config.streams != "trend":
            streams["seasonal"] = SeasonalStream(config, task)
        self.streams = make_module_dict(streams)
        self.smoother: nn.Module
        if config.decomposition == "mixture":
            self.smoother = MixtureOfAverages(task.lookback, config.mixture_kernels)
        elif config.decomposition == "exponential":
            self.smoother = ExponentialAverage(task.lookback, config.smoothing)
        else:
            self.smoother = make_moving_average(task.lookback, config.kernel)

    def _encode(
        self, batch: Batch
    ) -> tuple[dict[str, Tensor], dict[str, Gaussian], NormalizationStats]:
        normalized, stats = normalize_instances(batch.past)
        trend = self.smoother(normalized)
        components = {"trend": trend, "seasonal": normalized - trend}  # (1)
        posteriors = {
            name: stream.encode(components[name], batch) for name, stream in self.streams.items()
        }
        return components, posteriors, stats

    def _sample_streams(self, posteriors: dict[str, Gaussian], samples: int) -> dict[str, Tensor]:
        """Sample the normalized paths of each stream, (S, B, L, C)."""
        return {
            name: stream.predict(posteriors[name].sample(samples))
            for name, stream in self.streams.items()
        }

    def loss(self, batch: Batch, target: Target) -> Tensor:
        components, posteriors, stats = self._encode(batch)
        loss = prediction = batch.past.new_zeros(())
        for name, stream in self.streams.items():
            latent = posteriors[name].sample()  # (5), (11)
            loss = loss + stream.compute_loss(components[name], posteriors[name], latent)
            prediction = prediction + stream.predict(latent)  # (18)
        errors = stats.denormalize(prediction) - target.values
        return loss + target.mean(errors.square())  # (29)

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        _, posteriors, stats = self._encode(batch)
        window_count, (_, lookback, channel_count) = len(batch.past), batch.past.shape
        paths = batch.past.new_empty(samples, window_count, self.task.horizon, channel_count)
        max_width = max(channel_count, 4 * self.config.latent)
        values_per_sample = window_count * (lookback + self.task.horizon) * max_width
        for chunk in paths.split(max(1, _MAX_CHUNK_VALUES // int(values_per_sample))):
            first_paths, *other_paths = self._sample_streams(posteriors, len(chunk)).values()
            chunk.copy_(stats.denormalize(sum(other_paths, first_paths)))
        return Forecast(paths.transpose(0, 1))

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        _, posteriors, stats = self._encode(batch)
        components = stats.denormalize_components(self._sample_streams(posteriors, samples))
        return {name: component.transpose(0, 1) for name, component in components.items()}

    def latents(self, batch: Batch) -> dict[str, Tensor]:
        posteriors = self._encode(batch)[1]
        return {
            name: stream.compute_trajectory(posteriors[name].mean)
            for name, stream in self.streams.items()
        }

    def diagnostics(self, batch: Batch) -> dict[str, float]:
        """Measure the decoded trend's energy above 1/4 of the Nyquist frequency (Theorem III.2)."""
        stream = dict(self.streams.items()).get("trend")
        if not isinstance(stream, TrendStream):
            return {}
        decoded = stream.decoder(self._encode(batch)[1]["trend"].sample())
        energy = torch.fft.rfft(decoded, dim=-2, norm="ortho").abs().square()
        return {"trend_high_frequency_energy": float(energy[:, energy.shape[1] // 4 :].mean())}
