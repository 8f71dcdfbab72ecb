"""Expand a suite into its cells."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from bench import protocol
from bench.data.dataset import Dataset
from bench.data.window_loader import make_task
from bench.errors import UserError, make_unknown_name_error
from bench.model_loading.resolver import (
    ModelRef,
    list_default_models,
    require_covariate_support,
    resolve_model,
)
from bench.model_loading.settings import list_setting_keys, make_default_settings
from bench.model_loading.source_hash import compute_digest, compute_source_hash
from bench.result_schema.columns import CELL_KEY_COLUMNS
from bench.result_schema.row import CALIBRATED_VARIANT, DEFAULT_VARIANT, ResultRow
from bench.suites.benchmark_tasks import load_benchmark_datasets
from bench.suites.budgets import BUDGETS, COSTS_ONLY_OVERRIDES, choose_default_stride, get_seeds
from bench.suites.cell import Cell, Search
from bench.suites.dataset_loader import LoadedDataset, load_suite_dataset
from bench.suites.request import Request
from bench.suites.schema import DatasetEntry, ModelEntry, Suite
from models.settings import Ablation

_NO_STUDY = Ablation("")
# Used where neither the suite nor the study names any.
_DEFAULT_STUDY_DATASETS, _DEFAULT_STUDY_HORIZONS = ("ETTh1",), (96, 192, 336, 720)


@dataclass(frozen=True)
class Plan:
    """The cells of a suite.

    Attributes:
        suite: The suite, with the request's options applied.
        command: A command line that makes the same plan.
        cells: The cells to run, cheapest first.
        skipped: The cells that cannot run, each with the reason.
        unavailable: Rows for the cells whose dataset is not available.
        notes: Messages to show before the run.
    """

    suite: Suite
    command: str
    cells: list[Cell]
    skipped: list[tuple[Cell, str]]
    unavailable: list[ResultRow]
    notes: list[str]

    def make_rows(self) -> list[ResultRow]:
        """Return a result row for every planned cell, in its state before the run."""
        rows = [replace(cell.make_row(), reason="not run yet") for cell in self.cells]
        rows += self.unavailable
        for cell, reason in self.skipped:
            rows.append(replace(cell.make_row(), status="skipped", reason=reason))
        return [replace(row, suite=self.suite.name, command=self.command) for row in rows]


def _resolve_models(suite: Suite) -> list[tuple[ModelEntry, ModelRef]]:
    """Return the suite's models without repeats; by default, all that support its covariates."""
    entries = suite.models or tuple(ModelEntry(name=name) for name in list_default_models())
    by_name: dict[tuple[str, str], tuple[ModelEntry, ModelRef]] = {}
    for entry in entries:
        model = resolve_model(entry.name)
        first_entry, first_model = by_name.setdefault((model.name, entry.variant), (entry, model))
        if first_model != model or ((entry.set or entry.set_by_dataset) and entry != first_entry):
            raise UserError(f"Two models are named {model.name}; rename one or give it a variant.")
    models = list(by_name.values())
    if not suite.models and any(
        dataset.covariates or dataset.past_covariates or dataset.static
        for dataset in suite.datasets
    ):
        models = [pair for pair in models if pair[1].load_class().supports_covariates]
    valid_keys = {key for _, model in models for key in list_setting_keys(model.load_class())}
    for key in suite.set:
        if key not in valid_keys:
            raise make_unknown_name_error("setting", key, sorted(valid_keys))
    return models


def _validate_study_names(suite: Suite, models: list[ModelRef]) -> None:
    declared = [study.name for model in models for study in model.load_class().ablations]
    for name in suite.ablations:
        if name != "all" and name not in declared:
            raise make_unknown_name_error("study", name, ["all", *declared])
    if suite.ablations and not declared:
        raise UserError("None of these models declares an ablation.")


def _select_studies(suite: Suite, model: ModelRef) -> list[Ablation]:
    if not suite.ablations:
        return [_NO_STUDY]
    studies = model.load_class().ablations
    return [study for study in studies if {"all", study.name} & set(suite.ablations)]


def _iter_variant_cells(parent: Cell, study: Ablation, calibrated: bool) -> Iterator[Cell]:
    """Yield the parent, which all studies with variants share, and then each variant."""
    if not study.variants:
        yield replace(parent, study=study.name)
    elif not study.costs_only:
        yield parent
    prefix = "" if parent.variant == DEFAULT_VARIANT else f"{parent.variant}, "
    for label, overrides in study.variants.items():
        yield replace(parent, variant=prefix + label, study=study.name, overrides=overrides)
    if calibrated and not parent.costs_only:
        yield replace(parent, variant=prefix + CALIBRATED_VARIANT, calibrated=True)


class _Planner:
    """Accumulates cells, loading each dataset once and sharing searches between cells."""

    def __init__(self, suite: Suite, uses_protocol_horizons: bool) -> None:
        self._suite, self._uses_protocol_horizons = suite, uses_protocol_horizons
        self._compute_source_hash = cache(compute_source_hash)
        self._widen_split = cache(Dataset.widen_split)
        self._datasets: dict[int | str, LoadedDataset] = {}
        self._searches: dict[str, Search] = {}
        self._cells: dict[tuple[object, ...], tuple[Cell, str | None]] = {}  # with a skip reason
        self._unavailable: dict[ResultRow, None] = {}  # an ordered set
        self._benchmark_datasets, self.notes = (
            load_benchmark_datasets(suite) if suite.benchmark else ([], [])
        )

    def _iter_datasets(self, study: Ablation) -> Iterator[LoadedDataset]:
        if self._benchmark_datasets:
            yield from self._benchmark_datasets
            return
        entries: dict[int | str, DatasetEntry] = dict(enumerate(self._suite.datasets))
        if not entries and study is not _NO_STUDY:
            names = study.datasets or _DEFAULT_STUDY_DATASETS
            entries = {name: DatasetEntry(name=name) for name in names}
        if not entries:
            raise UserError(f"The suite {self._suite.name} names no datasets; add --datasets.")
        for key, entry in entries.items():
            if key not in self._datasets:
                loaded = load_suite_dataset(entry, self._suite, self._uses_protocol_horizons)
                for other in self._datasets.values():
                    if other.name == loaded.name and other.content_key != loaded.content_key:
                        raise UserError(f"Two datasets are named {loaded.name}; give one a `name`.")
                self._datasets[key] = loaded
                self.notes += [note for note in loaded.notes if note not in self.notes]
            yield self._datasets[key]

    def iter_tasks(self, study: Ablation) -> Iterator[tuple[LoadedDataset, int]]:
        """Yield each dataset and horizon on which `study` runs."""
        for loaded in self._iter_datasets(study):
            fallback = _DEFAULT_STUDY_HORIZONS if self._suite.ablations else ()
            if not (horizons := loaded.horizons or study.horizons or fallback):
                raise UserError("No horizon is given; add --horizons, as in --horizons 48.")
            for horizon in horizons:
                yield loaded, horizon

    def add_cells(
        self,
        entry: ModelEntry,
        model: ModelRef,
        study: Ablation,
        loaded: LoadedDataset,
        horizon: int,
    ) -> None:
        """Add the cells of one model and study on one dataset and horizon."""
        seeds = study.seeds or get_seeds(self._suite)
        seeds = seeds[:1] if study.costs_only else seeds
        if loaded.dataset is not None:
            parent = self._make_parent_cell(entry, model, study, loaded, horizon)
            for cell in _iter_variant_cells(parent, study, self._suite.calibrated):
                self._add_seeded_cells(cell, seeds)
            return
        for seed in seeds:
            row = ResultRow(
                model=model.name,
                variant=entry.variant,
                dataset=loaded.name,
                lookback=loaded.lookback,
                horizon=horizon,
                seed=seed,
                budget=self._suite.budget,
                protocol=protocol.VERSION,
                reason="the dataset is not available",
                data_origin="leaderboard" if self._suite.benchmark else "catalogue",
                benchmark=self._suite.benchmark or "",
            )
            self._unavailable[row] = None

    def _make_parent_cell(
        self,
        entry: ModelEntry,
        model: ModelRef,
        study: Ablation,
        loaded: LoadedDataset,
        horizon: int,
    ) -> Cell:
        suite, model_class = self._suite, model.load_class()
        assert loaded.dataset is not None
        data_hash = compute_digest(
            loaded.dataset.digest, loaded.dataset.split, loaded.dataset.period
        )
        dataset = self._widen_split(loaded.dataset, horizon)
        dataset.require_windows(loaded.lookback, horizon)
        if dataset.covariate_names and not dataset.leaderboard:
            require_covariate_support(model)

        task = make_task(dataset, loaded.lookback, horizon, loaded.limits_context)
        if not model_class.supports_covariates:
            task = replace(task, covariates=0)
        valid_keys = list_setting_keys(model_class)
        costs_only = suite.costs_only or study.costs_only
        fixed = {key: value for key, value in suite.set.items() if key in valid_keys} | entry.set
        fixed |= entry.set_by_dataset.get(loaded.name, {})
        overrides = {**COSTS_ONLY_OVERRIDES, **fixed} if costs_only else fixed
        defaults = make_default_settings(model_class, task, suite.budget, overrides).to_flat_dict()
        space = {
            key: domain for key, domain in model_class.search_space.items() if key not in fixed
        }
        for key in space.keys() - valid_keys:
            description = f"setting in {model.name}'s search space:"
            raise make_unknown_name_error(description, key, valid_keys)
        search = Search(
            model, self._compute_source_hash(model), dataset, task, defaults, space, data_hash
        )

        trials = BUDGETS[suite.budget].trials if suite.trials is None else suite.trials
        window_count = len(dataset.get_origins("test", loaded.lookback, horizon))
        stride = choose_default_stride(
            suite.budget, window_count, dataset.period, costs_only, dataset.item_count
        )
        return Cell(
            self._searches.setdefault(search.key, search),
            trials if space and not costs_only else 0,
            seed=0,
            budget=suite.budget,
            stride=horizon if dataset.leaderboard else suite.stride or study.stride or stride,
            variant=entry.variant,
            costs_only=costs_only,
        )

    def _add_seeded_cells(self, template: Cell, seeds: tuple[int, ...]) -> None:
        search = template.search
        config = search.make_settings(template.overrides).config
        skip_reason = search.model.load_class().skip_reason(config, search.task, template.budget)
        for cell in (replace(template, seed=seed) for seed in seeds):
            key = tuple(map(cell.make_row().get_value, CELL_KEY_COLUMNS))
            existing, _ = self._cells.get(key, (cell, None))
            if existing.id != cell.id:
                raise UserError(f"Two different cells are named {cell.label}; rename a variant.")
            # A study without variants keeps its cell, even if other studies use it as a parent.
            self._cells[key] = existing if existing.study else cell, skip_reason

    def build_plan(self, command: str) -> Plan:
        """Return the plan of the cells added so far."""
        cells = [cell for cell, reason in self._cells.values() if not reason]
        cells.sort(key=lambda cell: cell.effort * (1 + cell.trials))
        skipped = [(cell, reason) for cell, reason in self._cells.values() if reason]
        return Plan(self._suite, command, cells, skipped, list(self._unavailable), self.notes)


def make_plan(request: Request) -> Plan:
    """Load a request's models and datasets, and expand it into cells.

    In a suite with ablations, a listed model that has none of the studies runs unchanged on the
    datasets and horizons of those studies.

    Raises:
        UserError: The suite, a model, a dataset or a setting is invalid.
    """
    suite = request.resolve_suite()
    models = _resolve_models(suite)
    _validate_study_names(suite, [model for _, model in models])
    planner = _Planner(suite, request.horizons is None and request.suite == "long_term")
    tasks: dict[tuple[LoadedDataset, int], None] = {}  # an ordered set
    models_without_study = []
    for entry, model in models:
        if not (studies := _select_studies(suite, model)):
            models_without_study.append((entry, model))
        for study in studies:
            for task in planner.iter_tasks(study):
                tasks[task] = None
                planner.add_cells(entry, model, study, *task)
    if suite.models:
        for entry, model in models_without_study:
            for task in tasks:
                planner.add_cells(entry, model, _NO_STUDY, *task)
    elif models_without_study:
        planner.notes.append(
            "Only the models that declare the studies run. To add others, list them in --models."
        )
    return planner.build_plan(request.format_command())
