"""A trained model in one safetensors file, with its scaler and a description of its data."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError

from bench.data.scaler import Scaler
from bench.data.window_loader import WindowLoader
from bench.errors import UserError, format_validation_error
from bench.model_loading.resolver import ModelRef, resolve_model
from bench.model_loading.settings import Settings, instantiate_model, resolve_settings
from bench.model_loading.source_hash import compute_code_hash
from models.batch import Task
from models.contract import Forecaster

FILE_NAME = "checkpoint.safetensors"
_METADATA_KEY = "decobench"
_MODEL_PREFIX, _SCALER_PREFIX = "model.", "scaler."
_HEADER_OFFSET = 8  # a safetensors file starts with the length of its JSON header


class CheckpointMetadata(BaseModel):
    """The JSON document in a checkpoint's header."""

    format: Literal[1] = 1
    model: str  # the model's name, or `/path/to/file.py:Class`
    code_sha256: str = ""  # of the bytes of the user's file
    code_hash: str = ""  # of that file without comments and docstrings; absent in DecoBench 0.1
    settings: dict[str, Any]
    task: Task
    columns: tuple[str, ...]
    covariates: tuple[str, ...]
    frequency: str
    timezone: str | None
    # For each series, the last timestamp of the training split and of the validation split.
    train_end: tuple[str, ...]
    validation_end: tuple[str, ...]

    def has_source(self, source: bytes) -> bool:
        """Return whether `source` is the code of the user's file that was trained."""
        is_identical = hashlib.sha256(source).hexdigest() == self.code_sha256
        return is_identical or compute_code_hash(source) == self.code_hash


@dataclass(frozen=True)
class Checkpoint:
    """A restored model, in evaluation mode on the CPU."""

    model: Forecaster
    scaler: Scaler
    settings: Settings
    description: CheckpointMetadata


def serialize_checkpoint(
    model: Forecaster, reference: ModelRef, settings: Settings, windows: WindowLoader
) -> bytes:
    """Return the content of a checkpoint file.

    Args:
        model: The trained model. The weights of a pretrained model are omitted.
        reference: The reference that the model's class was loaded from.
        settings: The settings that the model was built and trained with.
        windows: The training data's loader, which supplies the scaler and the task.
    """
    dataset, source = windows.dataset, reference.code
    offsets = [0] * len(dataset.columns) if dataset.offsets is None else dataset.offsets

    def format_last_timestamps(row_count: int) -> tuple[str, ...]:
        return tuple(dataset.timestamps[row_count - 1 + offset].isoformat() for offset in offsets)

    metadata = CheckpointMetadata(
        model=reference.name if source is None else reference.location,
        code_sha256="" if source is None else hashlib.sha256(source).hexdigest(),
        code_hash="" if source is None else compute_code_hash(source),
        settings=settings.to_flat_dict(),
        task=windows.task,
        columns=dataset.columns,
        covariates=dataset.covariate_names,
        frequency=dataset.frequency,
        timezone=None if dataset.timestamps.tz is None else str(dataset.timestamps.tz),
        train_end=format_last_timestamps(dataset.split.train),
        validation_end=format_last_timestamps(dataset.split.validation),
    )
    weights = {} if model.pretrained else model.state_dict()
    tensors = {_MODEL_PREFIX + name: tensor.cpu().clone() for name, tensor in weights.items()}
    for name, values in vars(windows.scaler).items():
        tensors[_SCALER_PREFIX + name] = torch.tensor(values)
    tensors = {name: tensor.contiguous() for name, tensor in tensors.items()}
    return safetensors.torch.save(tensors, {_METADATA_KEY: metadata.model_dump_json()})


def _select_tensors(tensors: dict[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def restore_weights(model: Forecaster, content: bytes) -> None:
    """Load the weights of the serialized checkpoint `content` into a model of the same class."""
    if not model.pretrained:
        model.load_state_dict(_select_tensors(safetensors.torch.load(content), _MODEL_PREFIX))


def parse_metadata(content: bytes, file_name: str = FILE_NAME) -> CheckpointMetadata:
    """Return the metadata of the serialized checkpoint `content`.

    Raises:
        UserError: `content` is not a checkpoint, or has a newer format. The message names
            `file_name`.
    """
    header_end = _HEADER_OFFSET + int.from_bytes(content[:_HEADER_OFFSET], "little")
    try:
        header = json.loads(content[_HEADER_OFFSET:header_end])
        return CheckpointMetadata.model_validate_json(header["__metadata__"][_METADATA_KEY])
    except ValidationError as error:
        raise UserError(
            f"{file_name} needs a newer DecoBench: {format_validation_error(error)}."
        ) from error
    except (KeyError, TypeError, ValueError) as error:
        raise UserError(f"{file_name} is not a DecoBench checkpoint.") from error


def restore_checkpoint(
    content: bytes, metadata: CheckpointMetadata, reference: ModelRef
) -> Checkpoint:
    """Build the model of `reference` from a serialized checkpoint and its parsed metadata.

    Raises:
        UserError: The checkpoint is damaged, or the model's class cannot be loaded.
    """
    try:
        tensors = safetensors.torch.load(content)
    except safetensors.SafetensorError as error:
        raise UserError(f"The checkpoint of {metadata.model} is damaged: {error}.") from error
    model_class = reference.load_class()
    settings = resolve_settings(model_class, metadata.settings)
    model = instantiate_model(model_class, settings.config, metadata.task).eval()
    if not model.pretrained:
        model.load_state_dict(_select_tensors(tensors, _MODEL_PREFIX))
    scaler_tensors = _select_tensors(tensors, _SCALER_PREFIX)
    scaler = Scaler(**{name: tensor.numpy() for name, tensor in scaler_tensors.items()})
    return Checkpoint(model, scaler, settings, metadata)


def load_checkpoint(path: Path, model: str | type | None = None) -> Checkpoint:
    """Read a checkpoint file and restore its model.

    Args:
        path: The checkpoint file.
        model: The model's name, class or `file.py:Class`. The default is the recorded model,
            whose file must be unchanged.

    Raises:
        UserError: The file is not a checkpoint, or the model is missing or has changed.
    """
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    metadata = parse_metadata(content, path.name)
    reference = resolve_model(model or metadata.model)
    if model is None and reference.code is not None and not metadata.has_source(reference.code):
        raise UserError(f"{metadata.model} has changed since it was trained. Run it again.")
    return restore_checkpoint(content, metadata, reference)
