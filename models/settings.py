"""The types that declare a model's options, training recipe, search space and ablations."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

BudgetName = Literal["smoke", "standard", "paper"]
DEFAULT_QUANTILE_LEVELS = tuple(round(0.05 * step, 2) for step in range(1, 20))

# Keys are `model.<option>` or `train.<option>`.
Overrides = Mapping[str, Any]
DropoutRate = Annotated[float, Field(ge=0, lt=1)]


class Options(BaseModel):
    """The base class of typed, immutable settings.

    Declare each option as an annotated field with a default. Construction raises
    `pydantic.ValidationError` for an unknown key, an invalid value, NaN or infinity.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class AttentionOptions(Options):
    """Options with `width` and `heads` fields, where `width` must be a multiple of `heads`."""

    @model_validator(mode="after")
    def _validate_head_count(self) -> Self:
        width, heads = (vars(self)[name] for name in ("width", "heads"))
        if width % heads:
            raise ValueError(f"width ({width}) must be a multiple of heads ({heads})")
        return self


class Recipe(Options):
    """The `train.` settings, with which the training loop fits a model using AdamW.

    Attributes:
        learning_rate: The maximum learning rate of the schedule.
        weight_decay: AdamW's decoupled weight decay.
        batch_size: The number of windows per training batch. On a panel of items with fewer than
            8 channels, it is multiplied so that a batch has as many series as with 8 channels.
        epochs: The maximum number of epochs.
        steps_per_epoch: The number of batches per epoch. None is one pass over the training
            windows.
        patience: The number of epochs without validation improvement after which training stops.
        schedule: The learning-rate schedule: `constant`, `one_cycle`, `exponential` or `plateau`.
        warmup: For `one_cycle`, the fraction of the steps during which the learning rate increases.
        decay: For `exponential` and `plateau`, the factor of each learning-rate reduction.
        decay_after: For `exponential`, the number of epochs after the first that keep the initial
            learning rate. For `plateau`, the number of epochs without improvement that are
            tolerated before a reduction.
        gradient_clip: The maximum gradient norm. None disables clipping.
        max_channels: The number of channels sampled per training batch, if the model is
            channel-independent. None uses all of them.
        monitor: The validation metric for early stopping and for ranking trials: `mse`, `mae` or
            `crps`.
        validation_windows: The maximum number of validation origins. None uses all of them.
        validation_samples: The number of sample paths per validation window.
    """

    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.0
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 10
    steps_per_epoch: PositiveInt | None = None
    patience: PositiveInt = 3
    schedule: Literal["constant", "one_cycle", "exponential", "plateau"] = "constant"
    warmup: float = Field(0.3, ge=0, lt=1)
    decay: float = Field(0.5, gt=0, le=1)
    decay_after: int = Field(0, ge=0)
    gradient_clip: PositiveFloat | None = None
    max_channels: PositiveInt | None = None
    monitor: Literal["mse", "mae", "crps"] = "mse"
    validation_windows: PositiveInt | None = None
    validation_samples: PositiveInt = 100


# Time-Series-Library's recipe, under which most published point baselines were trained.
# The first two epochs use the initial learning rate, and each later epoch halves it.
HALVING_RECIPE = Recipe(learning_rate=1e-4, schedule="exponential", decay_after=1)


@dataclass(frozen=True)
class Float:
    """A continuous range in a search space.

    Attributes:
        low: The lower bound, inclusive.
        high: The upper bound, inclusive.
        log: Whether to sample on a logarithmic scale, which requires positive bounds.
    """

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Choice:
    """A finite set of values in a search space.

    Attributes:
        values: The candidate values.
    """

    values: tuple[Any, ...]


SearchSpace = Mapping[str, Float | Choice]


# The datasets of the DecoVAE and DecompPatchTST papers' ablations.
ETT_DATASETS = ("ETTh1", "ETTh2", "ETTm1", "ETTm2")


@dataclass(frozen=True)
class Ablation:
    """An ablation study: variants of a model, each defined by overrides of its tuned settings.

    Attributes:
        name: The name of the study.
        variants: For each variant's label, its values by `model.<option>` or `train.<option>` key.
        horizons: The horizons to run, unless the suite sets them.
        datasets: The dataset names to run, unless the suite sets them.
        seeds: The seeds to run. Empty uses the suite's.
        stride: The stride between test windows, unless the suite sets one. None uses the budget's
            default.
        costs_only: Whether to measure only size and speed, without training to convergence.
    """

    name: str
    variants: Mapping[str, Overrides] = field(default_factory=dict)
    horizons: tuple[int, ...] = ()
    datasets: tuple[str, ...] = ()
    seeds: tuple[int, ...] = ()
    stride: int | None = None
    costs_only: bool = False


def make_one_cycle_overrides(
    learning_rate: float, epochs: int = 4, steps_per_epoch: int = 250
) -> dict[str, Any]:
    """Build the short one-cycle recipe that most models use at the `standard` budget.

    Args:
        learning_rate: The peak learning rate.
        epochs: The number of epochs. Early stopping is disabled.
        steps_per_epoch: The number of batches per epoch.

    Returns:
        Values by `train.<option>` key.
    """
    return {
        "train.learning_rate": learning_rate,
        "train.schedule": "one_cycle",
        "train.batch_size": 32,
        "train.epochs": epochs,
        "train.steps_per_epoch": steps_per_epoch,
        "train.patience": epochs,
    }


def sweep(key: str, *values: float) -> dict[str, Overrides]:
    """Build ablation variants that each set one numeric setting. Reports plot them as a curve.

    Args:
        key: The setting to vary, such as `model.kernel`.
        *values: The value of each variant.

    Returns:
        A mapping for `Ablation.variants`, with labels such as `kernel=13`.
    """
    return {f"{key.partition('.')[2]}={value:g}": {key: value} for value in values}
