"""Loading a stored run's model, to forecast with it or export it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from bench.errors import UserError
from bench.forecasting.pipeline import ForecastInput, run_forecast
from bench.model_loading.resolver import ModelRef, resolve_model
from bench.training.checkpoint import FILE_NAME, Checkpoint, parse_metadata, restore_checkpoint


@dataclass(frozen=True)
class StoredRun:
    """A trained model that is ready to forecast."""

    checkpoint: Checkpoint
    content: bytes = field(repr=False)  # the serialized checkpoint
    reference: ModelRef = field(repr=False)

    def forecast(
        self, data: ForecastInput, horizon: int | None = None, **options: Any
    ) -> pd.DataFrame:
        """Forecast the steps after the last row of `data`, without training.

        Args:
            data: A DataFrame or a file with the run's series, covariates and frequency.
            horizon: The number of steps. The default and the maximum are the run's horizon.
            **options: Other keywords of `bench.forecast`, except `model` and `lookback`.

        Returns:
            The table that `bench.forecast` returns.

        Raises:
            UserError: `data` or an option does not match the run.
        """
        return run_forecast(data, horizon, checkpoint=self.checkpoint, **options)

    def export(self, output_directory: Path | str) -> None:
        """Write an MLflow model for `mlflow.pyfunc.load_model`.

        Args:
            output_directory: A directory that is absent or empty.

        Raises:
            UserError: The directory has content or cannot be written, or the model was passed
                as a class.
        """
        from bench.tracking.export import export_model

        export_model(self.content, self.reference, Path(output_directory))


def load(run: str, model: str | type | None = None) -> StoredRun:
    """Load the trained model of a stored run.

    Args:
        run: The run's id, as the `run_id` column shows it.
        model: The model's class or `file.py:Class`, whose code is then not verified. It is needed
            only if the run was trained from a class, or if the file has left the project.

    Returns:
        The run, with its model on the CPU.

    Raises:
        UserError: The store is unreachable, the run has no checkpoint, or the model's file is
            missing or has changed.
    """
    from bench.tracking.model_files import find_model
    from bench.tracking.store import Store

    store = Store(create=False)
    content = store.download_run_artifacts(store.get_run(run), FILE_NAME).get(FILE_NAME)
    if content is None:
        raise UserError(f"Run {run} has no trained model. `results` lists the finished runs' ids.")
    metadata = parse_metadata(content)
    if model is None:
        model = metadata.model = find_model(metadata, store.location)
    reference = resolve_model(model)
    return StoredRun(restore_checkpoint(content, metadata, reference), content, reference)
