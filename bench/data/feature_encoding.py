"""The conversion of a panel's values and covariates to the inputs of neural models."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn import functional

from bench.data.scaler import Scaler, stack_dynamic_covariates
from models.panel import Covariates, Panel

_MAX_ONE_HOT_WIDTH = 32  # further categories share columns, by their index modulo this


def to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """Return `array` as a tensor on `device`, without a copy where possible."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)


def standardize_and_fill(
    panel: Panel, values: np.ndarray, mean: np.ndarray, std: np.ndarray
) -> np.ndarray:
    """Standardize to float32, and fill NaN forward within each item.

    Args:
        panel: N items with R rows in total.
        values: (R, ...).
        mean: Each item's statistics, (N or 1, ...).
        std: The same shape as `mean`.

    Returns:
        The values. Leading NaN becomes 0, the training mean.
    """
    standardized = values - panel.repeat_by_item(mean)
    standardized /= panel.repeat_by_item(std)
    standardized = standardized.astype(np.float32)
    if not np.isnan(standardized).any():
        return standardized
    standardized[panel.row_offsets] = np.nan_to_num(standardized[panel.row_offsets])
    filled = pd.DataFrame(standardized.reshape(len(standardized), -1), copy=False).ffill()
    return filled.to_numpy().reshape(standardized.shape)


def _list_one_hot_widths(*groups: Covariates | None) -> list[int]:
    """Return the one-hot width of each covariate, which is 0 for a numeric one."""
    return [
        min(len(group.categories.get(name, ())), _MAX_ONE_HOT_WIDTH)
        for group in filter(None, groups)
        for name in group.names
    ]


def count_covariate_features(panel: Panel) -> int:
    """Return the number of features in `Batch.covariates`, K."""
    return sum(max(width, 1) for width in _list_one_hot_widths(*panel.covariate_groups))


def _make_code_statistics(
    widths: list[int], mean: np.ndarray, std: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the categorical covariates' statistics, so that a code c becomes c + 1."""
    is_categorical = np.array(widths, bool)
    return np.where(is_categorical, -1, mean), np.where(is_categorical, 1, std)


class CovariateEncoder:
    """Gathers `Batch.covariates`. Categories stay codes until then, so memory is linear in them.

    Args:
        panel: A panel with at least one covariate.
        scaler: The covariates' statistics.
        horizon: The delay of the past-only covariates, which keeps them before the origin.
        device: The device that stores the covariates.
    """

    def __init__(self, panel: Panel, scaler: Scaler, horizon: int, device: torch.device) -> None:
        known, past, static = panel.known_covariates, panel.past_covariates, panel.static_covariates
        self._widths = _list_one_hot_widths(known, past, static)
        self._known_count, self._horizon = len(known.names) if known else 0, horizon
        self._dynamic = self._static = None
        if widths := _list_one_hot_widths(known, past):
            item_count = panel.item_count if len(scaler.covariate_mean) > 1 else 1
            mean, std = (
                statistic.reshape(item_count, -1, len(widths))
                for statistic in _make_code_statistics(
                    widths, scaler.covariate_mean, scaler.covariate_std
                )
            )
            values = stack_dynamic_covariates(panel)
            # A missing label, such as a day without an event, is not forward-filled.
            values[np.isnan(values) & np.array(widths, bool)] = -1
            values = standardize_and_fill(panel, values, mean, std)
            self._dynamic = to_tensor(values, device).expand(-1, panel.channel_count, -1)
        if static:
            widths = _list_one_hot_widths(static)
            mean, std = _make_code_statistics(widths, scaler.static_mean, scaler.static_std)
            values = np.nan_to_num((static.values - mean) / std).astype(np.float32)
            self._static = to_tensor(values, device).expand(-1, panel.channel_count, -1)

    def gather_features(
        self, items: Tensor, rows: Tensor, channels: Tensor, offsets: Tensor, lengths: Tensor
    ) -> Tensor:
        """Gather and encode the covariates of B windows.

        Args:
            items: Each window's item, (B,).
            rows: Its rows within the item, (B, T+L). Those before the start give zeros.
            channels: The channels to gather, (C,).
            offsets: The index of each window's item in the panel's rows, (B, 1).
            lengths: The row count of each window's item, (B, 1). Later rows repeat the last.

        Returns:
            Features of shape (B, T+L, C, K).
        """
        parts = []
        if self._dynamic is not None:
            for delay, columns in (
                (0, slice(self._known_count)),
                (self._horizon, slice(self._known_count, None)),
            ):
                indices = offsets + (rows - delay).clamp(min=0).minimum(lengths - 1)
                values = self._dynamic[..., columns][indices[..., None], channels]
                parts.append(values * (rows >= delay)[..., None, None])
        if self._static is not None:
            values = self._static[items[:, None], channels]
            parts.append(values[:, None].expand(-1, rows.shape[1], -1, -1))
        features = torch.cat(parts, -1)
        if not any(self._widths):
            return features
        encoded = [
            _encode_one_hot(column, width) if width else column[..., None]
            for column, width in zip(features.unbind(-1), self._widths, strict=True)
        ]
        return torch.cat(encoded, -1)


def _encode_one_hot(shifted_codes: Tensor, width: int) -> Tensor:
    """Encode codes that were shifted by 1. A 0, which is a missing value, gives all zeros."""
    one_hot = functional.one_hot((shifted_codes.long() - 1) % width, width)
    return (one_hot * (shifted_codes > 0)[..., None]).float()
