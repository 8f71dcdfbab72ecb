"""One row of the result table. docs/tracking.md defines each column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pydantic import TypeAdapter

type Status = Literal["finished", "failed", "skipped", "missing"]

DEFAULT_VARIANT = "default"
CALIBRATED_VARIANT = "calibrated"  # the suffix of a variant with conformal intervals


@dataclass(frozen=True, kw_only=True)
class ResultRow:
    """The result of one cell, with the fields in column order.

    An absent number is None, and absent text is the empty string.
    """

    suite: str = ""
    model: str
    variant: str = ""
    dataset: str
    lookback: int | None = None
    horizon: int
    seed: int
    budget: str = ""
    protocol: int | None = None
    stride: int | None = None
    status: Status = "missing"
    run_id: str = ""
    windows: int | None = None
    val_loss: float | None = None

    mse: float | None = None
    mae: float | None = None
    nmae: float | None = None
    crps: float | None = None
    nmae_window: float | None = None
    crps_window: float | None = None
    coverage_50: float | None = None
    coverage_90: float | None = None
    mae_original: float | None = None
    rmse_original: float | None = None
    mase: float | None = None
    coverage_total_90: float | None = None
    quantile_loss: float | None = None

    params: int | None = None
    flops: int | None = None
    peak_memory_mb: float | None = None
    gpu_memory_mb: float | None = None
    train_seconds: float | None = None
    epoch_seconds: float | None = None
    inference_seconds: float | None = None
    search_seconds: float | None = None
    train_memory_mb: float | None = None
    inference_memory_mb: float | None = None
    checkpoint_mb: float | None = None

    device: str = ""
    threads: int | None = None
    jobs: int | None = None
    hardware: str = ""
    reason: str = ""
    study: str = ""
    trials: int | None = None
    val_metric: str = ""
    sampler: str = ""
    pretrained: int | None = None
    data_origin: str = ""
    data_hash: str = ""
    zero_channels: int | None = None
    uncounted_ops: str = ""
    settings: str = ""
    overrides: str = ""
    config_id: str = ""
    superseded: int | None = None
    cell_id: str = ""
    command: str = ""
    source_hash: str = ""
    weights_revision: str = ""
    benchmark: str = ""
    trained_on_dataset: int | None = None

    def get_value(self, column: str) -> Any:
        """Return the value of the column named `column`."""
        return getattr(self, column)

    def to_dict(self) -> dict[str, Any]:
        """Return the values by column name, in column order."""
        return dict(vars(self))


@cache
def _get_row_adapter() -> TypeAdapter[ResultRow]:
    return TypeAdapter(ResultRow)


def parse_row(values: Mapping[str, Any]) -> ResultRow:
    """Convert stored values, which may be strings, to a row.

    Args:
        values: Values by column name. None, empty strings and unknown columns are ignored.

    Returns:
        The row, with each value converted to its column's type.

    Raises:
        pydantic.ValidationError: A required column is absent, or a value has the wrong type.
    """
    present = {name: value for name, value in values.items() if value not in (None, "")}
    return _get_row_adapter().validate_python(present)
