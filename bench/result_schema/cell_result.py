"""What a worker returns for a trial or a cell."""

from dataclasses import dataclass, field
from typing import Any

from bench.result_schema.details import TrialResult
from bench.result_schema.row import ResultRow

DETAILS_FILE = "details.json"


@dataclass
class TrainingHistory:
    """One entry per epoch. A model without parameters has only one validation score."""

    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    epoch_seconds: list[float] = field(default_factory=list)  # excluding validation

    @property
    def best_score(self) -> float:
        return min(self.validation)


@dataclass(frozen=True)
class FitResult:
    """A trained model and its training costs, reused by any cell that needs the same fit."""

    settings: dict[str, Any]
    seed: int
    machine: tuple[str, int]  # the hardware description and the thread count
    weights: bytes  # the serialized checkpoint
    history: TrainingHistory
    seconds: float
    memory_mb: float
    gpu_memory_mb: float | None


@dataclass(frozen=True)
class CellResult:
    """A cell's result row, with the data that its MLflow run stores."""

    row: ResultRow
    curves: dict[str, list[float]] = field(default_factory=dict)  # losses by epoch
    files: dict[str, bytes] = field(default_factory=dict)  # artifacts by file name
    versions: dict[str, str] = field(default_factory=dict)  # by library
    trials: list[TrialResult] = field(default_factory=list)
