"""Formats numbers and lists for reports and messages."""

from collections.abc import Iterable, Mapping

MISSING_VALUE_TEXT = "n/a"
# Matches before text that a spreadsheet would evaluate as a formula. It also matches with leading
# quotes, so that escaping with a quote is reversible.
FORMULA_PATTERN = r"(?='*[=+\-@\t\r])"

COLUMN_TITLES = {
    "mse": "MSE",
    "mae": "MAE",
    "crps": "CRPS",
    "nmae": "NMAE",
    "crps_window": "CRPS (window)",
    "nmae_window": "NMAE (window)",
    "params": "Parameters",
    "flops": "FLOPs",
    "train_seconds": "Training (s)",
    "epoch_seconds": "Epoch (s)",
    "inference_seconds": "Inference (s)",
    "search_seconds": "Search (s)",
    "peak_memory_mb": "Peak memory (MB)",
    "train_memory_mb": "Training memory (MB)",
    "inference_memory_mb": "Inference memory (MB)",
    "gpu_memory_mb": "GPU memory (MB)",
    "checkpoint_mb": "Checkpoint (MB)",
}
# The errors that cells store by block and by step are on the standardized scale.
STANDARDIZED_METRIC_TITLES = {"mse": "MSE", "crps": "standardised CRPS"}


def format_score(value: float | None) -> str:
    """Format a score with three decimals, or three significant digits outside [0.1, 1000)."""
    if value is None:
        return MISSING_VALUE_TEXT
    return f"{value:.3f}" if value == 0 or 0.1 <= abs(value) < 1000 else f"{value:#.3g}"


def format_standard_error(value: float | None) -> str:
    """Format a standard error with three or four decimals, and None as the empty string."""
    if value is None:
        return ""
    if value >= 1000:
        return f"{value:.3g}"
    return f"{value:.4f}" if 0.00005 <= value < 0.00095 else f"{value:.3f}"


def format_si_quantity(value: float | None) -> str:
    """Format a value with three significant digits and an SI suffix: 0.0412, 18.6k or 1.2G."""
    if value is None:
        return MISSING_VALUE_TEXT
    for scale, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= 0.9995 * scale:
            return f"{value / scale:.3g}{suffix}"
    return f"{value:.3g}"


def format_cost(column: str, value: float | None) -> str:
    """Format a value of the cost column `column`. Only counts get an SI suffix."""
    if column in ("params", "flops") or value is None:
        return format_si_quantity(value)
    if 0 < value < 0.001:
        return "<0.001"
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.3g}"


def format_percent(fraction: float | None, sign: str = "") -> str:
    """Format `fraction` as a percentage. Pass "+" as `sign` to mark positive values."""
    return MISSING_VALUE_TEXT if fraction is None else f"{fraction:{sign}.1%}"


def format_p_value(p_value: float) -> str:
    """Format a p-value with three decimals, or as "<0.001"."""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_count(count: int, noun: str) -> str:
    """Format a count with a singular or plural noun, such as "1 cell" or "1,200 cells"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Iterable[object], max_items: int = 8) -> str:
    """Join `items` as "a, b and c". Beyond `max_items`, the last entry is "N more"."""
    texts = [str(item) for item in items]
    if len(texts) > max_items:
        texts = [*texts[: max_items - 1], f"{len(texts) - max_items + 1} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_interval(lower: float, upper: float) -> str:
    """Format two fractions as a range of signed percentages."""
    return f"{format_percent(lower, '+')} to {format_percent(upper, '+')}"


def format_assignments(settings: Mapping[str, object]) -> str:
    """Format `settings` as "name=value, ...", with three significant digits for floats."""
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in settings.items()
    )
