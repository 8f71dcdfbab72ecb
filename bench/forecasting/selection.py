"""Model selection: train the candidates, select the best, and refit it on all rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from bench.data.dataset import Dataset, Split, SplitName
from bench.data.window_loader import WindowLoader
from bench.errors import UserError
from bench.forecasting.backtest import compute_origin_limit, score_origins
from bench.forecasting.candidates import Candidate
from bench.forecasting.intervals import calibrate_intervals
from bench.forecasting.splits import find_position_at_fraction
from bench.model_loading.settings import build_model
from bench.result_schema.cell_result import TrainingHistory
from bench.training.loop import NonFiniteError, fit_model
from models.contract import Forecaster
from models.model import Model
from models.predictor import Predictor

ProgressCallback = Callable[[str], None]

_MAX_SELECTION_ORIGIN_COUNT = 128


@dataclass(frozen=True)
class TrainedCandidate:
    """A candidate after training, and calibration on the validation split."""

    candidate: Candidate
    model: Model
    calibrated_model: Model
    loader: WindowLoader
    history: TrainingHistory
    validation_crps: float  # on the standardized scale


def _train_candidate(
    candidate: Candidate, dataset: Dataset, origin_limit: int, seed: int
) -> TrainedCandidate:
    model = build_model(candidate.model_class, candidate.settings.config, candidate.task, seed)
    loader = WindowLoader(dataset, candidate.task, history=model.history)
    history = fit_model(model, loader, candidate.settings.recipe, seed)
    calibrated_model = calibrate_intervals(model, loader)
    origin_limit = min(origin_limit, model.max_windows or origin_limit)  # an instance may set it
    origins = loader.subsample_origins("validation", origin_limit)
    crps_by_step = score_origins(calibrated_model, loader, origins).by_step["crps"]
    crps = float(np.mean([value for value in crps_by_step if value is not None] or [np.inf]))
    return TrainedCandidate(candidate, model, calibrated_model, loader, history, crps)


def select_best_candidate(
    candidates: list[Candidate], dataset: Dataset, seed: int, progress: ProgressCallback
) -> TrainedCandidate:
    """Train and calibrate each candidate, stopping early at a validation CRPS of zero.

    Args:
        candidates: The candidates. The earlier one wins a tie.
        dataset: The data, already split. The test split is not read.
        seed: Seeds the training.
        progress: Called with one line per candidate.

    Returns:
        The candidate with the lowest validation CRPS.

    Raises:
        UserError: Every candidate's training diverged.
    """
    # One limit for all candidates, so that they are compared on the same windows.
    origin_limit = min(
        compute_origin_limit(candidates[0].task),
        _MAX_SELECTION_ORIGIN_COUNT,
        *filter(None, (candidate.model_class.max_windows for candidate in candidates)),
    )
    best = None
    for candidate in candidates:
        try:
            trained = _train_candidate(candidate, dataset, origin_limit, seed)
        except NonFiniteError as error:
            progress(f"Tried {candidate}: {error}")
            continue
        progress(f"Tried {candidate}: validation CRPS {trained.validation_crps:.4g}")
        if best is None or trained.validation_crps < best.validation_crps:
            best = trained
        if best.validation_crps == 0:
            break
    if best is None:
        raise UserError("Every candidate's loss was NaN or infinite. Choose another --model.")
    return best


class _RefitWindowLoader(WindowLoader):
    """Has no held-out rows, so it validates on the last fifth of the training windows."""

    def get_origins(self, split_name: SplitName, stride: int = 1) -> Tensor:
        origins = super().get_origins("train", stride)
        if split_name == "train":
            return origins
        if self.dataset.is_rectangular:
            return origins[-max(1, len(origins) // 5) :]
        last_origin = int(origins[-1])
        return origins[origins >= min(find_position_at_fraction(self.dataset, 0.8), last_origin)]


def recalibrate_and_refit(trained: TrainedCandidate, dataset: Dataset, seed: int) -> Model:
    """Calibrate on the validation and test splits, then fit on all rows.

    Calibration comes first because no out-of-sample errors remain after the refit.

    Args:
        trained: The selected candidate. Its model is updated in place.
        dataset: The data before `split_dataset` masked its constant series, to fit a `Predictor`.
        seed: Seeds the training.

    Returns:
        The refitted model, with the intervals from before the refit.
    """
    model, task, scaler = trained.model, trained.candidate.task, trained.loader.scaler
    masked_dataset = trained.loader.dataset
    train_end, _, end = masked_dataset.split

    def make_loader(loader_class: type[WindowLoader], split: Split) -> WindowLoader:
        return loader_class(
            replace(masked_dataset, split=split), task, "cpu", scaler, model.history
        )

    final_model = calibrate_intervals(model, make_loader(WindowLoader, Split(train_end, end, end)))
    if isinstance(model, Predictor):
        model.fit(dataset.get_history(end, task.horizon))
    elif isinstance(model, Forecaster) and model.phases():
        recipe, history = trained.candidate.settings.recipe, trained.history
        # Half the epochs at half the learning rate, since no held-out rows can detect overfitting.
        overrides = {
            "epochs": history.validation.index(history.best_score) // 2 + 1,
            "learning_rate": recipe.learning_rate / 2,
        }
        loader = make_loader(_RefitWindowLoader, Split(end, end, end))
        fit_model(model, loader, recipe.model_copy(update=overrides), seed)
    return final_model
