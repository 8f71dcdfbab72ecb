"""A forecast's intervals: conformal calibration, or a pretrained model's quantiles."""

from bench.data.window_loader import WindowLoader
from bench.training.calibration import calibrate_model
from models.model import Model
from models.predictor import Predictor

MIN_RELIABLE_HORIZON_COUNT = 10  # with fewer disjoint horizons, sampling noise is large


def calibrate_intervals(model: Model, loader: WindowLoader) -> Model:
    """Calibrate a model on the validation split, unless its quantiles are more reliable.

    A pretrained probabilistic predictor keeps its quantiles if the rows after the training split
    hold few horizons. Its errors there are few, and come from much shorter contexts than its
    forecast does. The backtest and the forecast share the training split, so they agree on this.

    Args:
        model: A fitted model.
        loader: The dataset's windows.

    Returns:
        A `CalibratedModel`, or `model`.
    """
    dataset = loader.dataset
    holdout_row_count = len(dataset.values) - dataset.count_rows_before(dataset.split.train).sum()
    is_short = holdout_row_count < MIN_RELIABLE_HORIZON_COUNT * loader.task.horizon
    if is_short and isinstance(model, Predictor) and model.pretrained and model.probabilistic:
        return model
    return calibrate_model(model, loader)
