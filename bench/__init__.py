"""DecoBench: benchmarks and forecasts for time series. Import everything from here."""

import importlib
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.errors import UserError

if TYPE_CHECKING:
    from bench.api.benchmark import report, results, run
    from bench.api.forecast import forecast
    from bench.api.stored_run import load
    from bench.conformance import conform
    from models.batch import Batch, Forecast, Target, Task
    from models.contract import Forecaster, Phase, PointForecaster
    from models.history import History
    from models.predictor import Predictor
    from models.settings import Ablation, Choice, Float, Options, Recipe, sweep

__all__ = [
    "Ablation", "Batch", "Choice", "Float", "Forecast", "Forecaster", "History", "Options", "Phase",
    "PointForecaster", "Predictor", "Recipe", "Target", "Task", "UserError", "conform",
    "forecast", "load", "report", "results", "run", "sweep",
]  # fmt: skip

# Imported on first access, so that `--help` loads neither PyTorch nor pandas.
_EXPORTS_BY_MODULE = {
    "bench.api.benchmark": ("report", "results", "run"),
    "bench.conformance": ("conform",),
    "bench.api.forecast": ("forecast",),
    "bench.api.stored_run": ("load",),
    "models.batch": ("Batch", "Forecast", "Target", "Task"),
    "models.contract": ("Forecaster", "Phase", "PointForecaster"),
    "models.history": ("History",),
    "models.predictor": ("Predictor",),
    "models.settings": ("Ablation", "Choice", "Float", "Options", "Recipe", "sweep"),
}


def require_bundled_models() -> None:
    """Raise `UserError` if another package named `models` shadows DecoBench's."""
    spec = importlib.util.find_spec("models")
    bundled_path = Path(__file__).resolve().parents[1] / "models" / "__init__.py"
    if spec is not None and (spec.origin is None or Path(spec.origin).resolve() != bundled_path):
        raise UserError(
            f"Another package called `models` ({spec.origin}) shadows DecoBench's. Rename it, "
            "start Python with -P, or use the command line, which is not affected."
        )


def __getattr__(name: str) -> Any:
    for module_name, exported_names in _EXPORTS_BY_MODULE.items():
        if name in exported_names:
            require_bundled_models()
            return getattr(importlib.import_module(module_name), name)
    raise AttributeError(f"module 'bench' has no attribute '{name}'")
