"""Evaluation of a calibrated model on rows held out from model selection and calibration."""

from dataclasses import dataclass, replace

from torch import Tensor

from bench.data.window_loader import WindowLoader
from bench.evaluation.forecast_stream import unwrap_model
from bench.evaluation.metrics import MetricAccumulator
from bench.evaluation.scoring import compute_mase_scale, score_windows
from bench.forecasting.intervals import MIN_RELIABLE_HORIZON_COUNT
from bench.protocol import SAMPLE_COUNT
from models.batch import Task
from models.model import Model
from models.naive import SeasonalNaive

# Limits per scoring pass, which bound its time on wide data and on panels of many items.
_MAX_SAMPLE_VALUE_COUNT = 2**25
_MAX_WINDOW_COUNT = 2**14


@dataclass(frozen=True)
class BacktestResult:
    """Scores on the test split. The field names are the keys of `attrs["backtest"]`."""

    steps: int  # time steps in the test split
    windows: int  # forecast origins
    # 1 - the median's MASE / the seasonal naive forecast's MASE; None if the latter is zero.
    skill: float | None
    coverage_50: float
    coverage_90: float

    def format_summary(self, horizon: int) -> list[str]:
        """Describe the scores, with warnings for a short test split and for undercoverage.

        Args:
            horizon: Steps per forecast.

        Returns:
            The lines to print.
        """
        lines = [
            f"Backtest on the last {self.steps:,} steps ({self.windows:,} forecasts), held out "
            "from model selection and calibration:",
            f"  90% intervals covered {self.coverage_90:.1%}, and 50% intervals "
            f"{self.coverage_50:.1%}",
        ]
        if self.skill is not None:
            direction = "below" if self.skill >= 0 else "ABOVE"
            lines.append(
                f"  Skill {self.skill:+.1%}: the median's error was {abs(self.skill):.1%} "
                f"{direction} the seasonal naive forecast's"
            )
        if self.steps < MIN_RELIABLE_HORIZON_COUNT * horizon:
            lines.append(
                f"  The backtest spans fewer than {MIN_RELIABLE_HORIZON_COUNT} horizons, so these "
                "estimates are imprecise"
            )
        if self.coverage_90 < 0.8:
            lines.append(
                "  Backtest errors were larger than calibration errors, so the intervals may be "
                "too narrow"
            )
        return lines


def compute_origin_limit(task: Task) -> int:
    """Return the number of origins, from 4 to 1,024, that bounds a scoring pass's time."""
    values_per_origin = SAMPLE_COUNT * task.horizon * task.series
    return max(4, min(1024, _MAX_SAMPLE_VALUE_COUNT // values_per_origin))


def score_origins(model: Model, loader: WindowLoader, origins: Tensor) -> MetricAccumulator:
    """Score the windows at `origins`. On a large panel, every model gets one sample of them."""
    return score_windows(model, loader, origins, max_window_count=_MAX_WINDOW_COUNT).scores


def run_backtest(model: Model, loader: WindowLoader) -> BacktestResult:
    """Score a model against the seasonal naive forecast on the test split.

    Args:
        model: A probabilistic model that was neither trained nor calibrated on the test split.
        loader: The dataset's windows.

    Returns:
        The interval coverage and the skill score.
    """
    dataset, task = loader.dataset, loader.task
    origin_limit = 4 * compute_origin_limit(task)
    origin_limit = min(origin_limit, unwrap_model(model).max_windows or origin_limit)
    origins = loader.subsample_origins("test", origin_limit)
    first_origin = int(origins[0])
    mase_scale = compute_mase_scale(
        replace(dataset, split=dataset.split._replace(train=first_origin))
    )
    metrics = score_origins(model, loader, origins).compute_metrics(mase_scale)
    naive_task = replace(task, period=task.period if task.period <= first_origin else 1)
    naive_model = SeasonalNaive(SeasonalNaive.Config(), naive_task)
    naive_metrics = score_origins(naive_model, loader, origins).compute_metrics(mase_scale)
    metric_name = "mase" if "mase" in naive_metrics else "mae"
    naive_error = naive_metrics[metric_name]
    return BacktestResult(
        steps=dataset.split.test - dataset.split.validation,
        windows=len(origins),
        skill=1 - metrics[metric_name] / naive_error if naive_error > 1e-6 else None,
        coverage_50=metrics["coverage_50"],
        coverage_90=metrics["coverage_90"],
    )
