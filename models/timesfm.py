"""TimesFM 2.5 (Das et al.), zero-shot."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from models.history import History
from models.pretrained import PretrainedConfig, PretrainedPredictor, truncate_context

_REPOSITORY = "google/timesfm-2.5-200m-pytorch"
_MAX_CONTEXT = 15_360  # of the published GIFT-Eval run
_MAX_BATCH_STEPS = 2**16  # context and horizon steps per batch; about 1 GB of attention cache

# From fev's `trained_on_this_dataset`.
_FEV_TRAINING_TASKS = frozenset(
    {
        "favorita_transactions_1D",
        "favorita_transactions_1W",
        "fred_md_2025/cee",
        "fred_md_2025/macro",
        "kdd_cup_2022_10T",
        "m5_1D",
        "m5_1W",
        "proenfo_gfc12",
        "proenfo_gfc14",
        "proenfo_gfc17",
    }
)


class TimesFMConfig(PretrainedConfig):
    checkpoint: str = _REPOSITORY


class TimesFM(PretrainedPredictor):
    """Forecasts each series independently, from its own history."""

    Config = TimesFMConfig
    effort = 200.0
    training_records = {_REPOSITORY: {"gift_eval": False, "fev_bench": _FEV_TRAINING_TASKS}}

    def load_network(self, directory: Path) -> nn.Module:
        from timesfm import TimesFM_2p5_200M_torch

        # The library's `from_pretrained` contacts the hub even for a directory, and selects a GPU.
        with torch.device("meta"):
            self.pipeline = TimesFM_2p5_200M_torch(torch_compile=False)
        weights = safetensors.torch.load_file(directory / self.pipeline.WEIGHTS_FILENAME)
        self.pipeline.model.load_state_dict(weights, assign=True)
        self.max_context = _MAX_CONTEXT
        self.levels = self.pipeline.model.config.quantiles
        network: nn.Module = self.pipeline.model
        return network

    def _predict_batch(self, series: list[np.ndarray]) -> np.ndarray:
        from timesfm import ForecastConfig

        network, horizon = self.pipeline.model, self.task.horizon
        network.device, network.device_count = torch.device(self.device), 1
        # This only stores the options. The library pads each batch to the sizes given here.
        self.pipeline.compile(
            ForecastConfig(
                max_context=max(map(len, series)),
                max_horizon=horizon,
                per_core_batch_size=len(series),
                normalize_inputs=True,
                use_continuous_quantile_head=horizon <= network.config.output_quantile_len,
                force_flip_invariance=True,
                infer_is_positive=True,
                fix_quantile_crossing=True,
            )
        )
        outputs: np.ndarray = self.pipeline.forecast(horizon, series)[1]
        return outputs[..., 1:].swapaxes(1, 2)  # output 0 is not a quantile

    def predict_quantiles(self, history: History) -> np.ndarray:
        definition, horizon = self.pipeline.model.config, self.task.horizon
        padded_horizon = horizon + -horizon % definition.output_patch_len
        context = min(
            self.context or _MAX_CONTEXT,
            _MAX_CONTEXT,
            max(definition.context_limit - padded_horizon, 1),
        )
        series = [
            values
            for item in range(len(history))
            for values in truncate_context(history.get_values(item), context).T
        ]
        quantiles = np.full((len(series), len(self.levels), horizon), np.nan, np.float32)
        # The library fails on a series without a value. Sorting by length minimizes padding.
        indices = [index for index, values in enumerate(series) if not np.isnan(values).all()]
        indices.sort(key=lambda index: -len(series[index]))
        start = 0
        while start < len(indices):
            batch_size = max(1, _MAX_BATCH_STEPS // (len(series[indices[start]]) + padded_horizon))
            batch = indices[start : start + batch_size]
            quantiles[batch] = self._predict_batch([series[index] for index in batch])
            start += batch_size
        return quantiles
