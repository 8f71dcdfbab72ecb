"""The checks of the `Predictor` contract."""

from dataclasses import replace

import numpy as np
import torch

from bench.conformance.common import (
    Check,
    ContractViolationError,
    check_forecast_values,
    check_quantile_order,
    check_search_space_and_ablations,
    check_task_shapes,
    format_failure,
    generate_degenerate_dataset,
    require,
)
from bench.data.dataset import Dataset
from bench.data.synthetic import generate_dataset, generate_panel
from bench.data.window_loader import make_task
from bench.evaluation.forecast_stream import use_evaluation_mode, validate_forecast
from bench.model_loading.resolver import ModelRef
from bench.model_loading.settings import build_model, make_default_settings
from models.batch import Forecast
from models.panel import Covariates
from models.predictor import Predictor

_ROW_COUNT = 300
_CPU = torch.device("cpu")


class _PredictorFixture:
    """A predictor that is fitted to the training rows of a dataset."""

    def __init__(
        self, reference: ModelRef, dataset: Dataset, lookback: int = 48, horizon: int = 12
    ) -> None:
        model_class, task = reference.load_class(), make_task(dataset, lookback, horizon)
        config = make_default_settings(model_class, task, "smoke").config
        predictor = build_model(model_class, config, task, 0)
        assert isinstance(predictor, Predictor)
        predictor.fit(dataset.get_history(dataset.split.train, horizon))
        self.predictor, self._dataset = predictor, dataset

    def compute_forecast(self, origin: int | None = None) -> Forecast:
        """Forecast from `origin`, by default the first test origin, and check the result."""
        dataset, task = self._dataset, self.predictor.task
        origin = origin or dataset.split.validation
        row_counts = dataset.count_rows_before(origin)
        items = np.flatnonzero((row_counts > 0) & (row_counts < dataset.lengths))
        with use_evaluation_mode(self.predictor, _CPU, seed=0):
            forecast = self.predictor.predict(dataset.get_history(origin, task.horizon, items))
        validate_forecast(forecast, len(items), task)
        check_forecast_values(forecast)
        return forecast


def _compute_forecast(reference: ModelRef, dataset: Dataset | None = None) -> Forecast:
    dataset = dataset or generate_dataset(_ROW_COUNT, 3)
    return _PredictorFixture(reference, dataset).compute_forecast()


def _generate_covariate_dataset() -> Dataset:
    """Generate four items whose values depend on a covariate of each kind."""
    dataset = generate_panel([(start, _ROW_COUNT - start) for start in (0, 10, 20, 30)])
    generator = np.random.default_rng(0)
    known, past = generator.normal(size=(2, len(dataset.values), 1, 1))
    static = generator.normal(size=(dataset.item_count, 1, 1))
    effect = known + np.roll(past, 1, axis=0) + dataset.repeat_by_item(static)
    return replace(
        dataset,
        values=dataset.values + effect[..., 0],
        known_covariates=Covariates(("known",), known),
        past_covariates=Covariates(("past",), past),
        static_covariates=Covariates(("static",), static),
    )


def _check_shapes(reference: ModelRef) -> None:
    def run_model(dataset: Dataset, lookback: int, horizon: int) -> None:
        _PredictorFixture(reference, dataset, lookback, horizon).compute_forecast()

    check_task_shapes(run_model)


def _check_determinism(reference: ModelRef) -> None:
    require(
        torch.equal(*(_compute_forecast(reference).samples for _ in range(2))),
        "two runs with the same seed differ; draw random numbers from "
        "np.random.default_rng(self.seed), created in `fit` or `predict`",
    )


def _check_no_future_leakage(reference: ModelRef) -> None:
    dataset, forecasts = generate_dataset(_ROW_COUNT, 3), []
    for factor in (1, -3):
        values = dataset.values.copy()
        values[dataset.split.validation :] *= factor
        fixture = _PredictorFixture(reference, replace(dataset, values=values))
        fixture.compute_forecast(dataset.split.validation + 30)
        forecasts.append(fixture.compute_forecast().samples)
    require(
        torch.allclose(forecasts[0], forecasts[1]),
        "a forecast depends on rows after its cutoff: windows may be forecast in any order, so "
        "keep nothing that `predict` reads for a later call",
    )


def _check_degenerate_series(reference: ModelRef) -> None:
    dataset = generate_degenerate_dataset()
    origin = dataset.split.validation
    dataset.values[:3, 1] = dataset.values[origin - 2 : origin, 2] = np.nan
    # At the origin 210, all items but the first have 1, 2 or 5 rows, and none for `fit`.
    short = generate_panel([(0, _ROW_COUNT), (209, 20), (208, 20), (205, 20)])
    short = replace(short, split=short.split._replace(train=200, validation=210))
    for description, case in (
        ("a constant series, and NaN where a value is missing", dataset),
        ("an all-zero series", replace(dataset, values=np.zeros_like(dataset.values))),
        ("series of 1, 2 and 5 values that start after the training rows", short),
    ):
        try:
            _compute_forecast(reference, case)
        except Exception as error:
            raise ContractViolationError(
                f"with {description}: {format_failure(error)}. Handle this input, for example by "
                "repeating the last observed value"
            ) from error


def _check_ascending_quantiles(reference: ModelRef) -> None:
    check_quantile_order(_compute_forecast(reference))


def _check_unmodified_input(reference: ModelRef) -> None:
    message = "the model writes to an array of its `History`; modify a copy instead"
    for dataset in (generate_degenerate_dataset(), _generate_covariate_dataset()):
        arrays = [dataset.values, *(group.values for group in dataset.covariate_groups)]
        expected = [array.tobytes() for array in arrays]
        try:
            _compute_forecast(reference, dataset)
        except ValueError as error:
            require("read-only" not in str(error), message)
            raise
        finally:
            require([array.tobytes() for array in arrays] == expected, message)


def _check_capabilities(reference: ModelRef) -> None:
    dataset = _generate_covariate_dataset()
    fixture = _PredictorFixture(reference, dataset)
    model, samples = fixture.predictor, fixture.compute_forecast().samples
    require(
        model.probabilistic or samples.shape[1] == 1,
        "the model forecasts a distribution; declare probabilistic = True",
    )
    require(
        not model.probabilistic or samples.shape[1] > 1,
        "the model declares probabilistic, but returns one path; return quantiles or samples",
    )
    for group in dataset.covariate_groups:
        np.random.default_rng(0).shuffle(group.values)
        group.values[...] += 1
    reads_covariates = not torch.equal(samples, _compute_forecast(reference, dataset).samples)
    require(
        reads_covariates or not model.supports_covariates,
        "the model declares supports_covariates, but ignores covariates; read them in `predict`",
    )
    require(
        model.supports_covariates or not reads_covariates,
        "the forecast changes with the covariates; declare supports_covariates = True",
    )


PREDICTOR_CHECKS: dict[str, Check] = {
    "shapes": _check_shapes,
    "seeding": _check_determinism,
    "no sight of the future": _check_no_future_leakage,
    "gaps and constant series": _check_degenerate_series,
    "ascending quantiles": _check_ascending_quantiles,
    "unmodified input": _check_unmodified_input,
    "search space and ablations": check_search_space_and_ablations,
    "declared capabilities": _check_capabilities,
}
