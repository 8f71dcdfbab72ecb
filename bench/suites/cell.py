"""The units of work: a search, and the cells that use its best trial."""

import json
import zlib
from dataclasses import dataclass, field
from functools import cached_property

from bench import protocol
from bench.data.dataset import Dataset
from bench.model_loading.resolver import ModelRef
from bench.model_loading.settings import Settings, resolve_settings
from bench.model_loading.source_hash import compute_digest, compute_file_hash
from bench.result_schema.row import DEFAULT_VARIANT, ResultRow
from models.batch import Task
from models.settings import BudgetName, Overrides, SearchSpace

_RELATIVE_FIT_COSTS: dict[BudgetName, float] = {"smoke": 0.05, "standard": 1, "paper": 20}


@dataclass(frozen=True, eq=False)
class Search:
    """One model on one dataset and horizon, with the settings that may vary."""

    model: ModelRef
    source_hash: str
    dataset: Dataset
    task: Task
    defaults: Overrides  # every setting; the first trial runs these
    space: SearchSpace
    data_hash: str  # of the content and the split, before the split is widened for the horizon

    @cached_property
    def key(self) -> str:
        """The identity. It omits the trial count, so that a longer search resumes a shorter one."""
        data = (self.dataset.name, self.dataset.digest, self.dataset.split, vars(self.task))
        model = (self.model.name, self.source_hash, self.defaults, repr(self.space))
        return compute_digest(protocol.VERSION, model, data)

    @property
    def sampler_seed(self) -> int:
        """Depends only on the task's shape: names, code and data values never change a draw."""
        return zlib.crc32(f"{self.task.lookback} {self.task.horizon} {self.task.series}".encode())

    def make_settings(self, *layers: Overrides) -> Settings:
        """Apply each of `layers` to the defaults, in order."""
        merged = {key: value for layer in (self.defaults, *layers) for key, value in layer.items()}
        return resolve_settings(self.model.load_class(), merged)


@dataclass(frozen=True, eq=False)
class Cell:
    """One model variant, dataset, lookback, horizon and seed."""

    search: Search
    trials: int
    seed: int
    budget: BudgetName
    stride: int
    variant: str = DEFAULT_VARIANT
    study: str = ""
    overrides: Overrides = field(default_factory=dict)  # applied to the best trial's settings
    calibrated: bool = False
    costs_only: bool = False
    machine: str = ""  # where a cost-only suite is measured

    @cached_property
    def config_id(self) -> str:
        """The identity without the seed."""
        calibration_hash = self.calibrated and compute_file_hash("bench/training/calibration.py")
        scoring = (self.budget, self.stride, calibration_hash, self.costs_only, self.machine)
        overrides = dict(self.overrides)
        return compute_digest(self.search.key, self.trials, self.variant, overrides, scoring)

    @cached_property
    def id(self) -> str:
        return compute_digest(self.config_id, self.seed)

    @property
    def label(self) -> str:
        search = self.search
        variant = "" if self.variant == DEFAULT_VARIANT else f" ({self.variant})"
        task = f"{search.dataset.name} {search.task.lookback}>{search.task.horizon}"
        return f"{search.model.name}{variant} {task} seed {self.seed}"

    @cached_property
    def effort(self) -> float:
        """The approximate cost of one fit and test, comparable between cells."""
        task, model_class = self.search.task, self.search.model.load_class()
        size = ((task.lookback + task.horizon) / 192 * max(task.series / 7, 0.5)) ** 0.7
        budget = "smoke" if self.costs_only else self.budget
        return 0.3 + model_class.effort * size * _RELATIVE_FIT_COSTS[budget]

    def make_row(self) -> ResultRow:
        """Return a `missing` row with the columns that are known before the cell runs."""
        search, dataset, model_class = (
            self.search,
            self.search.dataset,
            self.search.model.load_class(),
        )
        benchmark = dataset.leaderboard.benchmark if dataset.leaderboard else ""
        is_trained_on = None
        if model_class.pretrained:
            config = search.make_settings(self.overrides).config
            is_trained_on = model_class.is_trained_on(config, benchmark, dataset.name)
        return ResultRow(
            model=search.model.name,
            variant=self.variant,
            dataset=dataset.name,
            lookback=search.task.lookback,
            horizon=search.task.horizon,
            seed=self.seed,
            budget=self.budget,
            protocol=protocol.VERSION,
            stride=self.stride,
            study=self.study,
            trials=self.trials,
            pretrained=int(model_class.pretrained),
            data_origin=dataset.origin,
            data_hash=search.data_hash,
            overrides=json.dumps(dict(self.overrides)) if self.overrides else "",
            config_id=self.config_id,
            cell_id=self.id,
            source_hash=search.source_hash,
            weights_revision=str(search.defaults.get("model.revision") or ""),
            benchmark=benchmark,
            trained_on_dataset=None if is_trained_on is None else int(is_trained_on),
        )
