"""Conversion of MLflow, database and file system failures to one-line errors."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow.exceptions import MlflowException
from sqlalchemy.exc import InterfaceError, OperationalError, SQLAlchemyError

from bench.errors import UserError
from bench.text_format import format_count
from bench.tracking.location import StoreLocation
from bench.tracking.pending import PendingResults

_BACKEND_ERRORS = (MlflowException, SQLAlchemyError, sqlite3.Error, OSError, ImportError)
# A reverse proxy may answer 404 while its server is down.
_TRANSIENT_CLIENT_STATUSES = (404, 408, 429)
_MAX_CAUSE_LENGTH = 300

# MLflow logs a database error with its traceback and then raises it, so the log is redundant.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)


class StoreError(UserError):
    """An operation on the store failed."""


class StoreUnavailableError(StoreError):
    """A remote store is unreachable. The same operation may succeed later."""


class MissingArtifactsError(UserError):
    """A run logged artifacts that this machine cannot find."""


def _list_causes(error: BaseException) -> list[BaseException]:
    return [error, *_list_causes(error.__cause__)] if error.__cause__ else [error]


def format_root_cause(error: BaseException) -> str:
    """Return the first line of the innermost cause of `error`."""
    cause = _list_causes(error)[-1]
    return (str(cause).strip().splitlines() or [type(cause).__name__])[0].rstrip(".")


def is_disk_full(error: BaseException) -> bool:
    """Return whether `error` was caused by a full disk or an exceeded quota."""
    return any(
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        for cause in _list_causes(error)
    )


def _is_transient(error: BaseException) -> bool:
    causes = _list_causes(error)
    if database_errors := [cause for cause in causes if isinstance(cause, SQLAlchemyError)]:
        return isinstance(database_errors[0], OperationalError | InterfaceError)
    responses = [getattr(cause, "response", None) for cause in causes]
    statuses = [code for response in responses if (code := getattr(response, "status_code", 0))]
    if isinstance(error, MlflowException):
        statuses.append(error.get_http_status_code())
    if statuses:
        return statuses[0] >= 500 or statuses[0] in _TRANSIENT_CLIENT_STATUSES
    # The HTTP client's exceptions derive from OSError. Unlike file errors, they have no errno.
    return isinstance(error, OSError) and (
        error.errno is None or isinstance(error, ConnectionError)
    )


def _describe_pending_results(location: StoreLocation) -> str:
    result_count = len(PendingResults(location.pending_directory).list_files())
    if not result_count:
        return ""
    return (
        f" {location.pending_directory} holds {format_count(result_count, 'pending result')}, "
        "which the next command that reaches the store will store without training again."
    )


@contextmanager
def translate_store_errors(
    location: StoreLocation,
    action: str,
    error_types: tuple[type[Exception], ...] = _BACKEND_ERRORS,
) -> Iterator[None]:
    """Re-raise a backend's exceptions with a one-line message that contains no password.

    Args:
        location: The store in use.
        action: The verb that completes "Cannot ... the store".
        error_types: The exception types to translate.

    Raises:
        StoreUnavailableError: A remote store is unreachable.
        StoreError: Any other failure.
    """
    try:
        yield
    except UserError:
        raise
    except error_types as error:
        cause = location.mask_passwords(format_root_cause(error))[:_MAX_CAUSE_LENGTH]
        message = f"Cannot {action} the store {location.display_uri}: {cause}."
        if is_disk_full(error):
            message += " Free disk space and run the command again."
        message += _describe_pending_results(location)
        is_outage = location.is_remote and _is_transient(error)
        # A chained exception would show the URI, with its password, in a Python traceback.
        has_password = location.is_remote and location.display_uri != location.uri
        error_type = StoreUnavailableError if is_outage else StoreError
        raise error_type(message) from (None if has_password else error)
