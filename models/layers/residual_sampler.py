"""Sample paths whose width and autocorrelation are calibrated on validation errors."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from models.batch import Batch, Target, Task
from models.layers.copula import COMPONENT_COUNT, fit_mixture_weights, sample_logistic_paths
from models.layers.logistic import TwoPieceLogistic

_LOGISTIC_Q95 = math.log(19)  # the half-width of a standard logistic's central 90% interval
_PRIOR_SCALE_FACTOR = 1.2  # scales fitted to training errors are typically too small
_MAX_SCALE_FACTOR = 2.0  # a larger estimate usually comes from an atypical validation period
_PRIOR_HORIZON_COUNT = 8  # the prior's weight, in non-overlapping validation horizons
_PATH_SERIES_COUNT = 256  # items beyond this many series reuse the paths' rank order


def _compute_shrinkage_weight(horizon_count: Any) -> Any:
    return horizon_count / (horizon_count + _PRIOR_HORIZON_COUNT)


def _shrink_scale_factor(error_quantile: Any, prior: float, weight: Any) -> Any:
    """Shrink the factor that a 90% quantile of absolute errors implies toward `prior`."""
    factor = np.minimum(error_quantile / _LOGISTIC_Q95, _MAX_SCALE_FACTOR)
    return factor**weight * prior ** (1 - weight)


class ResidualSampler(nn.Module):
    """Calibrates a predictive distribution and samples temporally correlated deviations from it.

    Args:
        task: The dimensions of the forecasting problem.
        calibrated: Whether `fit` estimates the scale factors and the skew's shrinkage weight.
        coherent: Whether `fit` estimates the copula. If False, the steps are independent.
    """

    # These buffer names are checkpoint keys.
    widening: Tensor  # (series,): the scale factor
    trust: Tensor  # the shrinkage weight of the skew, which few horizons estimate poorly
    memory: Tensor  # (series, COMPONENT_COUNT): the copula's mixture weights

    def __init__(self, task: Task, calibrated: bool, coherent: bool) -> None:
        super().__init__()
        self.task, self.calibrated, self.coherent = task, calibrated, coherent
        mixture_weights = (
            torch.ones(COMPONENT_COUNT) / COMPONENT_COUNT
            if coherent
            else torch.eye(COMPONENT_COUNT)[0]
        )
        self.register_buffer("widening", torch.ones(task.series))
        self.register_buffer("trust", torch.ones(()))
        self.register_buffer("memory", mixture_weights.repeat(task.series, 1))

    def fit(self, validation: Iterable[tuple[Batch, Target, TwoPieceLogistic]]) -> None:
        """Estimate the scale factors, the shrinkage weight and the copula.

        On a panel of items, the copula is pooled by channel, and each series' scale factor is
        shrunk toward that of all series.

        Args:
            validation: Batches, each with its target and its uncalibrated predictive distribution,
                (B, C, L).
        """
        batch_fields = []
        for batch, target, distribution in validation:
            z = distribution.standardize(target.values.mT)
            z = z if target.observed is None else z.where(target.observed.mT > 0, math.nan)
            batch_fields.append((z, batch.series, batch.phase[:, 0]))
        z, series, start_phases = map(torch.cat, zip(*batch_fields, strict=True))
        if self.calibrated:
            self._fit_scale_factors(z, series, start_phases)
        if self.coherent:
            probabilities = (z / self.widening[series][..., None]).sigmoid().clamp(1e-3, 1 - 1e-3)
            weights = fit_mixture_weights(torch.special.ndtri(probabilities.mT))
            self.memory.copy_(weights.repeat(self.task.series // self.task.channels, 1))

    def _fit_scale_factors(self, z: Tensor, series: Tensor, start_phases: Tensor) -> None:
        """Fit to standardized errors (B, C, L) of `series` (B, C), at `start_phases` (B,)."""
        task, errors = self.task, z.abs().cpu().numpy()
        items = series[:, 0].cpu().numpy() // task.channels
        phases = pd.Series(start_phases.cpu().numpy()).groupby(items)
        # The number of non-overlapping horizons of each item that has a window.
        horizon_counts = (1 + (phases.max() - phases.min()) / task.horizon).clip(
            upper=phases.size()
        )
        total_weight = _compute_shrinkage_weight(horizon_counts.sum())
        prior = _PRIOR_SCALE_FACTOR
        if task.series > task.channels and not np.isnan(errors).all():
            prior = _shrink_scale_factor(np.nanquantile(errors, 0.9), prior, total_weight)

        quantiles = pd.Series(errors.ravel()).groupby(series.cpu().numpy().repeat(task.horizon))
        quantiles = quantiles.quantile(0.9).dropna()
        weights = _compute_shrinkage_weight(horizon_counts[quantiles.index // task.channels])
        factors = np.full(task.series, prior)
        factors[quantiles.index] = _shrink_scale_factor(quantiles.values, prior, weights.values)
        # Never reduce the scale factor: after a refit on all rows, these errors are in-sample.
        self.widening.clamp_(min=self.widening.new_tensor(factors))
        self.trust.clamp_(max=total_weight)

    def calibrate_distribution(
        self, distribution: TwoPieceLogistic, series: Tensor
    ) -> TwoPieceLogistic:
        """Apply the fitted scale factors and shrink the skew.

        Args:
            distribution: The uncalibrated distribution, (B, C, L).
            series: The series index of each channel, (B, C).

        Returns:
            The calibrated distribution, (B, C, L).
        """
        scale = distribution.scale * self.widening[series][..., None]
        return TwoPieceLogistic(distribution.median, scale, distribution.skew * self.trust)

    def sample_deviations(
        self, distribution: TwoPieceLogistic, series: Tensor, sample_count: int
    ) -> Tensor:
        """Sample each path's deviation from the median.

        Args:
            distribution: The calibrated distribution, (B, C, L).
            series: The series index of each channel, (B, C).
            sample_count: The number of paths, S.

        Returns:
            Deviations, (B, S, L, C). The sample axis is contiguous in memory, which makes sorting
            faster.
        """
        task = self.task
        weights = self.memory[: math.ceil(_PATH_SERIES_COUNT / task.channels) * task.channels]
        z = sample_logistic_paths(weights, task.horizon, sample_count)
        has_all_series = series.shape[1] == task.series and bool((series.diff() == 1).all())
        z = z if has_all_series else z[:, series % len(weights)].transpose(0, 1)
        time_major = TwoPieceLogistic(*(parameter.mT.contiguous() for parameter in distribution))
        return time_major.compute_deviations(z).permute(0, 3, 1, 2)
