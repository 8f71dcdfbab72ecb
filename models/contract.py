"""The plug-in contract between a model and the harness.

Shapes: B windows, T lookback steps, L horizon steps, C channels, S samples.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn
from torch.nn import functional

from models.batch import Batch, Forecast, Target, Task
from models.model import Model


@dataclass(frozen=True)
class Phase:
    """One optimizer step that the training loop takes on each batch.

    Attributes:
        loss: A function from a batch and its target to the scalar loss to minimize.
        parameters: The parameters that the step updates. Each phase has a separate optimizer.
    """

    loss: Callable[[Batch, Target], Tensor]
    parameters: list[nn.Parameter]


class Forecaster(Model, nn.Module):
    """The base class of neural models, which train on batches of fixed-length windows.

    A subclass implements `loss` and `forecast`, and declares its settings as every `Model` does.

    Parameters must be real tensors: store a complex weight as its real and imaginary parts. Store
    any random choice made in `__init__` in a buffer, so that a checkpoint restores it.

    Attributes:
        channel_independent: Whether any subset of the channels is a valid batch, so that training
            may sample `train.max_channels` of them.
        cpu_inference_batch_size: The maximum number of windows per inference batch on the CPU.
    """

    channel_independent: ClassVar[bool] = False
    cpu_inference_batch_size: ClassVar[int] = 256

    def __init__(self, config: Any, task: Task) -> None:
        """Store `config` and `task`. A subclass calls this before it creates its layers.

        Args:
            config: The model's options, an instance of `Config`.
            task: The dimensions of the forecasting problem.
        """
        nn.Module.__init__(self)
        Model.__init__(self, config, task)

    def loss(self, batch: Batch, target: Target) -> Tensor:
        """Compute the training loss of a batch.

        Args:
            batch: The inputs of B windows.
            target: The future values of the same windows, (B, L, C). Use `target.mean` to exclude
                missing values.

        Returns:
            The scalar loss to minimize.

        Raises:
            NotImplementedError: If the subclass does not override this method.
        """
        raise NotImplementedError(f"{type(self).__name__} must define loss(batch, target)")

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        """Forecast the L steps that follow each window.

        Args:
            batch: The inputs of B windows.
            samples: The number of sample paths to draw, S.

        Returns:
            Sample paths, (B, S, L, C), in standardized units, with the mean and median, (B, L, C),
            if they are known; or the result of `Forecast.from_quantiles`.

        Raises:
            NotImplementedError: If the subclass does not override this method.
        """
        raise NotImplementedError(f"{type(self).__name__} must define forecast(batch, samples)")

    def phases(self) -> list[Phase]:
        """List the optimizer steps to take on each batch.

        Returns:
            The phases in execution order. By default, one phase minimizes `loss` over all trainable
            parameters. An empty list disables training.
        """
        parameters = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [Phase(self.loss, parameters)] if parameters else []

    def before_training(self, training: Iterable[tuple[Batch, Target]]) -> None:
        """Initialize weights in closed form before the first optimizer step.

        It runs in evaluation mode, without gradients. The base implementation does nothing.

        Args:
            training: Batches and targets of evenly spaced training windows, in time order: up to
                1,024, or more on a panel of items. It can be iterated once.
        """

    def after_training(self, validation: Iterable[tuple[Batch, Target]]) -> None:
        """Calibrate the model after the best epoch's weights are restored.

        It runs in evaluation mode, without gradients. The base implementation does nothing.

        Args:
            validation: Batches and targets at up to 1,024 evenly spaced validation origins, in time
                order. It can be iterated once.
        """

    def components(self, batch: Batch, samples: int) -> dict[str, Tensor]:
        """Decompose the forecast into additive components, which the report plots.

        Args:
            batch: The inputs of B windows.
            samples: The number of sample paths to draw, S.

        Returns:
            Components by name that sum to the forecast, each (B, S, L, C), or (B, 1, L, C) if it is
            deterministic. The first one includes the level of the series. Empty by default.
        """
        return {}

    def latents(self, batch: Batch) -> dict[str, Tensor]:
        """Compute latent trajectories, which the report projects to two dimensions.

        Args:
            batch: The inputs of B windows.

        Returns:
            Trajectories by name, each (B, T, d) with the same width d. Empty by default.
        """
        return {}

    def diagnostics(self, batch: Batch) -> dict[str, float]:
        """Measure the trained model. The report plots each measurement along ablation sweeps.

        Args:
            batch: The inputs of B windows.

        Returns:
            Scalar measurements by name. Empty by default.
        """
        return {}


class PointForecaster(Forecaster):
    """The base class of models that predict one path.

    A subclass implements `forward` from (B, T, C) to (B, L, C), or overrides `predict` to read
    other fields of the batch.

    Attributes:
        criterion: The training loss, with the signature of `torch.nn.functional.mse_loss`, which is
            the default.
    """

    probabilistic = False
    cpu_inference_batch_size = 32  # a deep model's activations then fit in the CPU cache
    criterion: ClassVar[Callable[..., Tensor]] = staticmethod(functional.mse_loss)

    def predict(self, batch: Batch) -> Tensor:
        """Predict the L steps that follow each window. By default, call `forward(batch.past)`.

        Args:
            batch: The inputs of B windows.

        Returns:
            The prediction in standardized units, (B, L, C).

        Raises:
            NotImplementedError: If the subclass defines neither `forward` nor `predict`.
        """
        return self(batch.past)

    def loss(self, batch: Batch, target: Target) -> Tensor:
        """Apply `criterion` to the prediction and the observed targets.

        Args:
            batch: The inputs of B windows.
            target: The future values of the same windows, (B, L, C).

        Returns:
            The scalar mean loss.
        """
        criterion, prediction = type(self).criterion, self.predict(batch)
        if target.observed is None:
            return criterion(prediction, target.values)
        return target.mean(criterion(prediction, target.values, reduction="none"))

    def forecast(self, batch: Batch, samples: int) -> Forecast:
        """Return the prediction as a forecast with one path.

        Args:
            batch: The inputs of B windows.
            samples: Ignored.

        Returns:
            A forecast whose `samples` has shape (B, 1, L, C).
        """
        return Forecast(self.predict(batch).unsqueeze(1))
