"""Size limits for tables. Each is checked before the corresponding memory is allocated."""

from bench.errors import UserError

MAX_FILE_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
MAX_ROWS = 60_000_000
MAX_COLUMNS = 50_000
MAX_SERIES = 1_000_000
MAX_STEPS = 20_000_000
MAX_STORED_VALUES = 200_000_000


def check_limit(limit: int, count: int, unit: str) -> None:
    """Check one size of a table against its limit.

    Args:
        limit: The maximum allowed count.
        count: The actual count.
        unit: What is counted, in the plural, for the error message.

    Raises:
        UserError: If `count` exceeds `limit`.
    """
    if count > limit:
        raise UserError(
            f"The table has {count:,} {unit}, but the limit is {limit:,}. "
            "Keep only the latest rows, or fewer series."
        )
