"""The checks of the `Forecaster` contract."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bench.conformance.common import (
    Check,
    check_forecast_values,
    check_quantile_order,
    check_search_space_and_ablations,
    check_task_shapes,
    generate_degenerate_dataset,
    require,
)
from bench.data.dataset import Dataset
from bench.data.synthetic import generate_dataset
from bench.data.window_loader import WindowLoader, Windows, make_task
from bench.evaluation.forecast_stream import use_evaluation_mode, validate_forecast
from bench.model_loading.resolver import ModelRef
from bench.model_loading.settings import Settings, build_model, make_default_settings
from bench.training import checkpoint
from models.batch import Batch, Forecast, Target
from models.contract import Forecaster
from models.panel import Covariates

_SAMPLE_COUNT = 6
_ROW_COUNT = 600
_CPU = torch.device("cpu")


@dataclass
class _ModelFixture:
    """A small model on generated data, and a batch of its windows at three origins."""

    reference: ModelRef
    settings: Settings
    model: Forecaster
    window_loader: WindowLoader
    windows: Windows
    batch: Batch
    target: Target

    @classmethod
    def make(
        cls,
        reference: ModelRef,
        dataset: Dataset | None = None,
        lookback: int = 48,
        horizon: int = 12,
    ) -> "_ModelFixture":
        dataset = dataset or generate_dataset(_ROW_COUNT, 3)
        model_class, task = reference.load_class(), make_task(dataset, lookback, horizon)
        settings = make_default_settings(model_class, task, "smoke")
        model = build_model(model_class, settings.config, task, 0)
        assert isinstance(model, Forecaster)
        loader = WindowLoader(dataset, task, history=model.history)
        windows = loader.list_windows(loader.get_origins("test")[[0, 7, 20]])
        return cls(reference, settings, model, loader, windows, *loader.gather_batch(windows))

    def compute_forecast(self, batch: Batch | None = None) -> Forecast:
        """Forecast `batch`, by default the fixture's, and check the result's shape and values."""
        batch, sample_count = batch or self.batch, _SAMPLE_COUNT if self.model.probabilistic else 1
        with use_evaluation_mode(self.model, _CPU, seed=0):
            forecast = self.model.forecast(batch, sample_count)
        validate_forecast(forecast, len(batch.past), self.model.task)
        require(
            forecast.levels or forecast.samples.shape[1] == sample_count,
            f"expected {sample_count} sample paths, got {forecast.samples.shape[1]}",
        )
        check_forecast_values(forecast)
        return forecast

    def sample_paths(self, batch: Batch | None = None) -> Tensor:
        """Return the forecast's paths or quantiles, of shape (B, S, L, C)."""
        return self.compute_forecast(batch).samples

    def compute_losses(self, target: Target | None = None) -> list[Tensor]:
        """Return the scalar loss of each training phase."""
        self.model.train()
        torch.manual_seed(0)
        losses = [phase.loss(self.batch, target or self.target) for phase in self.model.phases()]
        require(all(loss.ndim == 0 for loss in losses), "reduce the loss to a scalar")
        require(all(loss.isfinite() for loss in losses), "the loss is NaN or infinite")
        return losses

    def run_training_step(self) -> None:
        """Run one optimizer step, after which zero-initialized layers propagate gradients."""
        for index, phase in enumerate(self.model.phases()):
            self.model.zero_grad()
            self.compute_losses()[index].backward(inputs=phase.parameters)
            torch.optim.Adam(phase.parameters, 1e-2).step()


def _check_shapes(reference: ModelRef) -> None:
    def run_model(dataset: Dataset, lookback: int, horizon: int) -> None:
        fixture = _ModelFixture.make(reference, dataset, lookback, horizon)
        fixture.sample_paths()
        fixture.compute_losses()

    check_task_shapes(run_model)


def _check_gradients(reference: ModelRef) -> None:
    fixture = _ModelFixture.make(reference)
    fixture.run_training_step()
    weights_with_gradient = set()
    for index, phase in enumerate(fixture.model.phases()):
        gradients = torch.autograd.grad(
            fixture.compute_losses()[index], phase.parameters, allow_unused=True
        )
        for weight, gradient in zip(phase.parameters, gradients, strict=True):
            if gradient is not None:
                require(gradient.isfinite().all(), "a gradient is NaN or infinite")
                weights_with_gradient.add(weight)
    weights = fixture.model.named_parameters()
    unused_names = [
        name
        for name, weight in weights
        if weight.requires_grad and weight not in weights_with_gradient
    ]
    require(
        fixture.model.pretrained or not unused_names,
        f"no gradient reaches {unused_names}; use or remove them",
    )


def _check_determinism(reference: ModelRef) -> None:
    forecasts = []
    for _ in range(2):
        fixture = _ModelFixture.make(reference)
        fixture.run_training_step()
        forecasts.append(fixture.sample_paths())
    message = (
        "two runs with the same seed differ; draw random numbers from torch's global generator only"
    )
    require(torch.equal(*forecasts), message)


def _check_checkpoint_round_trip(reference: ModelRef) -> None:
    fixture = _ModelFixture.make(reference)
    fixture.run_training_step()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, checkpoint.FILE_NAME)
        path.write_bytes(
            checkpoint.serialize_checkpoint(
                fixture.model, reference, fixture.settings, fixture.window_loader
            )
        )
        torch.manual_seed(1)
        model = checkpoint.load_checkpoint(path, reference.load_class()).model
    assert isinstance(model, Forecaster)
    restored = replace(fixture, model=model)
    message = "a reloaded model forecasts differently; keep all its state in parameters or buffers"
    require(torch.equal(fixture.sample_paths(), restored.sample_paths()), message)


def _check_no_future_leakage(reference: ModelRef) -> None:
    fixture = _ModelFixture.make(reference)
    fixture.run_training_step()
    values = fixture.window_loader.dataset.values.copy()
    values[int(fixture.windows.origins[0]) :] *= -3
    perturbed = _ModelFixture.make(reference, replace(fixture.window_loader.dataset, values=values))
    require(
        torch.allclose(
            fixture.sample_paths()[0], fixture.sample_paths(perturbed.batch)[0], atol=1e-4
        ),
        "a forecast depends on rows after its origin: later windows of a batch contain the targets "
        "of earlier ones, so compute no statistic across the batch in evaluation mode",
    )


def _check_missing_values(reference: ModelRef) -> None:
    fixture = _ModelFixture.make(reference, generate_degenerate_dataset())
    fixture.sample_paths()
    unmasked_target = replace(fixture.target, observed=torch.ones_like(fixture.target.values))
    for masked_loss, unmasked_loss in zip(
        fixture.compute_losses()[:1], fixture.compute_losses(unmasked_target), strict=False
    ):
        require(
            masked_loss != unmasked_loss,
            "the loss includes missing targets; average it with `target.mean`",
        )


def _check_capabilities(reference: ModelRef) -> None:
    fixture = _ModelFixture.make(reference)
    model, forecast = fixture.model, fixture.compute_forecast()
    paths = forecast.samples
    if forecast.levels:
        check_quantile_order(forecast)
    elif model.probabilistic:
        require(
            len(paths[0].unique(dim=0)) == _SAMPLE_COUNT,
            "the sample paths repeat; sample them independently, or subclass PointForecaster",
        )
    with use_evaluation_mode(model, _CPU, seed=0):
        components = list(model.components(fixture.batch, paths.shape[1]).values())
    is_additive = not components or torch.allclose(
        sum(components[1:], components[0]), paths, atol=1e-3
    )
    require(is_additive, "the components must sum to the forecast")
    if model.channel_independent:
        fixture.batch, fixture.target = fixture.window_loader.gather_batch(
            fixture.windows, torch.tensor([2, 0])
        )
        fixture.compute_losses()
    if model.supports_covariates:
        known = Covariates(("a", "b"), np.random.default_rng(0).normal(size=(_ROW_COUNT, 3, 2)))
        dataset = replace(generate_dataset(_ROW_COUNT, 3), known_covariates=known)
        fixture = _ModelFixture.make(reference, dataset)
        fixture.run_training_step()
        assert fixture.batch.covariates is not None
        shifted_covariates = fixture.batch.covariates.clone()
        shifted_covariates[:, fixture.window_loader.task.lookback :] += 1
        is_unchanged = torch.equal(
            fixture.sample_paths(),
            fixture.sample_paths(replace(fixture.batch, covariates=shifted_covariates)),
        )
        require(
            not is_unchanged,
            "the model declares supports_covariates, but ignores future covariates",
        )


FORECASTER_CHECKS: dict[str, Check] = {
    "shapes": _check_shapes,
    "a gradient for every parameter": _check_gradients,
    "seeding": _check_determinism,
    "save and load": _check_checkpoint_round_trip,
    "no sight of the future": _check_no_future_leakage,
    "gaps and constant series": _check_missing_values,
    "search space and ablations": check_search_space_and_ablations,
    "declared capabilities": _check_capabilities,
}
