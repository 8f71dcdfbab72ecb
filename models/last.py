"""LaST (Wang et al., NeurIPS 2022)."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Forecast, Target, Task
from models.contract import Forecaster, Phase
from models.layers.linear import Linear, apply_along_time, apply_linear
from models.settings import Choice, Float, Options, Recipe, make_one_cycle_overrides

_EPSILON = 1e-6


class LaSTConfig(Options):
    """The `model.` options, which docs/models/last.md describes."""

    latent: PositiveInt = 128


def compute_autocorrelation(values: Tensor) -> Tensor:
    """Compute the non-circular autocorrelation of each window and channel.

    Args:
        values: Series, (B, T, C).

    Returns:
        The autocorrelation at lags 1 to T-1, (B, T-1, C).
    """
    step_count = values.shape[1]
    spectrum = torch.fft.rfft(values - values.mean(1, keepdim=True), 2 * step_count, dim=1)
    lagged_sums = torch.fft.irfft(spectrum * spectrum.conj(), 2 * step_count, dim=1)[:, :step_count]
    covariances = lagged_sums / torch.arange(step_count, 0, -1, device=values.device)[:, None]
    return covariances[:, 1:] / (covariances[:, :1] + _EPSILON)


class VAEBranch(nn.Module):
    """The linear encoder, decoder and forecast head of one latent."""

    def __init__(self, channel_count: int, latent_width: int) -> None:
        super().__init__()
        self.mean = Linear(channel_count, latent_width)
        self.spread = Linear(channel_count, latent_width)
        self.decoder = Linear(latent_width, channel_count)
        self.head = Linear(latent_width, channel_count)

    def forward(self, past: Tensor) -> tuple[Tensor, Tensor]:
        """Map (B, T, C) to the posterior's mean and standard deviation, each (B, T, d)."""
        return self.mean(past), functional.softplus(self.spread(past)) + _EPSILON


class Critic(nn.Module):
    """A mutual-information critic, which scores pairs of sequences at each time step.

    Args:
        width: The combined width of the two sequences.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden_width = max(1, width // 4)
        self.hidden, self.score = Linear(width, hidden_width), Linear(hidden_width, 1)

    def forward(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """Score the aligned pairs, and pairs with `second` shuffled across the batch.

        Args:
            first: Sequences, (B, T, m).
            second: Sequences, (B, T, width - m).

        Returns:
            The scores of the aligned and of the shuffled pairs, each (B, T, 1).
        """
        layer, first_width = self.hidden, first.shape[-1]
        first_projection = apply_linear(first, layer.weight[:, :first_width], layer.bias)
        second_projection = apply_linear(second, layer.weight[:, first_width:])
        permutation = torch.randperm(len(second), device=second.device)
        shuffled = second_projection.index_select(0, permutation)
        hidden = (first_projection + torch.stack([second_projection, shuffled])).relu()
        joint_scores, marginal_scores = self.score(hidden).sigmoid()
        return joint_scores, marginal_scores


class LaST(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) through a seasonal and a trend latent, each (B, T, d)."""

    Config = LaSTConfig
    recipe = Recipe(
        epochs=100,
        patience=10,
        schedule="exponential",
        decay=0.95,
        monitor="mae",
        validation_samples=2,  # the median is exact, so more samples do not change the MAE
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(1e-2),
            "model.latent": 32,
            "train.validation_windows": 500,
        }
    }
    search_space = {
        "train.learning_rate": Float(1e-3, 3e-2, log=True),
        "model.latent": Choice((16, 32, 128)),
    }
    effort = 20.0

    def __init__(self, config: LaSTConfig, task: Task) -> None:
        super().__init__(config, task)
        self.trend, self.seasonal = (VAEBranch(task.channels, config.latent) for _ in range(2))
        self.over_time = Linear(task.lookback, task.horizon)
        input_pair_width = task.channels + config.latent
        self.critics = nn.ModuleList(
            map(Critic, (input_pair_width, input_pair_width, 2 * config.latent))
        )

    def _compute_posteriors(self, past: Tensor) -> list[tuple[Tensor, Tensor]]:
        return [self.trend(past), self.seasonal(past)]

    def _predict_components(self, trend: Tensor, seasonal: Tensor) -> dict[str, Tensor]:
        """Map both latents, (..., T, d), to their forecast components, (..., L, C)."""
        # The time and feature maps commute, so the cheaper order reduces the features first.
        lookback, horizon, head = self.task.lookback, self.task.horizon, self.trend.head
        trend = apply_along_time(
            lambda z: apply_linear(z, self.over_time.weight), apply_linear(trend, head.weight)
        )
        trend = trend + (self.over_time.bias[:, None] * head.weight.sum(1) + head.bias)
        spectrum = torch.fft.rfft(apply_linear(seasonal, self.seasonal.head.weight), dim=-2)
        seasonal = torch.fft.irfft(spectrum, lookback + horizon, dim=-2)[..., lookback:, :]
        return {"trend": trend, "seasonal": seasonal + self.seasonal.head.bias}

    def _compute_mutual_information_loss(
        self, past: Tensor, latents: list[Tensor], resampled_latents: list[Tensor]
    ) -> Tensor:
        """Return the upper bound between the latents minus each one's lower bound with `past`."""
        trend_critic, seasonal_critic, cross_critic = self.critics
        score_difference = torch.sub(*cross_critic(*reversed(resampled_latents)))
        loss = score_difference.mean() + score_difference.clamp(max=0).square().mean()
        for critic, latent in zip((trend_critic, seasonal_critic), latents, strict=True):
            joint_scores, marginal_scores = critic(past, latent)
            partition = marginal_scores.exp().mean()
            # The last term equals 1, and has the gradient of log(partition).
            loss = loss - joint_scores.mean() + partition / partition.detach()
        return loss

    def loss(self, batch: Batch, target: Target) -> Tensor:
        past, posteriors = batch.past, self._compute_posteriors(batch.past)
        latents = _sample_latents(posteriors)
        trend, seasonal = self.trend.decoder(latents[0]), self.seasonal.decoder(latents[1])
        prediction = torch.add(*self._predict_components(*latents).values())
        loss = target.mean((prediction - target.values).abs())
        loss = loss + functional.mse_loss(trend + seasonal, past)
        loss = loss + functional.mse_loss(
            compute_autocorrelation(seasonal), compute_autocorrelation(past)
        )
        slopes = (trend.diff(dim=1), past.diff(dim=1))
        loss = loss - functional.cosine_similarity(*slopes, dim=1, eps=_EPSILON).mean()
        for latent, (_, std) in zip(latents, posteriors, strict=True):
            # The reference's KL term, with the squared noise replaced by its expectation, 1.
            loss = loss + ((latent.square() - std.log()).mean() - 1) / 2
        resampled_latents = _sample_latents(posteriors)
        return loss + self._compute_mutual_information_loss(past, latents, resampled_latents)

    def _compute_critic_loss(self, batch: Batch, target: Target) -> Tensor:
        with torch.no_grad():
            posteriors = self._compute_posteriors(batch.past)
        return self._compute_mutual_information_loss(
            batch.past, _sample_latents(posteriors), _sample_latents(posteriors)
        )

    def phases(self) -> list[Phase]:
        model_parameters = [
            parameter
            for module in (self.trend, self.seasonal, self.over_time)
            for parameter in module.parameters()
        ]
        return [
            Phase(self.loss, model_parameters),
            Phase(self._compute_critic_loss, list(self.critics.parameters())),
        ]

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        latents = _sample_latents(self._compute_posteriors(batch.past), samples)
        components = self._predict_components(*latents)
        return {name: component.transpose(0, 1) for name, component in components.items()}

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        trend, seasonal = self.components(batch, samples).values()
        # The forecast is linear in Gaussian noise, so its mean and median are exact.
        means = [mean for mean, _ in self._compute_posteriors(batch.past)]
        center = torch.add(*self._predict_components(*means).values())
        return Forecast(trend + seasonal, center, center)


def _sample_latents(posteriors: list[tuple[Tensor, Tensor]], *sample_shape: int) -> list[Tensor]:
    return [
        torch.addcmul(mean, std, torch.randn(*sample_shape, *mean.shape, device=mean.device))
        for mean, std in posteriors
    ]
