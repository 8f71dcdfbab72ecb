"""The public benchmarks' own metrics, in original units and double precision.

Shapes: B windows, Q quantile levels, L horizon steps, C channels, N items, K test origins.
"""

import math
from collections import defaultdict

import numpy as np

from bench.data.dataset import Dataset

_MSIS_ALPHA = 0.05
# fev-bench divides WAPE and WQL by at least this mean magnitude of the targets.
_FEV_BENCH_MIN_MAGNITUDE = 1.0
# Relative to a series' largest value. Standardization leaves such an error in a forecast of zero.
_ZERO_TOLERANCE = 1e-13


def _compute_lagged_errors(dataset: Dataset, row_counts: np.ndarray, lag: int) -> np.ndarray:
    """Average the absolute differences at `lag` in each item's first `row_counts` (N, K) rows.

    Returns:
        The means (N, K, C), which are 0 where no difference is observed.
    """
    values = dataset.values
    errors = np.zeros((len(values) + 1, values.shape[1]))  # the extra row is the last boundary
    np.subtract(values[lag:], values[:-lag], out=errors[lag:-1])
    is_observed = ~np.isnan(errors)
    np.fmax(np.abs(errors, out=errors), 0, out=errors)
    # Segment k ends at origin k. An item's first `lag` rows would pair with the previous item's.
    first_rows = dataset.lengths.clip(max=lag)[:, None]
    rows = np.hstack([first_rows, np.maximum(row_counts, first_rows)])
    boundaries = (dataset.row_offsets[:, None] + rows).ravel()
    is_nonempty = np.diff(rows)[..., None] > 0  # `reduceat` does not return 0 for an empty segment

    def sum_histories(terms: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(terms, boundaries, dtype=np.float64).reshape(*rows.shape, -1)
        return (sums[:, :-1] * is_nonempty).cumsum(axis=1)

    return sum_histories(errors) / sum_histories(is_observed).clip(min=1)


def _extrapolate_tail(
    outer: np.ndarray, inner: np.ndarray, levels: tuple[float, ...]
) -> np.ndarray:
    """Extend the two outermost quantiles to level `_MSIS_ALPHA / 2`, with an exponential tail."""
    factor = math.log(_MSIS_ALPHA / 2 / levels[1]) / math.log(levels[0] / levels[1])
    return inner + factor * (outer - inner)


class LeaderboardAccumulator:
    """Accumulates the metrics of `dataset.leaderboard` over its test windows.

    A missing target is excluded from every metric, and a term with a zero denominator from its own.

    Attributes:
        levels: The levels of the quantiles that `add` takes.
    """

    levels: tuple[float, ...]

    def __init__(self, dataset: Dataset) -> None:
        assert dataset.leaderboard is not None
        self._dataset, self._protocol = dataset, dataset.leaderboard
        self.levels = self._protocol.quantile_levels
        origins = range(dataset.split.validation, dataset.split.test, self._protocol.horizon)
        row_counts = np.column_stack([dataset.count_rows_before(origin) for origin in origins])
        self._scales = _compute_lagged_errors(dataset, row_counts, dataset.period)
        if self._protocol.benchmark == "gift_eval":
            self._max_magnitudes = np.fmax.reduceat(np.abs(dataset.values), dataset.row_offsets)
            # For a history shorter than the period, GluonTS uses lag 1 and fev omits the series.
            if (is_short := row_counts < dataset.period).any():
                self._scales[is_short] = _compute_lagged_errors(dataset, row_counts, 1)[is_short]
        # By name: the sum of the terms and their count, for each origin and channel, (2, K, C).
        shape = (2, len(origins), dataset.channel_count)
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(shape))
        self._forecast_count = 0

    def add(
        self, origins: np.ndarray, items: np.ndarray, quantiles: np.ndarray, mean: np.ndarray
    ) -> None:
        """Add B windows: `origins` and `items` (B,), `quantiles` (B, Q, L, C), `mean` (B, L, C)."""
        dataset, horizon = self._dataset, self._protocol.horizon
        origin_indices = (origins - dataset.split.validation) // horizon
        first_rows = dataset.row_offsets[items] + origins - dataset.first_positions[items]
        targets = dataset.values[first_rows[:, None] + np.arange(horizon)]
        is_observed, scales = ~np.isnan(targets), self._scales[items, origin_indices][:, None]
        self._forecast_count += len(items) * dataset.channel_count

        def add_terms(name: str, terms: np.ndarray, denominators: np.ndarray | int = 1) -> None:
            is_used = is_observed & (denominators != 0)
            ratios = np.divide(terms, denominators, out=np.zeros(targets.shape), where=is_used)
            for sums, values in zip(self._sums[name], (ratios, is_used), strict=True):
                np.add.at(sums, origin_indices, values.sum(axis=1))

        median, magnitudes = quantiles[:, self.levels.index(0.5)], np.abs(targets)
        errors, residuals = np.abs(targets - median), targets[:, None] - quantiles
        levels = np.array(self.levels)[:, None, None]
        losses = 2 * (residuals * (levels - (residuals < 0))).mean(axis=1)
        add_terms("magnitude", magnitudes)
        add_terms("error", errors)
        add_terms("loss", losses)
        add_terms("scaled_error", errors, scales)
        if self._protocol.benchmark != "gift_eval":
            add_terms("scaled_loss", losses, scales)
            return
        add_terms("squared_error", errors**2)
        add_terms("squared_mean_error", (targets - mean) ** 2)
        add_terms("relative_error", errors, magnitudes)
        is_zero = np.abs(median) <= _ZERO_TOLERANCE * self._max_magnitudes[items, None]
        add_terms("symmetric_error", 2 * errors, magnitudes + np.where(is_zero, 0, np.abs(median)))
        lower = _extrapolate_tail(quantiles[:, 0], quantiles[:, 1], self.levels)
        upper = _extrapolate_tail(quantiles[:, -1], quantiles[:, -2], self.levels)
        excess = (lower - targets).clip(min=0) + (targets - upper).clip(min=0)
        add_terms("interval_score", upper - lower + 2 / _MSIS_ALPHA * excess, scales)

    def _compute_gift_eval_metrics(self) -> dict[str, float]:
        """Pool the terms of all windows and series, as GluonTS does."""
        means = {name: sums.sum() / counts.sum() for name, (sums, counts) in self._sums.items()}
        rmse = np.sqrt(means["squared_mean_error"])
        return {
            "MSE[mean]": means["squared_mean_error"],
            "MSE[0.5]": means["squared_error"],
            "MAE[0.5]": means["error"],
            "MASE[0.5]": means["scaled_error"],
            "MAPE[0.5]": means["relative_error"],
            "sMAPE[0.5]": means["symmetric_error"],
            "MSIS": means["interval_score"],
            "RMSE[mean]": rmse,
            "NRMSE[mean]": rmse / means["magnitude"],
            "ND[0.5]": means["error"] / means["magnitude"],
            "mean_weighted_sum_quantile_loss": means["loss"] / means["magnitude"],
        }

    def _compute_fev_metrics(self) -> dict[str, float]:
        """Score each origin and channel, then average over channels and origins, as fev does."""
        is_fev_bench = self._protocol.benchmark == "fev_bench"
        magnitudes = np.divide(*self._sums["magnitude"])
        magnitudes = magnitudes.clip(min=_FEV_BENCH_MIN_MAGNITUDE if is_fev_bench else 0)

        def average_scores(name: str, denominators: np.ndarray | int = 1) -> float:
            sums, counts = self._sums[name]
            has_terms = counts > 0
            scores = np.where(has_terms, sums / counts / denominators, 0)
            origin_scores = scores.sum(axis=1) / has_terms.sum(axis=1)
            return origin_scores[has_terms.any(axis=1)].sum() / has_terms.any(axis=1).sum()

        metrics = {
            "SQL": average_scores("scaled_loss"),
            "MASE": average_scores("scaled_error"),
            "WAPE": average_scores("error", magnitudes),
            "WQL": average_scores("loss", magnitudes),
        }
        return metrics if is_fev_bench else {name: metrics[name] for name in ("MASE", "WQL")}

    def _compute_benchmark_metrics(self) -> dict[str, float]:
        with np.errstate(divide="ignore", invalid="ignore"):
            if self._protocol.benchmark == "gift_eval":
                return self._compute_gift_eval_metrics()
            return self._compute_fev_metrics() | {"num_forecasts": self._forecast_count}

    def compute_metrics(self) -> dict[str, float]:
        """Return the result columns `mase` and `quantile_loss`."""
        mase_name, loss_name = {
            "gift_eval": ("MASE[0.5]", "mean_weighted_sum_quantile_loss"),
            "fev_bench": ("MASE", "SQL"),
            "chronos_zeroshot": ("MASE", "WQL"),
        }[self._protocol.benchmark]
        metrics = self._compute_benchmark_metrics()
        return {"mase": float(metrics[mase_name]), "quantile_loss": float(metrics[loss_name])}

    def compute_submission_metrics(self) -> dict[str, float | None]:
        """Return every metric of the benchmark's submission files, under the benchmark's names."""
        metrics = self._compute_benchmark_metrics().items()
        return {name: float(value) if math.isfinite(value) else None for name, value in metrics}
