"""Learned tables, indexed by series or by the phase of a cycle."""

import torch
from torch import Tensor, nn

from models.batch import Batch


def gather_rows(table: Tensor, indices: Tensor) -> Tensor:
    """Compute `table[indices]` with a gradient that is deterministic under multithreading.

    Args:
        table: A tensor of shape (n, ...).
        indices: Integer indices into the first axis, of any shape.

    Returns:
        A tensor of shape `(*indices.shape, *table.shape[1:])`.
    """
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)


def compute_flat_indices(rows: Tensor, columns: Tensor, column_count: int) -> Tensor:
    """Compute the index of every row and column pair in a flattened two-dimensional table.

    A cycle table has one axis for the series and one for the phase, in either order.

    Args:
        rows: The row indices of each window, (B, m).
        columns: The column indices of each window, (B, n).
        column_count: The number of columns in the table.

    Returns:
        Indices into the row-major flattened table, (B, m, n).
    """
    return (rows * column_count)[:, :, None] + columns[:, None]


class CycleTable(nn.Module):
    """One learned value for each phase of a cycle and each series, initialized to zero.

    Args:
        cycle_length: The number of steps in the cycle.
        series_count: `Task.series_table_size`.
    """

    def __init__(self, cycle_length: int, series_count: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(cycle_length, series_count))

    def forward(self, batch: Batch) -> Tensor:
        """Look up the cycle at each step of each window.

        Args:
            batch: The inputs of B windows.

        Returns:
            The cycle values, (B, T+L, C).
        """
        cycle_length, series_count = self.table.shape
        series = batch.series % series_count
        indices = compute_flat_indices(batch.phase % cycle_length, series, series_count)
        return gather_rows(self.table.flatten(), indices)
