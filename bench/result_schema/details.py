"""The data that a finished cell stores beside its result row, for figures and statistics.

It is the run's `details.json`. Its size does not grow with the number of windows.
"""

from typing import Any, Literal

from pydantic import BaseModel


class TrialResult(BaseModel):
    """One trial of a search. The first is the model's default configuration."""

    number: int
    state: Literal["complete", "pruned", "failed"]
    params: dict[str, Any]
    value: float | None = None  # the best validation score, unless it failed
    train_curve: list[float] = []
    validation_curve: list[float] = []
    seconds: float = 0.0
    reason: str = ""


class QuantileBand(BaseModel):
    """A forecast of one series. A point forecast has only its median."""

    median: list[float]
    q05: list[float] | None = None
    q25: list[float] | None = None
    q75: list[float] | None = None
    q95: list[float] | None = None


class ExampleForecast(BaseModel):
    """The first test window of the last series, in original units. None is a missing value."""

    column: str
    start: str  # the time stamp of the first forecast step
    frequency: str
    past: list[float | None]
    truth: list[float | None]
    forecast: QuantileBand
    components: dict[str, QuantileBand] = {}  # the first one includes the series' level


class RollingForecast(BaseModel):
    """The last step's median from consecutive test windows of the last series, original units."""

    column: str
    start: str  # the time stamp of the first value; the others follow at `frequency`
    frequency: str
    period: int
    truth: list[float | None]
    forecast: list[float]


class CellDetails(BaseModel):
    """Per-window and per-step errors, example forecasts and the search of one cell."""

    format: Literal[1] = 1
    # `mse`, `mae` and `crps` (all standardised), each averaged over blocks of `block_windows`
    # consecutive scored windows. All models of one dataset, horizon and stride share the blocks.
    block_windows: int
    by_block: dict[str, list[float | None]]
    by_step: dict[str, list[float | None]]  # the same three, at each step of the horizon
    # The fraction of targets at or below each of `protocol.QUANTILE_LEVELS`; empty for one path.
    reliability: list[float] = []
    example: ExampleForecast | None = None
    track: RollingForecast | None = None  # only at stride 1
    # Each latent trajectory of a few windows, on their first two shared principal components.
    latents: dict[str, list[tuple[float, float]]] = {}
    diagnostics: dict[str, float] = {}
    # On a leaderboard: every metric that its submission files hold, under the benchmark's names.
    benchmark_metrics: dict[str, float | None] = {}
    trials: list[TrialResult] = []  # the search that chose this cell's settings
