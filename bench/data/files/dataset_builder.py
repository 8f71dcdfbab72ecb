"""Assembly of a dataset from a table's parsed columns, and the notes that summarize it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset, Split
from bench.data.files import limits
from bench.data.files.column_roles import ColumnRoles
from bench.data.files.covariates import Categories
from bench.data.files.frequency import GridAlignment, IntegerAlignment
from bench.data.files.pivot import (
    Layout,
    RowKeys,
    choose_layout,
    make_covariate_layout,
    make_future_layout,
    pivot_columns,
)
from bench.data.time_features import SECONDS_PER_DAY, get_step_seconds
from bench.text_format import format_count, format_list
from models.panel import Covariates


@dataclass(frozen=True)
class ParsedColumns:
    """The numbers and category codes of a table with N rows and I series ids, NaN where missing."""

    roles: ColumnRoles
    dynamic_values: dict[str, np.ndarray]  # (N,) for each target, known and past-only covariate
    static_values: dict[str, np.ndarray]  # (I,) for each static covariate
    categories: Categories


def build_dataset(
    name: str,
    keys: RowKeys,
    columns: ParsedColumns,
    alignment: GridAlignment | IntegerAlignment,
    notes: list[str],
) -> tuple[Dataset, np.ndarray | None]:
    """Build a dataset with one series per id and target.

    Args:
        name: The dataset's name.
        keys: The time step and series of each row, without duplicates.
        columns: The rows' values.
        alignment: Converts step indices to timestamps.
        notes: Receives the names of the empty series, which are omitted.

    Returns:
        The dataset, with the default split and period 1, and `ReadResult.future_covariates`.

    Raises:
        UserError: If the number of series or of stored values exceeds its limit.
    """
    roles = columns.roles
    targets = [columns.dynamic_values[target] for target in roles.targets]
    layout = choose_layout(keys, targets)
    covariate_layout = make_covariate_layout(keys, layout)
    covariate_count = len(roles.known_covariates) + len(roles.past_covariates)
    value_count = layout.value_count + covariate_count * covariate_layout.value_count
    limits.check_limit(limits.MAX_STORED_VALUES, value_count, "values including its gaps")

    first_step = int(layout.starts.min())
    spans = np.column_stack([layout.starts - first_step, layout.ends - layout.starts])
    spans = spans[:1] if layout.is_rectangular else spans
    item_count = len(spans)

    def pivot_covariates(names: list[str], output_layout: Layout) -> np.ndarray:
        variables = [columns.dynamic_values[column] for column in names]
        return pivot_columns(keys, output_layout, [variables] * len(targets))

    def make_group(names: list[str], values: np.ndarray) -> Covariates:
        labels = {name: columns.categories[name] for name in names if name in columns.categories}
        return Covariates(tuple(names), values, labels)

    known, past = (
        make_group(names, pivot_covariates(names, covariate_layout)) if names else None
        for names in (roles.known_covariates, roles.past_covariates)
    )
    static = future_covariates = None
    if static_names := roles.static_covariates:
        values_by_id = np.column_stack([columns.static_values[column] for column in static_names])
        static_values = values_by_id[covariate_layout.id_indices]
        static = make_group(static_names, static_values.reshape(item_count, -1, len(static_names)))
    if known:
        rows = pivot_covariates(roles.known_covariates, make_future_layout(keys, covariate_layout))
        future_covariates = rows.reshape(item_count, len(rows) // item_count, *rows.shape[1:])
    dataset = Dataset(
        name=name,
        origin="file",
        values=pivot_columns(keys, layout, [[column] for column in targets])[..., 0],
        columns=_make_series_names(keys.series_ids, roles, layout, notes),
        timestamps=alignment.make_index(first_step, int(layout.ends.max()) - first_step),
        frequency=alignment.frequency,
        period=1,
        item_spans=None if layout.is_rectangular else spans,
        known_covariates=known,
        past_covariates=past,
        static_covariates=static,
        split=Split.from_spans(spans[:, 0], spans[:, 1]),
    )
    return dataset, future_covariates


def _make_series_names(
    series_ids: list[str], roles: ColumnRoles, layout: Layout, notes: list[str]
) -> tuple[str, ...]:
    """Return the names of the layout's series, and add a note that lists the others."""
    names = series_ids
    if not roles.ids or len(roles.targets) > 1:
        names = [
            f"{series_id}/{target}" if series_id else target
            for series_id in series_ids
            for target in roles.targets
        ]
    name_array = np.array(names, object)
    indices = layout.id_indices * len(roles.targets) + layout.target_indices
    if len(indices) < len(names):
        notes.append(f"Ignored empty series: {format_list(np.delete(name_array, indices))}")
    return tuple(name_array[indices])


def _format_time(dataset: Dataset, position: int) -> str:
    time = dataset.timestamps[position]
    if not isinstance(time, pd.Timestamp):
        return f"at {time}"
    is_subdaily = get_step_seconds(dataset.frequency) < SECONDS_PER_DAY
    return time.strftime("%Y-%m-%d %H:%M" if is_subdaily else "%Y-%m-%d")


def _format_covariates(group: Covariates) -> str:
    return format_list(
        f"{name} ({format_count(len(group.categories[name]), 'label')})"
        if name in group.categories
        else name
        for name in group.names
    )


def summarize_dataset(dataset: Dataset) -> list[str]:
    """Return notes on a dataset's frequency, series, covariates and missing values."""
    is_missing = np.isnan(dataset.values)
    # Rows before a channel's first value are not counted. Items have no such rows.
    missing_count = int(is_missing.sum() - is_missing.argmin(axis=0).sum())
    lines = [
        f"Frequency: {dataset.frequency or 'none'}; seasonal period: {dataset.period}",
        f"{len(dataset.columns):,} series of up to {dataset.lengths.max():,} steps, ending "
        f"{_format_time(dataset, -1)}: {format_list(dataset.columns)}",
    ]
    if np.ptp(dataset.starts + dataset.lengths):
        lines.append("The series end at different times; each is forecast from its last value")
    for title, group in (
        ("Covariates", dataset.known_covariates),
        ("Past-only covariates", dataset.past_covariates),
        ("Static covariates", dataset.static_covariates),
    ):
        if group:
            lines.append(f"{title}: {_format_covariates(group)}")
    if missing_count:
        lines.append(
            f"Missing and masked: {format_count(missing_count, 'value')} "
            f"({missing_count / is_missing.size:.1%})"
        )
    return lines
