"""The rows of one study: a model's variants, and the default variant that they modify."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeGuard

from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.row_exclusion import select_main_configuration
from bench.reporting.rows import (
    ReportRow,
    Task,
    group_rows,
    has_intervals,
    is_cost_only,
    parse_settings,
)
from bench.result_schema.row import DEFAULT_VARIANT


@dataclass(frozen=True)
class Study:
    """One study of one model.

    Attributes:
        rows: The rows whose `study` column is `name`.
        default_rows: The rows of the model's default variant, from any study or none.
    """

    model: str
    name: str
    rows: list[ReportRow]
    default_rows: list[ReportRow]

    @property
    def title(self) -> str:
        """The model's and the study's names."""
        suffix = " (pretrained)" * any(row.pretrained for row in self.rows)
        return f"{self.model}{suffix}: {self.name}"

    @cached_property
    def tasks(self) -> list[Task]:
        """The study's tasks, sorted."""
        return sorted({row.task for row in self.rows})

    @cached_property
    def variants(self) -> list[str]:
        """The variants other than the default, sorted by swept value and then by name."""
        names = sorted({row.variant for row in self.rows} - {DEFAULT_VARIANT})
        return sorted(names, key=lambda name: self.swept_values.get(name, 0))

    @cached_property
    def metric(self) -> str:
        """The metric that variants are compared by, "crps" or "mse"."""
        scored_rows = [row for row in self.rows if row.is_scored]
        has_crps = all(row.crps is not None for row in scored_rows)
        return "crps" if has_crps and any(map(has_intervals, scored_rows)) else "mse"

    @cached_property
    def swept_setting(self) -> str | None:
        """The one numeric setting that every variant overrides, or None if this is no sweep."""
        all_overrides = self._overrides_by_variant.values()
        keys = {key for overrides in all_overrides for key in overrides}
        is_sweep = len(all_overrides) > 1 and len(keys) == 1
        if is_sweep and all(is_number(overrides.get(*keys)) for overrides in all_overrides):
            return keys.pop()
        return None

    @cached_property
    def swept_values(self) -> dict[str, float]:
        """Each variant's value of `swept_setting`."""
        key = self.swept_setting
        if not key:
            return {}
        return {name: overrides[key] for name, overrides in self._overrides_by_variant.items()}

    @cached_property
    def _overrides_by_variant(self) -> dict[str, dict[str, Any]]:
        rows = (row for row in self.rows if row.variant != DEFAULT_VARIANT and row.overrides)
        return {row.variant: parse_settings(row, "overrides") for row in rows}

    @property
    def default_settings(self) -> dict[str, Any]:
        """The default variant's values of the overridden settings, where all tasks agree."""
        keys = {key for overrides in self._overrides_by_variant.values() for key in overrides}
        all_settings = [
            parse_settings(row, "settings")
            for task in self.tasks
            for row in self.get_rows_by_variant(task)[DEFAULT_VARIANT]
            if row.is_scored
        ]
        first_settings = all_settings[0] if all_settings else {}
        return {
            key: first_settings[key]
            for key in sorted(keys & first_settings.keys())
            if all(key in other and other[key] == first_settings[key] for other in all_settings)
        }

    def get_rows_by_variant(self, task: Task) -> dict[str, list[ReportRow]]:
        """Return the rows of `task` by variant, starting with the default on the study's seeds."""
        rows = [row for row in self.rows if row.task == task]
        rows_by_variant = group_rows(rows, lambda row: row.variant)
        if DEFAULT_VARIANT not in rows_by_variant:
            keys = {(task, row.stride, row.seed) for row in rows}
            matches = [row for row in self.default_rows if (row.task, row.stride, row.seed) in keys]
            scored_rows = select_main_configuration([row for row in matches if row.is_scored])
            rows_by_variant[DEFAULT_VARIANT] = scored_rows or matches
        return {name: rows_by_variant.get(name, []) for name in (DEFAULT_VARIANT, *self.variants)}


def is_number(value: object) -> TypeGuard[float]:
    """Return whether `value` is an int or a float, but not a bool."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def collect_studies(group: ComparisonGroup) -> list[Study]:
    """Return the studies of `group` that have a scored row, sorted by model and name."""
    rows = [row for row in group.rows if not is_cost_only(row)]
    default_rows_by_model = group_rows(
        (row for row in rows if row.variant == DEFAULT_VARIANT), lambda row: row.model
    )
    rows_by_study = group_rows(
        (row for row in rows if row.study), lambda row: (row.model, row.study)
    )
    return [
        Study(model, name, study_rows, default_rows_by_model.get(model, []))
        for (model, name), study_rows in sorted(rows_by_study.items())
        if any(row.is_scored for row in study_rows)
    ]
