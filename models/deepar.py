"""DeepAR (Salinas et al., IJF 2020), following the GluonTS implementation."""

import math

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.distributions import StudentT
from torch.nn import functional

from models.batch import CALENDAR_FEATURE_COUNT, Batch, Forecast, Target, Task, compute_masked_mean
from models.contract import Forecaster
from models.layers.dropout import Dropout
from models.layers.linear import Linear
from models.layers.norm import NormalizationStats, Scaling, compute_normalization_stats
from models.layers.sample_batching import compute_chunk_size
from models.settings import Choice, DropoutRate, Float, Options, Recipe, make_one_cycle_overrides

LSTMState = tuple[Tensor, ...]  # the hidden state and cell state of one layer


class DeepARConfig(Options):
    """The `model.` options, which docs/models/deepar.md describes."""

    hidden: PositiveInt = 40
    layers: PositiveInt = 2
    dropout: DropoutRate = 0.1
    scaling: Scaling = "mean_absolute"


def select_lags(task: Task) -> list[int]:
    """Select the lags that the LSTM reads.

    Args:
        task: The dimensions of the forecasting problem.

    Returns:
        In ascending order, the lags 1 to 7 and the first three multiples of the period with their
        adjacent lags, limited to the lookback.
    """
    seasonal_lags = {
        multiple * task.period + shift for multiple in (1, 2, 3) for shift in (-1, 0, 1)
    }
    return sorted(lag for lag in {*range(1, 8), *seasonal_lags} if 1 <= lag <= task.lookback)


def sample_student_t(degrees_of_freedom: Tensor) -> Tensor:
    """Sample standard Student-t values by Bailey's polar method, which needs no gamma sampler.

    Args:
        degrees_of_freedom: Positive values, of any shape.

    Returns:
        One sample for each element, with the same shape.
    """
    exponent = (1 - torch.rand_like(degrees_of_freedom)).log() * -2 / degrees_of_freedom
    radius = (degrees_of_freedom * exponent.expm1()).sqrt()
    return radius * (2 * math.pi * torch.rand_like(degrees_of_freedom)).cos()


class DeepAR(Forecaster):
    """Maps (B, T, C) to (B, S, L, C) autoregressively, as B*C independent time-major series."""

    Config = DeepARConfig
    recipe = Recipe(
        weight_decay=1e-8,
        epochs=100,
        steps_per_epoch=50,
        patience=20,
        schedule="plateau",
        decay_after=10,
        gradient_clip=10,
        max_channels=8,
        monitor="crps",
        validation_windows=64,
        validation_samples=32,
    )
    sizes = {
        "standard": {
            **make_one_cycle_overrides(1e-2),
            "train.batch_size": 8,
            "train.max_channels": 4,
            "train.validation_samples": 16,
        },
        "smoke": {"model.hidden": 8, "model.layers": 1},
    }
    search_space = {
        "train.learning_rate": Float(1e-3, 2e-2, log=True),
        "model.scaling": Choice(("mean_absolute", "instance")),
    }
    channel_independent = True
    supports_covariates = True
    effort = 50.0
    max_values = 16_000

    lags: Tensor

    def __init__(self, config: DeepARConfig, task: Task) -> None:
        super().__init__(config, task)
        self.register_buffer("lags", torch.tensor(select_lags(task)), persistent=False)
        table_size = task.series_table_size
        self.identity = nn.Embedding(table_size, min(50, (table_size + 1) // 2))
        feature_count = CALENDAR_FEATURE_COUNT + task.covariates + self.identity.embedding_dim + 1
        # Separate LSTM layers allow the faster `Dropout` between them.
        widths = [len(self.lags) + feature_count, *[config.hidden] * (config.layers - 1)]
        self.layers = nn.ModuleList(nn.LSTM(width, config.hidden) for width in widths)
        self.dropout = Dropout(config.dropout)
        self.head = Linear(config.hidden, 3)

    def _build_features(self, batch: Batch, stats: NormalizationStats) -> Tensor:
        """Return the inputs of each step other than the lagged values, (T+L, B*C, features)."""
        step_count, channel_count = batch.calendar.shape[1], batch.past.shape[2]
        identity = self.identity(batch.series % self.task.series_table_size)
        static = torch.cat([identity, stats.scale.mT.log()], -1)
        feature_groups = [
            batch.calendar[:, :, None].expand(-1, -1, channel_count, -1),
            static[:, None].expand(-1, step_count, -1, -1),
            *([] if batch.covariates is None else [batch.covariates]),
        ]
        return torch.cat(feature_groups, -1).transpose(0, 1).flatten(1, 2)

    def _run_lstm(
        self, values: Tensor, previous_states: list[LSTMState] | None
    ) -> tuple[Tensor, list[LSTMState]]:
        states = []
        for index, layer in enumerate(self.layers):
            inputs = self.dropout(values) if index else values
            values, state = layer(inputs, previous_states[index] if previous_states else None)
            states.append(state)
        return values, states

    def _run_teacher_forcing(
        self, series: Tensor, features: Tensor
    ) -> tuple[Tensor, list[LSTMState]]:
        """Run the LSTM on steps 1 to n-1 of `series`, (n, B*C). Lags before step 0 are zero."""
        lookback = self.task.lookback
        steps = torch.arange(1, len(series), device=series.device)
        padded = functional.pad(series, (0, 0, lookback, 0))
        lagged = padded[lookback + steps[:, None] - self.lags].mT
        return self._run_lstm(torch.cat([lagged, features[1 : len(series)]], -1), None)

    def _compute_distribution_parameters(self, outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        degrees_of_freedom, location, scale = self.head(outputs).movedim(-1, 0).contiguous()
        degrees_of_freedom = 2 + functional.softplus(degrees_of_freedom)
        return degrees_of_freedom, location, functional.softplus(scale) + 1e-4

    def loss(self, batch: Batch, target: Target) -> Tensor:
        stats = compute_normalization_stats(batch.past, batch.zero, self.config.scaling)
        values, observed = target.with_past(batch)
        series = _flatten_time_major(stats.normalize(values))
        outputs, _ = self._run_teacher_forcing(series, self._build_features(batch, stats))
        parameters = self._compute_distribution_parameters(outputs)
        distribution = StudentT(*parameters, validate_args=False)
        mask = None if observed is None else _flatten_time_major(observed)[1:]
        return compute_masked_mean(-distribution.log_prob(series[1:]), mask)

    def _sample_paths(self, past: Tensor, features: Tensor, samples: int) -> Tensor:
        """Sample paths, (L, n, S), that continue the n series of `past`, (T, n)."""
        lookback = self.task.lookback
        _, lookback_states = self._run_teacher_forcing(past, features)
        states = [
            tuple(tensor.repeat_interleave(samples, 1) for tensor in state)
            for state in lookback_states
        ]
        paths = functional.pad(past, (0, 0, 0, self.task.horizon)).repeat_interleave(samples, 1)
        for step in range(lookback, len(paths)):
            lagged = paths.index_select(0, step - self.lags).T
            inputs = torch.cat([lagged, features[step].repeat_interleave(samples, 0)], -1)
            outputs, states = self._run_lstm(inputs[None], states)
            degrees_of_freedom, location, scale = self._compute_distribution_parameters(outputs[0])
            paths[step] = torch.addcmul(location, scale, sample_student_t(degrees_of_freedom))
        return paths[lookback:].unflatten(1, (-1, samples))

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        stats = compute_normalization_stats(batch.past, batch.zero, self.config.scaling)
        past = _flatten_time_major(stats.normalize(batch.past))
        features = self._build_features(batch, stats)
        chunk_size = compute_chunk_size(past.shape[1], samples * self.config.hidden, past)
        chunks = zip(past.split(chunk_size, 1), features.split(chunk_size, 1), strict=True)
        paths = torch.cat([self._sample_paths(*chunk, samples) for chunk in chunks], 1)
        paths = stats.denormalize(paths.unflatten(1, (len(batch.past), -1)).permute(3, 1, 0, 2))
        # Near two degrees of freedom the sample mean is unstable, so the median replaces it.
        return Forecast(paths.transpose(0, 1), mean=paths.median(0).values)


def _flatten_time_major(values: Tensor) -> Tensor:
    """Reshape (B, n, C) to (n, B*C)."""
    return values.transpose(0, 1).flatten(1)
