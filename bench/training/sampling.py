"""The selection of training windows, and of the windows that a model's hooks receive."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from bench.data.dataset import SplitName
from bench.data.feature_encoding import to_tensor
from bench.data.window_loader import WindowLoader, Windows
from bench.errors import UserError
from models.batch import Batch, Target

# Limits on the data that the `before_training` and `after_training` hooks receive.
_MAX_HOOK_VALUE_COUNT = 2**22
_MIN_HOOK_ORIGIN_COUNT = 32
_MAX_HOOK_ORIGIN_COUNT = 1024


class TrainingSampler:
    """Draws batches of training windows.

    Rectangular data is shuffled without replacement. A panel of items is sampled uniformly with
    replacement, so that memory does not depend on the number of windows.

    Args:
        loader: The dataset's windows.
        batch_size: Windows per batch, in units of `loader.items_per_window`.

    Attributes:
        window_count: The number of training windows.
        batch_size: The number of windows in a batch, at most `window_count`.

    Raises:
        UserError: There is no training window.
    """

    def __init__(self, loader: WindowLoader, batch_size: int) -> None:
        self._loader, dataset, task = loader, loader.dataset, loader.task
        if dataset.is_rectangular:
            self._origins = loader.get_origins("train")
            self.window_count = len(self._origins)
        else:
            # A short item starts before it has a whole lookback, and may end before a horizon.
            row_counts = dataset.count_rows_before(dataset.split.train)
            first_rows = np.minimum(task.lookback, row_counts // 4)
            first_rows = np.maximum(first_rows, loader.min_origin_rows.min(axis=1))
            last_rows = np.maximum(row_counts - task.horizon, (first_rows + row_counts - 1) // 2)
            counts = np.where(first_rows < row_counts, last_rows - first_rows + 1, 0)
            self.window_count = int(counts.sum())
            if not self.window_count:
                raise UserError(f"{dataset.name} has no series with two training values.")
            self._cumulative_counts = to_tensor(counts.cumsum(), loader.device)
            self._end_origins = to_tensor(dataset.first_positions + last_rows + 1, loader.device)
        self.batch_size = min(batch_size * loader.items_per_window, self.window_count)

    def _locate_windows(self, indices: Tensor) -> Windows:
        """Return the windows of a panel at `indices`, which count through the items in order."""
        items = torch.searchsorted(self._cumulative_counts, indices, right=True)
        return Windows(self._end_origins[items] - (self._cumulative_counts[items] - indices), items)

    def _iter_windows(self, generator: torch.Generator) -> Iterator[Windows]:
        count, batch_size, device = self.window_count, self.batch_size, self._loader.device
        while not self._loader.dataset.is_rectangular:
            indices = torch.randint(count, (batch_size,), generator=generator, device=device)
            yield self._locate_windows(indices)
        while True:
            order = torch.randperm(count, generator=generator, device=device)
            origins = self._origins[order[: count // batch_size * batch_size]]
            yield from Windows(origins, torch.zeros_like(origins)).split_batches(batch_size)

    def iter_batches(self, channel_count: int, seed: int) -> Iterator[tuple[Batch, Target]]:
        """Yield random batches indefinitely.

        Args:
            channel_count: Channels per window; sampled at random if the task has more.
            seed: Seeds the choice of windows and channels.
        """
        loader, total_channels = self._loader, self._loader.task.channels
        generator = torch.Generator(loader.device).manual_seed(seed)
        for windows in self._iter_windows(generator):
            channels = None
            if channel_count < total_channels:
                order = torch.randperm(total_channels, generator=generator, device=loader.device)
                channels = order[:channel_count]
            yield loader.gather_batch(windows, channels, loader.dataset.split.train)

    def iter_hook_batches(self, split_name: SplitName) -> Iterator[tuple[Batch, Target]]:
        """Yield evenly spaced windows of a split in time order; lazily, as few models read them."""
        loader, task = self._loader, self._loader.task
        window_limit = _MAX_HOOK_VALUE_COUNT // (task.channels * (task.lookback + task.horizon))
        window_limit = max(window_limit, _MIN_HOOK_ORIGIN_COUNT)
        if split_name == "train" and not loader.dataset.is_rectangular:
            count = min(window_limit, self.window_count)
            indices = torch.arange(count, device=loader.device) * self.window_count // count
            origins, items = self._locate_windows(indices)
            order = origins.argsort(stable=True)
            windows, end = Windows(origins[order], items[order]), loader.dataset.split.train
        else:
            origin_count = max(window_limit // loader.dataset.item_count, _MIN_HOOK_ORIGIN_COUNT)
            origins = loader.subsample_origins(
                split_name, min(origin_count, _MAX_HOOK_ORIGIN_COUNT)
            )
            windows, end = loader.list_windows(origins, window_limit), None
        for chunk in windows.split_batches(loader.choose_batch_size(sample_count=4)):
            yield loader.gather_batch(chunk, end_position=end)
