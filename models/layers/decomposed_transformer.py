"""The encoder-decoder shared by Autoformer and FEDformer, parametrized by the attention layer."""

from collections.abc import Callable, Sequence

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import CALENDAR_FEATURE_COUNT, Batch, Task
from models.contract import PointForecaster
from models.layers.decomposition import make_moving_average
from models.layers.dropout import Dropout
from models.layers.encoder import FeedForward
from models.layers.linear import Linear
from models.settings import DropoutRate, Options


class DecomposedConfig(Options):
    """The options shared by Autoformer and FEDformer."""

    width: PositiveInt = 512
    hidden: PositiveInt = 2048
    encoder_layers: PositiveInt = 2
    decoder_layers: PositiveInt = 1
    kernel: PositiveInt = 25
    dropout: DropoutRate = 0.1


def compute_decoder_length(task: Task) -> int:
    """Compute the decoder's sequence length.

    Args:
        task: The dimensions of the forecasting problem.

    Returns:
        Half the lookback plus the horizon.
    """
    return task.lookback // 2 + task.horizon


class CircularConvolution(Linear):
    """A convolution over time with kernel size 3, circular padding and no bias.

    Args:
        in_features: The input width.
        out_features: The output width.
    """

    def __init__(self, in_features: int, out_features: int) -> None:
        super().__init__(3 * in_features, out_features, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        """Map (B, n, in_features) to (B, n, out_features)."""
        return super().forward(torch.cat([input.roll(1, 1), input, input.roll(-1, 1)], -1))


class InputEmbedding(nn.Module):
    """The sum of a value embedding and a calendar embedding, followed by dropout."""

    def __init__(self, config: DecomposedConfig, channels: int) -> None:
        super().__init__()
        self.values = CircularConvolution(channels, config.width)
        nn.init.kaiming_normal_(self.values.weight, nonlinearity="leaky_relu")
        self.calendar = Linear(CALENDAR_FEATURE_COUNT, config.width, bias=False)
        self.dropout = Dropout(config.dropout)

    def forward(self, values: Tensor, calendar: Tensor) -> Tensor:
        """Embed each time step.

        Args:
            values: Series values, (B, n, C).
            calendar: Calendar features, (B, n, 4).

        Returns:
            Tokens, (B, n, width).
        """
        return self.dropout(self.values(values) + self.calendar(calendar))


class SeasonalNorm(nn.LayerNorm):
    """Layer normalization of (B, n, width), followed by subtraction of the mean over time."""

    def forward(self, input: Tensor) -> Tensor:
        # Subtracting the mean would cancel a bias, so callers pass bias=False.
        normalized = super().forward(input)
        return normalized - normalized.mean(1, keepdim=True)


class DecompositionLayer(nn.Module):
    """Self-attention, optional cross-attention and a feed-forward block, each then detrended.

    Args:
        config: The model's options.
        step_count: The sequence length, n.
        attentions: The self-attention module, followed in a decoder by the cross-attention one.
    """

    def __init__(
        self, config: DecomposedConfig, step_count: int, attentions: Sequence[nn.Module]
    ) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(attentions)
        self.dropout = Dropout(config.dropout)
        self.feed_forward = FeedForward(config.width, config.hidden, config.dropout, bias=False)
        self.average = make_moving_average(step_count, config.kernel)

    def forward(self, values: Tensor, memory: Tensor | None = None) -> tuple[Tensor, list[Tensor]]:
        """Apply each sublayer and subtract the moving average of its result.

        Args:
            values: Tokens, (B, n, width).
            memory: The encoder's output, (B, T, width). None in the encoder.

        Returns:
            The seasonal component and the trend removed after each sublayer, each (B, n, width).
        """
        trends: list[Tensor] = []

        def remove_trend(values: Tensor) -> Tensor:
            trends.append(self.average(values))
            return values - trends[-1]

        for attention, source in zip(self.attentions, (values, memory), strict=False):
            values = remove_trend(values + self.dropout(attention(values, source)))
        return remove_trend(values + self.feed_forward(values)), trends


class DecomposedTransformer(nn.Module):
    """An encoder-decoder that forecasts a trend and a seasonal component.

    Each attention factory returns a module that maps `(queries, source)` to a tensor with the shape
    of `queries`.

    Args:
        config: The model's options.
        task: The dimensions of the forecasting problem.
        encoder_attention: The factory of the encoder's self-attention.
        decoder_attention: The factory of the decoder's self-attention.
        cross_attention: The factory of the decoder's cross-attention.
    """

    def __init__(
        self,
        config: DecomposedConfig,
        task: Task,
        encoder_attention: Callable[[], nn.Module],
        decoder_attention: Callable[[], nn.Module],
        cross_attention: Callable[[], nn.Module],
    ) -> None:
        super().__init__()
        self.task = task
        self.average = make_moving_average(task.lookback, config.kernel)
        self.encoder_embedding = InputEmbedding(config, task.channels)
        self.decoder_embedding = InputEmbedding(config, task.channels)
        self.encoder = nn.ModuleList(
            DecompositionLayer(config, task.lookback, [encoder_attention()])
            for _ in range(config.encoder_layers)
        )
        self.decoder = nn.ModuleList(
            DecompositionLayer(
                config, compute_decoder_length(task), [decoder_attention(), cross_attention()]
            )
            for _ in range(config.decoder_layers)
        )
        self.trend_heads = nn.ModuleList(
            CircularConvolution(config.width, task.channels) for _ in self.decoder
        )
        self.encoder_norm = SeasonalNorm(config.width, bias=False)
        self.decoder_norm = SeasonalNorm(config.width, bias=False)
        self.head = Linear(config.width, task.channels)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Forecast both components.

        Args:
            batch: The inputs of B windows.

        Returns:
            The `trend` and `seasonal` components, each (B, L, C).
        """
        past, lookback, horizon = batch.past, self.task.lookback, self.task.horizon
        memory = self.encoder_embedding(past, batch.calendar[:, :lookback])
        for layer in self.encoder:
            memory, _ = layer(memory)
        memory = self.encoder_norm(memory)

        decoder_start = lookback - lookback // 2
        seasonal = functional.pad(
            (past - self.average(past))[:, decoder_start:], (0, 0, 0, horizon)
        )
        seasonal = self.decoder_embedding(seasonal, batch.calendar[:, decoder_start:])
        trend = past.mean(1, keepdim=True)
        for layer, head in zip(self.decoder, self.trend_heads, strict=True):
            seasonal, (first_trend, *other_trends) = layer(seasonal, memory)
            trend = trend + head(sum(other_trends, first_trend))[:, -horizon:]
        return {"trend": trend, "seasonal": self.head(self.decoder_norm(seasonal)[:, -horizon:])}


class DecomposedForecaster(PointForecaster):
    """A point forecaster that sums the components of `network`, which a subclass creates."""

    network: DecomposedTransformer

    def predict(self, batch: Batch) -> Tensor:
        trend, seasonal = self.network(batch).values()
        return trend + seasonal

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        return {name: component[:, None] for name, component in self.network(batch).items()}
