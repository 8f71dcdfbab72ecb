"""A panel with the cutoffs and the scoring rule of its evaluation protocol."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from bench.data.leaderboards.definitions import BenchmarkName
from bench.errors import UserError
from models.history import History
from models.panel import Panel
from models.settings import DEFAULT_QUANTILE_LEVELS

SplitName = Literal["train", "validation", "test"]


class Split(NamedTuple):
    """The exclusive end position of each split. Positions from `test` onward are unused."""

    train: int
    validation: int
    test: int

    @classmethod
    def from_fractions(
        cls,
        row_count: int,
        train_fraction: float = 0.7,
        test_fraction: float = 0.2,
    ) -> "Split":
        """Split rows chronologically by fractions.

        Args:
            row_count: Number of rows in the dataset.
            train_fraction: Fraction of rows for training, from the start.
            test_fraction: Fraction of rows for testing, from the end.

        Returns:
            The split. The remaining rows are the validation rows.
        """
        train_end = int(train_fraction * row_count)
        return cls(train_end, row_count - int(test_fraction * row_count), row_count)

    @classmethod
    def from_spans(
        cls,
        starts: np.ndarray,
        lengths: np.ndarray,
        train_fraction: float = 0.7,
        test_fraction: float = 0.2,
    ) -> "Split":
        """Split items at common dates, so that the splits hold fractions of all their rows.

        Args:
            starts: Each item's first position in the time index, (N,).
            lengths: Each item's row count, (N,).
            train_fraction: Fraction of rows for training.
            test_fraction: Fraction of rows for testing.

        Returns:
            The split. For one item that starts at 0, it equals `from_fractions`.
        """
        end = int((starts + lengths).max())
        changes = np.bincount(starts, minlength=end + 1) - np.bincount(starts + lengths)
        rows_through = changes.cumsum()[:end].cumsum()
        row_counts = cls.from_fractions(int(lengths.sum()), train_fraction, test_fraction)
        return cls(*np.searchsorted(rows_through, row_counts, side="right").tolist())

    def get_bounds(self, split_name: SplitName) -> tuple[int, int]:
        """Return the first position of a split, and its exclusive end."""
        start = {"train": 0, "validation": self.train, "test": self.validation}[split_name]
        return start, getattr(self, split_name)


@dataclass(frozen=True)
class LeaderboardProtocol:
    """How a public benchmark evaluates a task. Its test windows are `horizon` steps apart.

    Attributes:
        benchmark: Selects the definitions of `mase` and `quantile_loss`.
        horizon: The only horizon of the task.
        min_context_length: An item with fewer rows before a window is omitted from that window.
        quantile_levels: The levels that `quantile_loss` averages over.
    """

    benchmark: BenchmarkName
    horizon: int
    min_context_length: int = 1
    quantile_levels: tuple[float, ...] = DEFAULT_QUANTILE_LEVELS[1::2]


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset(Panel):
    """A panel to evaluate on. With a horizon, it defines every window of an evaluation task.

    A window is identified by an item and an origin: the position of its first target.

    Attributes:
        name: The value of the `dataset` column.
        origin: Where the data came from.
        split: The cutoffs between training, validation and test, as positions.
        alignment: What a position means. With `calendar` it indexes `timestamps`, so a cutoff is
            one date for all items. With `end`, every item's last row is at the same position.
        leaderboard: The benchmark's protocol; None for the long-term protocol.
    """

    name: str
    origin: Literal["catalogue", "generated", "file", "leaderboard"]
    split: Split
    alignment: Literal["calendar", "end"] = "calendar"
    leaderboard: LeaderboardProtocol | None = None

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the content: every value, timestamp and name."""
        index = self.timestamps
        is_dated = isinstance(index, pd.DatetimeIndex)
        time_zone = str(index.tz if is_dated else None)
        labels: list[object] = [self.columns, self.covariate_names, self.frequency, time_zone]
        arrays = [self.values, index.as_unit("us").asi8 if is_dated else index.to_numpy()]
        if self.item_count > 1 or self.starts[0]:
            arrays += [self.starts, self.lengths]
        arrays += [group.values for group in self.covariate_groups]
        # Appended only where present, so that a plain table keeps the hash that baselines store.
        if self.past_covariates or self.static_covariates:
            groups = (self.past_covariates, self.static_covariates)
            labels.append([group and group.names for group in groups])
        labels += [dict(group.categories) for group in self.covariate_groups if group.categories]
        if self.leaderboard:
            labels.append((self.leaderboard, self.alignment))
        hasher = hashlib.sha256(repr(tuple(labels)).encode())
        for array in arrays:
            hasher.update(np.ascontiguousarray(array).data)
        return hasher.hexdigest()

    @cached_property
    def first_positions(self) -> np.ndarray:
        """The position of each item's first row, (N,)."""
        return self.starts if self.alignment == "calendar" else self.lengths.max() - self.lengths

    @cached_property
    def is_rectangular(self) -> bool:
        """Whether it is one item under the long-term protocol, whose windows need no padding."""
        return self.item_count == 1 and self.leaderboard is None and self.starts[0] == 0

    def count_rows_before(self, position: int) -> np.ndarray:
        """Return each item's number of rows before `position`, (N,)."""
        return (position - self.first_positions).clip(0, self.lengths)

    def get_history(self, position: int, horizon: int, items: np.ndarray | None = None) -> History:
        """Return the rows before `position`: of `items`, or of every item that has any."""
        row_counts = self.count_rows_before(position)
        items = np.flatnonzero(row_counts) if items is None else items
        return History(self, items, row_counts[items], horizon)

    def get_origins(self, split_name: SplitName, lookback: int, horizon: int) -> range:
        """Return the origins of the windows whose targets all lie in one split.

        Args:
            split_name: The split that contains the targets. Inputs may precede it.
            lookback: Input steps per window. Only rectangular data requires a whole lookback.
            horizon: Target steps per window.
        """
        start, end = self.split.get_bounds(split_name)
        return range(max(start, lookback if self.is_rectangular else 1), end - horizon + 1)

    def widen_split(self, horizon: int) -> Self:
        """Move the cutoffs of a panel of items back until validation and test hold a horizon."""
        if self.is_rectangular or self.leaderboard:
            return self
        validation_end = min(self.split.validation, self.split.test - horizon)
        train_end = min(self.split.train, validation_end - horizon)
        split = Split(train_end, validation_end, self.split.test)
        return self if split == self.split or train_end < 2 else replace(self, split=split)

    def require_windows(self, lookback: int, horizon: int) -> None:
        """Check that every split contains at least one window.

        Args:
            lookback: Input steps per window.
            horizon: Target steps per window.

        Raises:
            UserError: If a split has too few rows. The message estimates the total required.
        """
        train_end, validation_end, test_end = self.split
        for label, row_count, min_row_count in (
            ("training", train_end, lookback + horizon if self.is_rectangular else 2),
            ("validation", validation_end - train_end, horizon),
            ("test", test_end - validation_end, horizon),
        ):
            if row_count < min_row_count:
                min_total = -(-min_row_count * test_end // max(row_count, 1))
                raise UserError(
                    f"{self.name} has {row_count:,} {label} rows, but lookback {lookback} and "
                    f"horizon {horizon} need {min_row_count:,}: about {min_total:,} rows in total, "
                    f"got {test_end:,}. Use a shorter horizon or lookback, or more rows."
                )
