"""Conversion of the user's data to the series, layout and covariates of a checkpoint."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bench.data.dataset import Dataset
from bench.data.files.options import ReadOptions
from bench.data.files.reader import ReadResult
from bench.data.time_features import get_seasonal_period, get_step_seconds
from bench.errors import UserError
from bench.forecasting.layout import regroup_series
from bench.forecasting.prediction import require_future_covariates
from bench.text_format import format_list
from bench.training.checkpoint import CheckpointMetadata


def _list_covariate_roles(metadata: CheckpointMetadata) -> list[tuple[str, str, tuple[str, ...]]]:
    """Return each role's `ReadOptions` field, `Dataset` field and covariate names."""
    return [
        ("covariates", "known_covariates", metadata.covariates),
        ("past_covariates", "past_covariates", metadata.past_covariates),
        ("static", "static_covariates", metadata.static_covariates),
    ]


def merge_read_options(options: ReadOptions, metadata: CheckpointMetadata) -> ReadOptions:
    """Complete the user's read options with a checkpoint's period and covariates.

    Args:
        options: The user's options.
        metadata: The checkpoint's metadata.

    Returns:
        A copy of `options` with the period and the covariates of each role set.

    Raises:
        UserError: `options` has another period or other covariates than the checkpoint.
    """
    period = metadata.task.period
    if options.period not in (None, period):
        raise UserError(
            f"The run was trained with period {period}, got --period {options.period}. "
            "Omit --period."
        )
    covariate_options = {option: names for option, _, names in _list_covariate_roles(metadata)}
    for option, names in covariate_options.items():
        if set(getattr(options, option) or names) != set(names):
            flag = f"--{option.replace('_', '-')}"
            raise UserError(
                f"The run was trained with {flag}: {', '.join(names) or 'none'}. Omit {flag}."
            )
    return options.model_copy(update={**covariate_options, "period": period})


def _require_same_frequency(dataset: Dataset, metadata: CheckpointMetadata) -> None:
    def describe_frequency(alias: str, is_dated: bool) -> str:
        return alias or ("irregular" if is_dated else "integer")

    def get_frequency_key(label: str) -> tuple[float, int] | str:
        """Return a key that is equal for aliases of one frequency and for all weekly anchors."""
        if label in ("irregular", "integer"):
            return label
        return get_step_seconds(label), get_seasonal_period(label)

    expected = describe_frequency(metadata.frequency, metadata.is_dated)
    actual = describe_frequency(dataset.frequency, isinstance(dataset.timestamps, pd.DatetimeIndex))
    if get_frequency_key(actual) != get_frequency_key(expected):
        raise UserError(
            f"The run was trained at frequency {expected}, but {dataset.name} has "
            f"frequency {actual}. Provide data at the run's frequency, or omit --run."
        )


def _select_series(read_result: ReadResult, metadata: CheckpointMetadata) -> ReadResult:
    """Select the checkpoint's series, in its order and with its number of channels per item."""
    dataset, notes = read_result.dataset, list(read_result.notes)
    index_by_column = {name: index for index, name in enumerate(dataset.columns)}
    if missing_columns := [name for name in metadata.columns if name not in index_by_column]:
        raise UserError(
            f"{dataset.name} lacks series that the run was trained on: "
            f"{format_list(missing_columns)}. Its columns are "
            f"{format_list(list(dataset.columns))}. Provide the run's columns, with the run's "
            "--id and --targets, or omit --run."
        )
    if extra_columns := sorted(index_by_column.keys() - set(metadata.columns)):
        notes.append(
            f"Ignored series that the run was not trained on: {format_list(extra_columns)}"
        )
    series = np.reshape(
        [index_by_column[name] for name in metadata.columns], (-1, metadata.task.channels)
    )
    ends = (dataset.starts + dataset.lengths)[series // dataset.channel_count]
    if np.ptp(ends, axis=1).any():
        notes.append(
            "The run forecasts its series jointly, so all forecasts start after the latest value"
        )
    return regroup_series(replace(read_result, notes=notes), series)


def _recode_values(
    values: np.ndarray, labels: tuple[str, ...] | None, stored_labels: tuple[str, ...]
) -> np.ndarray:
    """Convert codes into `labels`, or numbers if it is None, to codes into `stored_labels`."""
    keys = pd.Index(stored_labels)
    if labels is None:  # every label in this file is a number
        keys = pd.to_numeric(keys, errors="coerce")
    codes = pd.Series(np.arange(len(keys), dtype=float), keys)[keys.notna() & ~keys.duplicated()]
    if labels is not None:
        codes = codes.reindex(labels).reset_index(drop=True)
    return codes.reindex(values.ravel()).to_numpy().reshape(values.shape)


def _recode_covariates(read_result: ReadResult, metadata: CheckpointMetadata) -> ReadResult:
    """Give the covariates the checkpoint's order and category codes. Other labels become NaN."""
    dataset, future = read_result.dataset, read_result.future_covariates
    groups, names_with_unseen_labels = {}, set()
    for _, field, names in _list_covariate_roles(metadata):
        if not (group := getattr(dataset, field)):
            continue
        indices = [group.names.index(name) for name in names]
        arrays = [group.values[..., indices]]
        if field == "known_covariates" and future is not None:
            future = future[..., indices]
            arrays.append(future)
        categories = {
            name: metadata.categories[name] for name in names if name in metadata.categories
        }
        if text_names := sorted(group.categories.keys() - categories.keys()):
            raise UserError(
                f"Covariate '{text_names[0]}' was numeric when the run was trained, but has text "
                f"in {dataset.name}. Correct the column, or pass the text with --missing."
            )
        for name, stored_labels in categories.items():
            for values in (array[..., names.index(name)] for array in arrays):
                codes = _recode_values(values, group.categories.get(name), stored_labels)
                if (np.isnan(codes) & ~np.isnan(values)).any():
                    names_with_unseen_labels.add(name)
                values[...] = codes
        groups[field] = replace(group, names=names, values=arrays[0], categories=categories)
    notes = list(read_result.notes)
    if names_with_unseen_labels:
        notes.append(
            "Labels that the run was not trained on are treated as missing, in "
            f"{format_list(sorted(names_with_unseen_labels))}"
        )
    return replace(
        read_result, dataset=replace(dataset, **groups), notes=notes, future_covariates=future
    )


def align_with_checkpoint(
    read_result: ReadResult, metadata: CheckpointMetadata, horizon: int
) -> ReadResult:
    """Convert data to the series, layout and category codes that a checkpoint was trained on.

    Args:
        read_result: The user's data, read with the options from `merge_read_options`.
        metadata: The checkpoint's metadata.
        horizon: Steps to forecast.

    Returns:
        The converted data, with notes on what was ignored and on a differing time zone.

    Raises:
        UserError: The frequency or a covariate's type differs, or a series or a future covariate
            is missing.
    """
    _require_same_frequency(read_result.dataset, metadata)
    timezone = getattr(read_result.dataset.timestamps, "tz", None)
    if metadata.timezone and timezone and str(timezone) != metadata.timezone:
        note = (
            f"The run was trained in time zone {metadata.timezone}, but the data is in "
            f"{timezone}; --timezone converts it"
        )
        read_result = replace(read_result, notes=[*read_result.notes, note])
    read_result = _select_series(read_result, metadata)
    require_future_covariates(read_result, horizon)  # before unseen labels become missing
    return _recode_covariates(read_result, metadata)
