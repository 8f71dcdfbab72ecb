"""FEDformer (Zhou et al., ICML 2022), the Fourier version."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from models.batch import Task
from models.layers.decomposed_transformer import (
    DecomposedConfig,
    DecomposedForecaster,
    DecomposedTransformer,
    compute_decoder_length,
)
from models.layers.linear import Linear
from models.settings import (
    HALVING_RECIPE,
    AttentionOptions,
    Choice,
    DropoutRate,
    Float,
    make_one_cycle_overrides,
)


class FEDformerConfig(DecomposedConfig, AttentionOptions):
    """The `model.` options, which docs/models/fedformer.md describes."""

    heads: PositiveInt = 8
    modes: PositiveInt = 64
    kernel: PositiveInt = 24
    dropout: DropoutRate = 0.05


class ModeSelector(nn.Module):
    """Selects a random subset of frequency bins, which is fixed at construction.

    Args:
        config: The model's options.
        step_count: The sequence length, n.
    """

    bins: Tensor

    def __init__(self, config: FEDformerConfig, step_count: int) -> None:
        super().__init__()
        self.head_count = config.heads
        bins = torch.randperm(max(1, step_count // 2))[: config.modes].sort().values
        self.register_buffer("bins", bins)

    def forward(self, values: Tensor) -> Tensor:
        """Map tokens (B, n, d) to their selected complex bins, (B, heads, d / heads, modes)."""
        spectrum = torch.fft.rfft(values.mT).index_select(-1, self.bins)
        return spectrum.unflatten(1, (self.head_count, -1))


class ModeMixer(nn.Module):
    """A complex matrix for each head and selected frequency bin.

    Args:
        config: The model's options.
        step_count: The sequence length, n.
    """

    def __init__(self, config: FEDformerConfig, step_count: int) -> None:
        super().__init__()
        self.modes, head_width = ModeSelector(config, step_count), config.width // config.heads
        weight = torch.rand(config.heads, len(self.modes.bins), head_width, head_width, 2)
        self.weight = nn.Parameter(weight / config.width**2)

    def forward(self, spectrum: Tensor) -> Tensor:
        """Mix the features of a complex spectrum, (B, heads, d / heads, modes), in each bin."""
        mixed = spectrum.permute(1, 3, 0, 2).contiguous() @ torch.view_as_complex(self.weight)
        return mixed.permute(2, 0, 3, 1)


def _transform_to_time_domain(spectrum: Tensor, reference: Tensor) -> Tensor:
    # As in the reference, (head, feature, time) memory is reinterpreted as (time, feature).
    return torch.fft.irfft(spectrum, reference.shape[1]).reshape(reference.shape)


class FourierBlock(nn.Module):
    """The frequency-enhanced block that replaces self-attention."""

    def __init__(self, config: FEDformerConfig, mixer: ModeMixer) -> None:
        super().__init__()
        self.query, self.out = (Linear(config.width, config.width) for _ in range(2))
        self.mixer = mixer

    def forward(self, queries: Tensor, source: Tensor) -> Tensor:
        """Map `queries`, (B, n, d), to (B, n, d). `source` is unused."""
        # As in the reference, the results are written to the lowest bins, not the selected ones.
        spectrum = self.mixer(self.mixer.modes(self.query(queries)))
        return self.out(_transform_to_time_domain(spectrum, queries))


class FourierCrossBlock(nn.Module):
    """The frequency-enhanced block that replaces cross-attention."""

    def __init__(
        self, config: FEDformerConfig, mixer: ModeMixer, source_modes: ModeSelector
    ) -> None:
        super().__init__()
        self.query, self.key, self.out = (Linear(config.width, config.width) for _ in range(3))
        self.mixer, self.source_modes, self.scale = mixer, source_modes, config.width**-2

    def forward(self, queries: Tensor, source: Tensor) -> Tensor:
        """Attend from `queries`, (B, n, d), to `source`, (B, T, d), and return (B, n, d)."""
        query, key = self.mixer.modes(self.query(queries)), self.source_modes(self.key(source))
        # Apply tanh to the real and imaginary parts separately: the complex tanh has poles.
        scores = torch.view_as_complex(torch.view_as_real(key.mT @ query).tanh())
        mixed = self.mixer(key @ scores) * self.scale
        spectrum = mixed.new_zeros(*mixed.shape[:-1], queries.shape[1] // 2 + 1)
        spectrum = spectrum.index_copy(-1, self.mixer.modes.bins, mixed)
        return self.out(_transform_to_time_domain(spectrum, queries))


class FEDformer(DecomposedForecaster):
    """Maps (B, T, C) and the calendar to (B, L, C): Autoformer's layout with Fourier blocks."""

    Config = FEDformerConfig
    recipe = HALVING_RECIPE
    sizes = {
        "standard": {
            **make_one_cycle_overrides(3e-3, 4, 200),
            "model.width": 32,
            "model.hidden": 64,
        }
    }
    search_space = {
        "train.learning_rate": Float(5e-4, 1e-2, log=True),
        "model.dropout": Choice((0.05, 0.1, 0.2)),
    }
    effort = 35.0

    def __init__(self, config: FEDformerConfig, task: Task) -> None:
        super().__init__(config, task)
        # All encoder layers share one set of Fourier weights, and all decoder layers another.
        decoder_length = compute_decoder_length(task)
        encoder_mixer, decoder_mixer, cross_mixer = (
            ModeMixer(config, length) for length in (task.lookback, decoder_length, decoder_length)
        )
        source_modes = ModeSelector(config, task.lookback)
        self.network = DecomposedTransformer(
            config,
            task,
            lambda: FourierBlock(config, encoder_mixer),
            lambda: FourierBlock(config, decoder_mixer),
            lambda: FourierCrossBlock(config, cross_mixer, source_modes),
        )
