from dataclasses import replace

import torch

from models.layers.embeddings import CycleTable, compute_flat_indices


def test_flat_indices_select_each_row_and_column_pair():
    table = torch.randn(4, 7)
    rows, columns = torch.tensor([[3, 0], [1, 1]]), torch.tensor([[6, 0, 2], [5, 4, 4]])
    expected = table[rows[:, :, None], columns[:, None]]
    assert torch.equal(table.flatten()[compute_flat_indices(rows, columns, 7)], expected)


def test_cycle_table_is_indexed_by_phase_then_series(batch):
    layer = CycleTable(cycle_length=24, series_count=5)
    torch.nn.init.normal_(layer.table)
    series = [4, 0, 2]
    cycle = layer(replace(batch, series=torch.tensor(series).expand(2, -1)))
    assert torch.equal(cycle, layer.table[batch.phase % 24][..., series])
