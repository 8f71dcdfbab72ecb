"""DecompPatchTST (Zhong et al., 2026)."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Task
from models.contract import PointForecaster
from models.layers.containers import make_module_list
from models.layers.decomposition import make_moving_average
from models.layers.dropout import Dropout
from models.layers.encoder import EncoderLayer
from models.layers.linear import Linear, apply_linear
from models.layers.norm import NormalizationStats, normalize_instances
from models.settings import (
    ETT_DATASETS,
    Ablation,
    AttentionOptions,
    BudgetName,
    Choice,
    DropoutRate,
    Float,
    Recipe,
    make_one_cycle_overrides,
    sweep,
)


class DecompPatchTSTConfig(AttentionOptions):
    """The `model.` options, which docs/models/decomp_patchtst.md describes."""

    kernel: PositiveInt = 25
    degree: int = Field(3, ge=0)
    patch: PositiveInt = 16
    stride: PositiveInt = 8
    width: PositiveInt = 512
    heads: PositiveInt = 8
    hidden: PositiveInt = 512
    layers: PositiveInt = 2
    dropout: DropoutRate = 0.01
    trend_branch: bool = True
    learn_coefficients: bool = True
    noise_head: bool = True
    decompose: bool = True


def _make_vandermonde_matrix(step_count: int, degree: int) -> Tensor:
    """Return the powers of evenly spaced points in [-1, 1], (step_count, degree + 1)."""
    points = torch.linspace(-1, 1, step_count, dtype=torch.float64)
    return points[:, None] ** torch.arange(degree + 1)


class PolynomialTrend(nn.Module):
    """The trend branch of section 4.2: a least-squares polynomial with modulated coefficients."""

    pseudoinverse: Tensor
    basis: Tensor

    def __init__(self, config: DecompPatchTSTConfig, task: Task) -> None:
        super().__init__()
        pseudoinverse = torch.linalg.pinv(_make_vandermonde_matrix(task.lookback, config.degree))
        self.register_buffer("pseudoinverse", pseudoinverse.float(), persistent=False)
        # The horizon also spans [-1, 1], so the polynomial is resampled, not extrapolated.
        self.register_buffer(
            "basis", _make_vandermonde_matrix(task.horizon, config.degree).float(), persistent=False
        )
        term_count = config.degree + 1
        self.modulate = (
            Linear(term_count, term_count) if config.learn_coefficients else nn.Identity()
        )

    def forward(self, trend: Tensor) -> Tensor:
        """Map a lookback trend (..., T) to a horizon trend (..., L)."""
        return apply_linear(self.modulate(apply_linear(trend, self.pseudoinverse)), self.basis)


class ResidualEncoder(nn.Module):
    """The patch transformer of section 4.3."""

    def __init__(self, config: DecompPatchTSTConfig, task: Task) -> None:
        super().__init__()
        self.patch, self.stride = config.patch, config.stride
        # If the patches do not tile the lookback, the oldest steps are skipped.
        self.skipped_step_count = (task.lookback - config.patch) % config.stride
        token_count = (task.lookback - config.patch) // config.stride + 1
        self.embed = Linear(config.patch, config.width)
        self.position = nn.Parameter(torch.empty(token_count, config.width).uniform_(-0.02, 0.02))
        layer_arguments = (config.width, config.heads, config.hidden, config.dropout)
        self.layers = make_module_list(
            EncoderLayer(*layer_arguments, nn.ReLU) for _ in range(config.layers)
        )
        self.dropout = Dropout(config.dropout)

    def forward(self, residual: Tensor) -> Tensor:
        """Map detrended series (B*C, T) to the last encoded patch token, (B*C, width)."""
        patches = residual[:, self.skipped_step_count :].unfold(1, self.patch, self.stride)
        tokens = self.embed(patches) + self.position
        *earlier_layers, last_layer = self.layers
        for index, layer in enumerate(earlier_layers):
            qkv = self._project_patches(layer.qkv, patches) if index == 0 else layer.qkv(tokens)
            tokens, _ = layer.attend(tokens, qkv)
        return self.dropout(last_layer.encode_last_token(tokens))

    def _project_patches(self, qkv: Linear, patches: Tensor) -> Tensor:
        """Compute the first layer's `qkv` from the patches, which are narrower than the tokens."""
        weight = qkv.weight @ self.embed.weight
        return apply_linear(patches, weight) + qkv(self.position + self.embed.bias)


class DecompPatchTST(PointForecaster):
    """Maps (B, T, C) to (B, L, C) as trend + seasonal + noise, independently for each channel."""

    Config = DecompPatchTSTConfig
    recipe = Recipe(
        learning_rate=1e-4, weight_decay=1e-4, epochs=20, monitor="mae", max_channels=64
    )
    criterion = staticmethod(functional.l1_loss)
    sizes = {
        "standard": {
            **make_one_cycle_overrides(4e-3, epochs=5),
            "model.width": 64,
            "model.hidden": 64,
            "model.heads": 4,
            "train.max_channels": 8,
        }
    }
    search_space = {
        "train.learning_rate": Float(1e-4, 1e-2, log=True),
        "model.dropout": Choice((0.01, 0.05, 0.1)),
    }
    ablations = (
        Ablation(
            "modules",
            {
                "no trend branch": {"model.trend_branch": False},
                "no coefficient learning": {"model.learn_coefficients": False},
                "no noise head": {"model.noise_head": False},
                "no decomposition": {"model.decompose": False},
            },
            horizons=(720,),
            datasets=ETT_DATASETS,
        ),
        Ablation("kernel", sweep("model.kernel", 13, 51, 75), datasets=("ETTh1",)),
        Ablation("degree", sweep("model.degree", 1, 2, 4, 5), horizons=(720,), datasets=("ETTh1",)),
        Ablation(
            "robustness", horizons=(336, 720), datasets=ETT_DATASETS, seeds=tuple(range(2019, 2024))
        ),
        Ablation(
            "complexity",
            {"paper size": {"model.width": 512, "model.hidden": 512}},
            datasets=("ETTh1",),
            costs_only=True,
        ),
        Ablation("case_study", horizons=(96,), datasets=("australia",), seeds=(2021,), stride=1),
    )
    channel_independent = True
    effort = 12.0

    @classmethod
    def skip_reason(
        cls, config: DecompPatchTSTConfig, task: Task, budget: BudgetName
    ) -> str | None:
        is_too_short = task.lookback < config.patch
        return f"needs a lookback of at least {config.patch}" if is_too_short else None

    def __init__(self, config: DecompPatchTSTConfig, task: Task) -> None:
        super().__init__(config, task)
        self.average = make_moving_average(task.lookback, config.kernel)
        self.encoder = ResidualEncoder(config, task)
        names = ("seasonal", "noise") if config.noise_head else ("seasonal",)
        self.heads = nn.ModuleDict({name: Linear(config.width, task.horizon) for name in names})
        self.trend = PolynomialTrend(config, task) if config.trend_branch else None

    def _predict_components(self, past: Tensor) -> tuple[dict[str, Tensor], NormalizationStats]:
        """Return each branch's normalized forecast, (B, C, L), and the statistics."""
        trend, stats = normalize_instances(past)
        residual = trend
        if self.config.decompose:
            trend = self.average(residual)
            residual = residual - trend
        last_token = self.encoder(residual.mT.flatten(0, 1)).unflatten(0, (len(past), -1))
        components = {name: head(last_token) for name, head in self.heads.items()}
        if self.trend is not None:
            components = {"trend": self.trend(trend.mT), **components}
        return components, stats

    def forward(self, past: Tensor) -> Tensor:
        components, stats = self._predict_components(past)
        first_component, *other_components = components.values()
        return stats.denormalize(sum(other_components, first_component).mT)

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        components, stats = self._predict_components(batch.past)
        transposed = {name: component.mT for name, component in components.items()}
        denormalized = stats.denormalize_components(transposed)
        return {name: component[:, None] for name, component in denormalized.items()}
