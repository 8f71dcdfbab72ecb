"""Seasonal tables initialized from the average profiles of the training rows."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Target, Task
from models.layers.embeddings import compute_flat_indices, gather_rows

_BACKFITTING_ITERATIONS = 3
_MIN_EARLY_FRACTION = 0.25  # of a series' values, in the first half of the windows
_CORRECTION_GAIN = 5.0  # scales the effective learning rate, because entries are rarely updated


class WindowSet(NamedTuple):
    """N complete windows in time order.

    Attributes:
        values: Lookback and target values, (N, T+L, C).
        observed: The mask of `values`, (N, T+L, C): 0 where a value is missing.
        phase: Steps since 1970, (N, T+L).
        series: The series index of each channel, (N, C).
    """

    values: Tensor
    observed: Tensor
    phase: Tensor
    series: Tensor


def _fit_profile(windows: WindowSet, series_count: int, cycle_length: int) -> Tensor:
    """Fit the mean at each phase, (series_count, cycle_length), net of each window's level.

    A window may cover only part of a cycle, so the levels and the profile are fitted alternately.
    """
    # Use the CPU, because index_add is nondeterministic on CUDA.
    values, observed = windows.values.mT.cpu(), windows.observed.mT.cpu()
    indices = compute_flat_indices(windows.series, windows.phase % cycle_length, cycle_length).cpu()
    table = torch.zeros(series_count * cycle_length)
    entry_counts = table.index_add(0, indices.flatten(), observed.flatten()).clamp(min=1)
    window_counts = observed.sum(-1, keepdim=True).clamp(min=1)
    for _ in range(_BACKFITTING_ITERATIONS):
        levels = ((values - table[indices]) * observed).sum(-1, keepdim=True) / window_counts
        centered = ((values - levels) * observed).flatten()
        table = torch.zeros_like(table).index_add_(0, indices.flatten(), centered) / entry_counts
    return table.view(series_count, cycle_length).to(windows.values.device)


def _compute_shrunk_mean(first_estimate: Tensor, second_estimate: Tensor) -> Tensor:
    """Average two estimates, (series, cycles, period), shrunk by the fraction that is signal."""
    mean = (first_estimate + second_estimate) / 2
    signal_power = (first_estimate * second_estimate).sum((1, 2), keepdim=True)
    total_power = (mean * mean).sum((1, 2), keepdim=True)
    return mean * (signal_power / total_power.clamp(min=1e-12)).clamp(min=0)


def _split_windows(windows: WindowSet, series_count: int) -> list[WindowSet]:
    """Split windows into an earlier and a later half for each series."""
    midpoint, value_counts = len(windows.values) // 2, windows.observed.sum(1)
    starts_late = value_counts[:midpoint].sum(0) < _MIN_EARLY_FRACTION * value_counts.sum(0)
    if (windows.series == windows.series[0]).all() and not starts_late.any():
        halves = (slice(midpoint), slice(midpoint, None))
        return [WindowSet(*(field[rows] for field in windows)) for rows in halves]
    # The series have their own spans, and a short one's windows overlap. So the steps are split.
    series, observed = windows.series.flatten().cpu(), windows.observed.cpu().double()
    phase_sums, counts = (
        observed.new_zeros(series_count).index_add_(0, series, terms.sum(1).flatten())
        for terms in (observed * windows.phase.cpu()[..., None], observed)
    )
    midpoints = (phase_sums / counts.clamp(min=1)).to(windows.values.device)
    is_early = windows.phase[..., None] < midpoints[windows.series[:, None]]
    return [windows._replace(observed=windows.observed * mask) for mask in (is_early, ~is_early)]


def estimate_profiles(
    windows: WindowSet, series_count: int, cycle_count: int, period: int
) -> Tensor:
    """Estimate the mean seasonal cycle plus each cycle's deviation from it.

    Both terms are estimated separately on the first and second half of the windows, and shrunk
    according to the covariance of the two estimates. The profile of a series without seasonality is
    therefore close to zero.

    Args:
        windows: The training windows.
        series_count: The number of series in the dataset.
        cycle_count: The number of consecutive cycles with separate profiles, such as 7 days.
        period: The number of steps in one cycle.

    Returns:
        Profiles, (series_count, cycle_count, period).
    """
    mean_cycles, cycle_deviations = [], []
    for half in _split_windows(windows, series_count):
        mean_cycles.append(_fit_profile(half, series_count, period)[:, None])
        cycle_profiles = _fit_profile(half, series_count, cycle_count * period)
        cycle_profiles = cycle_profiles.view(series_count, cycle_count, period)
        cycle_deviations.append(cycle_profiles - cycle_profiles.mean(1, keepdim=True))
    return _compute_shrunk_mean(*mean_cycles) + _compute_shrunk_mean(*cycle_deviations)


def estimate_lookback_profile(batch: Batch, period: int) -> Tensor:
    """Estimate each window's seasonal component from its own lookback.

    The mean at each phase is shrunk by the fraction of its variance that is not sampling noise.

    Args:
        batch: The inputs of B windows.
        period: The number of steps in one cycle.

    Returns:
        The component, (B, C, T+L). It is 0 at the lookback's padded and missing steps.
    """
    values, step_count = batch.past.mT, batch.phase.shape[1]
    observed = torch.ones_like(values) if batch.observed is None else batch.observed.mT
    lookback = values.shape[-1]

    def sum_by_phase(terms: Tensor) -> Tensor:
        return functional.pad(terms, (0, -lookback % period)).unflatten(-1, (-1, period)).sum(-2)

    value_count = observed.sum(-1, keepdim=True).clamp(min=1)
    centered = (values - (values * observed).sum(-1, keepdim=True) / value_count) * observed
    phase_counts = sum_by_phase(observed)
    profile = sum_by_phase(centered) / phase_counts.clamp(min=1)
    total_squares = centered.square().sum(-1, keepdim=True)
    profile_squares = (phase_counts * profile.square()).sum(-1, keepdim=True)
    phase_count = (phase_counts > 0).sum(-1, keepdim=True)
    # One pseudo-observation of half the variance defines the estimate for a single cycle.
    noise_squares = total_squares - profile_squares + total_squares / value_count / 2
    noise_variance = noise_squares / (value_count - phase_count + 1)
    weight = (1 - noise_variance * phase_count / profile_squares.clamp(min=1e-12)).clamp(0, 1)
    component = (weight * profile)[..., torch.arange(step_count, device=values.device) % period]
    return component * functional.pad(observed, (0, step_count - lookback), value=1.0)


class SeasonalProfile(nn.Module):
    """The average seasonal profile of each series, plus a learned correction.

    Args:
        task: The dimensions of the forecasting problem.
        weekly: Whether each weekday has a separate profile, if the period is one day.
    """

    averages: Tensor  # (series_table_size, cycle_count, period)

    def __init__(self, task: Task, weekly: bool) -> None:
        super().__init__()
        # A period that is a multiple of 24 steps is assumed to be one day.
        cycle_count = 7 if weekly and task.period % 24 == 0 else 1
        table_size = task.series_table_size
        self.register_buffer("averages", torch.zeros(table_size, cycle_count, task.period))
        self.corrections = nn.Parameter(torch.zeros(table_size, 1, task.period))

    def initialize_profiles(self, training: Iterable[tuple[Batch, Target]]) -> None:
        """Estimate the average profiles from training windows.

        Args:
            training: Batches and targets in time order.
        """
        batch_fields = []
        for batch, target in training:
            values, observed = target.with_past(batch)
            observed = torch.ones_like(values) if observed is None else observed
            batch_fields.append((values, observed, batch.phase, batch.series % len(self.averages)))
        windows = WindowSet(*map(torch.cat, zip(*batch_fields, strict=True)))
        self.averages.copy_(estimate_profiles(windows, *self.averages.shape))

    def forward(self, batch: Batch) -> Tensor:
        """Look up the profile at each step of each window.

        In evaluation mode, a series without training windows gets the profile of its lookback.

        Args:
            batch: The inputs of B windows.

        Returns:
            The seasonal component, (B, C, T+L).
        """
        table = (self.averages + _CORRECTION_GAIN * self.corrections).flatten(1)
        series, cycle_length = batch.series % len(table), table.shape[1]
        indices = compute_flat_indices(series, batch.phase % cycle_length, cycle_length)
        component = gather_rows(table.flatten(), indices)
        if self.training:
            return component
        # A row that received neither an average nor a gradient is still exactly zero.
        is_untrained = ~table.any(1)[series][..., None]
        if not is_untrained.any():
            return component
        return component + is_untrained * estimate_lookback_profile(batch, self.averages.shape[2])
