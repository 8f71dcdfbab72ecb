"""Pretrained weights, from the Hugging Face hub or a directory, at a fixed revision."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FILE_PATTERNS = ["*.json", "*.safetensors"]  # never a pickle
# Users of slow mirrors set huge timeouts, on which the client's connection code overflows.
_MAX_TIMEOUT_SECONDS = 86_400


class WeightsUnavailableError(Exception):
    """Pretrained weights cannot be loaded. The message states the cause and the fix."""


def is_offline() -> bool:
    """Return whether BENCH_OFFLINE forbids downloads."""
    return os.environ.get("BENCH_OFFLINE", "").lower() not in ("", "0", "false", "no")


def configure_hub_environment() -> None:
    """Disable the hub client's telemetry, and its network access if BENCH_OFFLINE is set."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    if is_offline():
        os.environ["HF_HUB_OFFLINE"] = "1"
    timeout = min(int(os.environ.get("HF_HUB_ETAG_TIMEOUT") or 10), _MAX_TIMEOUT_SECONDS)
    os.environ["HF_HUB_ETAG_TIMEOUT"] = str(timeout)
    # The client reads the variables at import. Its telemetry makes a request even for cached files.
    if constants := sys.modules.get("huggingface_hub.constants"):
        vars(constants).update(HF_HUB_DISABLE_TELEMETRY=True, HF_HUB_ETAG_TIMEOUT=timeout)


@contextmanager
def translate_loading_errors(checkpoint: str) -> Iterator[None]:
    """Raise `WeightsUnavailableError` for any failure to download or read `checkpoint`."""
    try:
        yield
    except Exception as error:  # the clients of HTTP, the hub and safetensors share no base class
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        advice = "Check model.checkpoint, the network connection and the free disk space."
        if is_offline() and not Path(checkpoint).is_dir():
            cause = "they are not in the cache, and BENCH_OFFLINE forbids downloads"
            advice = "Unset BENCH_OFFLINE, or set model.checkpoint to a directory."
        raise WeightsUnavailableError(
            f"Cannot load the weights of {checkpoint} ({cause}). {advice}"
        ) from error


def _hash_directory(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILE_PATTERNS for path in directory.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def resolve_revision(checkpoint: str, revision: str | None) -> str:
    """Return an immutable identifier of a checkpoint's weights, without downloading them.

    Args:
        checkpoint: A repository on the hub, or a directory.
        revision: The repository's branch, tag or commit. None is its main branch.

    Returns:
        The repository's commit hash, or a hash of the directory's content.

    Raises:
        WeightsUnavailableError: The repository is neither reachable nor cached.
    """
    with translate_loading_errors(checkpoint):
        if Path(checkpoint).is_dir():
            return _hash_directory(Path(checkpoint))
        from huggingface_hub import hf_hub_download

        path = hf_hub_download(
            checkpoint, "config.json", revision=revision, local_files_only=is_offline()
        )
    return Path(path).parent.name  # the cache stores a file as snapshots/COMMIT/NAME


def fetch_weights(checkpoint: str, revision: str | None) -> Path:
    """Return a local directory with a checkpoint's files, downloading them if necessary.

    Args:
        checkpoint: A repository on the hub, or a directory.
        revision: The result of `resolve_revision`. None accepts the current weights.

    Raises:
        WeightsUnavailableError: The download fails, or the directory's content has changed.
    """
    if Path(checkpoint).is_dir():
        if revision not in (None, resolve_revision(checkpoint, None)):
            raise WeightsUnavailableError(
                f"The weights in {checkpoint} have changed since revision {revision}. "
                "Restore them, or run the model again."
            )
        return Path(checkpoint)
    with translate_loading_errors(checkpoint):
        from huggingface_hub import snapshot_download

        directory = snapshot_download(
            checkpoint,
            revision=revision,
            allow_patterns=_FILE_PATTERNS,
            local_files_only=is_offline(),
        )
    return Path(directory)
