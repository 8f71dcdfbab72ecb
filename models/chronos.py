"""Chronos-2, Chronos-3 and Chronos-Bolt (Ansari et al.), zero-shot."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pydantic import PositiveInt
from torch import nn

from models.history import History
from models.pretrained import (
    PretrainedConfig,
    PretrainedPredictor,
    TrainingRecord,
    truncate_context,
)

_BOLT, _CHRONOS_2, _CHRONOS_3 = "ChronosBoltPipeline", "Chronos2Pipeline", "Chronos3Pipeline"
_PUBLISHED_BATCH_SIZES = {_BOLT: 256, _CHRONOS_2: 100, _CHRONOS_3: 128}

# From GIFT-Eval's `testdata_leakage` and fev's `trained_on_this_dataset`.
_TRAINING_RECORDS: dict[str, TrainingRecord] = {
    "amazon/chronos-2": {"gift_eval": False, "fev_bench": False},
    "autogluon/chronos-2-synth": {"gift_eval": False},
    **{
        f"amazon/chronos-3-{size}": {"gift_eval": False, "fev_bench": False}
        for size in ("tiny", "mini", "small", "base", "large")
    },
    "amazon/chronos-bolt-tiny": {"chronos_zeroshot": False},
    "amazon/chronos-bolt-mini": {"chronos_zeroshot": False},
    "amazon/chronos-bolt-small": {"gift_eval": True, "chronos_zeroshot": False},
    "amazon/chronos-bolt-base": {"gift_eval": True, "fev_bench": False, "chronos_zeroshot": False},
}


class ChronosConfig(PretrainedConfig):
    checkpoint: str = "amazon/chronos-2"
    cross_learning: bool = True  # whether the items of a batch attend to each other
    batch_size: PositiveInt | None = None  # series and covariates; None is the published run's


def _is_daily_or_coarser(timestamps: pd.Index) -> bool:
    if not isinstance(timestamps, pd.DatetimeIndex):
        return False
    local_times = timestamps[-100:].tz_localize(None)  # so that every day has 24 hours
    return bool((local_times[1:] - local_times[:-1]).median() >= pd.Timedelta(days=1))


def _decode_covariates(
    history: History, names: tuple[str, ...], values: np.ndarray
) -> dict[str, np.ndarray]:
    """Split `values` (T, K) by name. Chronos recognizes a categorical covariate by its labels."""
    columns = dict(zip(names, values.T, strict=True))
    for name in columns.keys() & history.categories.keys():
        labels = np.array([*history.categories[name], None], dtype=object)
        columns[name] = labels[np.nan_to_num(columns[name], nan=-1).astype(int)]
    return columns


class Chronos(PretrainedPredictor):
    """Forecasts an item's channels and covariates jointly; Bolt reads one series at a time."""

    Config = ChronosConfig
    supports_covariates = True
    effort = 60.0
    training_records = _TRAINING_RECORDS

    def load_network(self, directory: Path) -> nn.Module:
        from chronos import BaseChronosPipeline

        self.pipeline = BaseChronosPipeline.from_pretrained(directory, use_safetensors=True)
        self._family = type(self.pipeline).__name__
        if self._family not in _PUBLISHED_BATCH_SIZES:
            raise ValueError("it is not a Chronos-2, Chronos-3 or Chronos-Bolt model")
        self.levels, self.max_context = self.pipeline.quantiles, self.pipeline.model_context_length
        network: nn.Module = self.pipeline.model
        return network

    def _iter_inputs(self, history: History) -> Iterator[dict[str, Any]]:
        """Yield one input for each item, or for each channel if their covariates differ."""
        for item in range(len(history)):
            values = truncate_context(history.get_values(item), self.context)
            length = len(values)
            known = history.get_known_covariates(item)[-length - self.task.horizon :]
            past = history.get_past_covariates(item)[-length:]
            group_count = max(known.shape[1], past.shape[1])
            for group, target in enumerate(np.split(values, group_count, axis=1)):
                known_columns, past_columns = (
                    _decode_covariates(history, names, array[:, group % array.shape[1]])
                    for names, array in (
                        (history.known_covariate_names, known),
                        (history.past_covariate_names, past),
                    )
                )
                past_columns |= {name: column[:length] for name, column in known_columns.items()}
                yield {
                    "target": target.T,
                    "past_covariates": past_columns,
                    "future_covariates": {
                        name: column[length:] for name, column in known_columns.items()
                    },
                }

    def _predict_with_bolt(self, history: History, batch_size: int) -> list[torch.Tensor]:
        series = (
            torch.tensor(values[-self.max_context :], dtype=torch.float32)
            for item in range(len(history))
            for values in truncate_context(history.get_values(item), self.context).T
        )
        return [
            self.pipeline.predict(list(batch), self.task.horizon)
            for batch in batched(series, batch_size)
        ]

    def predict_quantiles(self, history: History) -> np.ndarray:
        batch_size = self.config.batch_size or _PUBLISHED_BATCH_SIZES[self._family]
        if self._family == _BOLT:
            return torch.cat(self._predict_with_bolt(history, batch_size)).numpy()
        options = {"batch_size": batch_size, "cross_learning": self.config.cross_learning}
        if self._family == _CHRONOS_3:  # the rule of its published runs
            options["trend_differencing"] = _is_daily_or_coarser(history.get_timestamps(0))
        inputs = list(self._iter_inputs(history))
        return torch.cat(self.pipeline.predict(inputs, self.task.horizon, **options)).numpy()
