"""Export of a run as an MLflow model. It holds the checkpoint and this module's name, no pickle."""

import tempfile
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import pandas as pd
from mlflow.exceptions import MlflowException

from bench.atomic_write import PARTIAL_FILE_PREFIX
from bench.errors import UserError
from bench.forecasting.pipeline import run_forecast
from bench.model_loading.resolver import ModelRef
from bench.training import checkpoint


def export_model(content: bytes, reference: ModelRef, output_directory: Path) -> None:
    """Write an MLflow model in a temporary directory, then rename that to `output_directory`.

    Args:
        content: The serialized checkpoint.
        reference: The checkpoint's model.
        output_directory: A directory that is absent or empty.

    Raises:
        UserError: The directory has content or cannot be written, or the model has no file.
    """
    if reference.model_class:
        raise UserError("An exported model needs its class in a file. Pass model='file.py:Class'.")
    try:
        destination = output_directory.resolve()
        if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
            raise UserError(f"{output_directory} exists. Choose a new directory.")
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            dir=destination.parent, prefix=PARTIAL_FILE_PREFIX
        ) as staging_directory:
            data_directory = Path(staging_directory, "run")
            model_directory = Path(staging_directory, "model")
            data_directory.mkdir()
            (data_directory / checkpoint.FILE_NAME).write_bytes(content)
            if reference.code is not None:  # the user's file is named after its class
                (data_directory / f"{reference.name}.py").write_bytes(reference.code)
            mlflow.pyfunc.save_model(
                str(model_directory),
                loader_module=__name__,
                data_path=str(data_directory),
                # DecoBench is installed from source, so pip must not fetch a package of its name.
                pip_requirements=[],
            )
            model_directory.replace(destination)
    except (OSError, MlflowException) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot write {output_directory}: {cause}.") from error


class _PyfuncModel:
    def __init__(self, loaded_checkpoint: checkpoint.Checkpoint) -> None:
        self._checkpoint = loaded_checkpoint

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        return run_forecast(model_input, checkpoint=self._checkpoint)


def _load_pyfunc(data_path: str) -> _PyfuncModel:
    """Load an exported model. MLflow calls this function by name."""
    user_model = next((f"{path}:{path.stem}" for path in Path(data_path).glob("*.py")), None)
    checkpoint_path = Path(data_path, checkpoint.FILE_NAME)
    return _PyfuncModel(checkpoint.load_checkpoint(checkpoint_path, user_model))
