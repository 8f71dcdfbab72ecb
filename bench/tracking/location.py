"""A store's URI and its local files. Importing this module does not import MLflow."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url

from bench.errors import UserError

_DEFAULT_DIRECTORY_NAME = "mlruns"
_PASSWORD_MASK = "***"
_PASSWORD_PATTERNS = (
    re.compile(r"(?i)([?&;][\w.-]*(?:password|passwd|pwd|secret|token)=)([^&;]+)"),
    re.compile(r"^((?:[\w+.-]+://)?[^:/]*:(?!//))(.+)(?=@)"),
)


def make_sqlite_uri(path: Path) -> str:
    """Return the SQLAlchemy URI of the SQLite file `path`."""
    return URL.create("sqlite", database=path.as_posix()).render_as_string()


def _mask_uri(uri: str) -> str:
    for pattern in _PASSWORD_PATTERNS:
        uri = pattern.sub(rf"\g<1>{_PASSWORD_MASK}", uri)
    return uri


def _has_databricks_credentials() -> bool:
    config_file = Path(os.environ.get("DATABRICKS_CONFIG_FILE") or "~/.databrickscfg").expanduser()
    variables = ("DATABRICKS_HOST", "DATABRICKS_RUNTIME_VERSION")
    return any(map(os.environ.get, variables)) or config_file.is_file()


@dataclass(frozen=True)
class StoreLocation:
    """Where a store keeps its runs and its local files."""

    uri: str
    directory: Path  # holds the studies, locks, pending results and local artifacts
    database: Path | None  # the SQLite file, or None for a remote store

    @classmethod
    def resolve(cls, uri: str | None = None) -> "StoreLocation":
        """Locate a store without opening it.

        Args:
            uri: The tracking URI. The default is MLFLOW_TRACKING_URI, or else
                mlruns/mlflow.db in the working directory.

        Raises:
            UserError: The URI names a directory, or Databricks without credentials.
        """
        directory = Path(_DEFAULT_DIRECTORY_NAME).resolve()
        default_uri = make_sqlite_uri(directory / "mlflow.db")
        uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or default_uri
        if uri.startswith("sqlite:///"):
            database = Path(make_url(uri).database or "").resolve()
            return cls(make_sqlite_uri(database), database.parent, database)
        if uri.partition("://")[0] in ("databricks", "databricks-uc"):
            if not _has_databricks_credentials():
                raise UserError(
                    f"MLFLOW_TRACKING_URI is {_mask_uri(uri)}, but no Databricks credentials are "
                    "configured. Set DATABRICKS_HOST and DATABRICKS_TOKEN, or unset "
                    "MLFLOW_TRACKING_URI to use mlruns/."
                )
        elif uri.startswith("file:") or "://" not in uri:
            raise UserError(
                f"MLFLOW_TRACKING_URI names a directory ({_mask_uri(uri)}), and MLflow no longer "
                "supports its file store. Use sqlite:///path/to/mlflow.db or a server's URL."
            )
        return cls(uri, directory, None)

    @property
    def is_remote(self) -> bool:
        """Whether the store is a tracking server or a shared database."""
        return self.database is None

    @property
    def is_server(self) -> bool:
        return self.uri.startswith(("http", "databricks"))

    @property
    def is_shared_database(self) -> bool:
        return self.is_remote and not self.is_server

    @property
    def has_dedicated_directory(self) -> bool:
        """False if the user chose a SQLite path, whose directory may also hold other files."""
        return self.directory.name == _DEFAULT_DIRECTORY_NAME

    @property
    def artifact_directory(self) -> Path:
        return self.directory / "artifacts"

    @property
    def lock_directory(self) -> Path:
        return self.directory / "locks"

    @property
    def pending_directory(self) -> Path:
        """It depends on the URI, but not on the password, which may change."""
        store_key = hashlib.sha256(self.display_uri.rstrip("/").encode()).hexdigest()[:16]
        return self.directory / "pending" / store_key

    @property
    def display_uri(self) -> str:
        """The SQLite path, or the URI with its password masked."""
        return str(self.database or _mask_uri(self.uri))

    def is_writable(self) -> bool:
        """Return whether this process may write to the local files that exist."""
        paths = (self.database, self.directory, self.lock_directory)
        return all(os.access(path, os.W_OK) for path in paths if path and path.exists())

    def mask_passwords(self, text: str) -> str:
        """Return `text` with the URI's passwords masked, URL-encoded or not."""
        matches = [match for pattern in _PASSWORD_PATTERNS for match in pattern.finditer(self.uri)]
        passwords = {form for match in matches for form in (match[2], unquote(match[2]))}
        # A parser splits a password at an unescaped delimiter, and may quote one part of it.
        passwords |= {part for password in passwords for part in re.split("[@/?#:]", password)}
        for password in sorted(filter(None, passwords), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(password)}(?!\w)", _PASSWORD_MASK, text)
        return text
