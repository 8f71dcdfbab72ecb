"""The checks of the plug-in contract, for built-in and user-defined models alike."""

import torch

from bench.conformance.common import format_failure
from bench.conformance.forecaster_checks import FORECASTER_CHECKS
from bench.conformance.predictor_checks import PREDICTOR_CHECKS
from bench.model_loading.resolver import resolve_model
from models.predictor import Predictor


def conform(model: str | type) -> dict[str, str]:
    """Check a model against the plug-in contract, on small generated data.

    Args:
        model: A registered name, a `file.py:Class` reference or a model class.

    Returns:
        A message for each check, by the check's name: the empty string if the check passed, or
        else the failure and its fix. A `Forecaster` and a `Predictor` have different checks.

    Raises:
        UserError: The model is unknown, cannot be imported, or is not a valid `Forecaster` or
            `Predictor` class.
    """
    reference = resolve_model(model)
    checks = (
        PREDICTOR_CHECKS if issubclass(reference.load_class(), Predictor) else FORECASTER_CHECKS
    )
    messages = dict.fromkeys(checks, "")
    for check_name, check in checks.items():
        try:
            with torch.random.fork_rng([]):
                check(reference)
        except Exception as error:
            messages[check_name] = format_failure(error)
    return messages
