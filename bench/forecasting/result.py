"""A prediction with its model, backtest and notes."""

from dataclasses import asdict, dataclass

import pandas as pd

from bench.data.dataset import Dataset
from bench.forecasting.backtest import BacktestResult
from bench.forecasting.prediction import Prediction
from models.model import Model
from models.naive import Naive, SeasonalNaive
from models.predictor import Predictor
from models.pretrained import PretrainedPredictor


def count_input_steps(model: Model, dataset: Dataset) -> int:
    """Return the lookback to report: the maximum number of a series' steps that the model receives.

    A `Predictor` receives the whole history, unless it is pretrained and has a context limit. For
    a naive model, it is the lookback that the intervals depend on.
    """
    if not isinstance(model, Predictor) or type(model) in (Naive, SeasonalNaive):
        return model.task.lookback
    limit = model.task.max_context if model.pretrained else None
    if isinstance(model, PretrainedPredictor):
        limit = min(model.context or model.max_context, model.max_context)
    max_length = int(dataset.lengths.max())
    return min(max_length, limit or max_length)


@dataclass(frozen=True)
class ForecastResult:
    """Everything that the `forecast` command prints or writes."""

    model_name: str
    lookback: int
    prediction: Prediction
    backtest: BacktestResult | None  # None if there were only enough rows to calibrate
    reader_notes: list[str]  # how the input table was interpreted

    def format_summary(self) -> list[str]:
        """Return the lines that describe the model, its backtest and the prediction's notes."""
        backtest_lines = (
            self.backtest.format_summary(self.prediction.horizon)
            if self.backtest
            else ["No backtest: the rows after the run's training rows suffice only to calibrate"]
        )
        return [
            f"Model: {self.model_name}, lookback {self.lookback}",
            *backtest_lines,
            *self.prediction.notes,
        ]

    def to_frame(self) -> pd.DataFrame:
        """Return the prediction's table, with the model, backtest and notes in its `attrs`."""
        table = self.prediction.to_frame()
        table.attrs = {
            "model": self.model_name,
            "lookback": self.lookback,
            "backtest": asdict(self.backtest) if self.backtest else None,
            "notes": [*self.reader_notes, *self.prediction.notes],
        }
        return table
