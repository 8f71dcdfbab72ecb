from itertools import islice

import pytest
import torch

from bench.data.synthetic import generate_dataset, generate_panel
from bench.training.sampling import TrainingSampler
from tests.panels import generate_ragged_panel, make_loader


def test_pass_yields_each_window_once_with_sampled_channels():
    sampler = TrainingSampler(make_loader(generate_dataset(171, 5), 48, 12), batch_size=6)
    batches = [batch for batch, _ in islice(sampler.iter_batches(channel_count=2, seed=0), 10)]
    assert len({int(phase) for batch in batches for phase in batch.phase[:, 0]}) == 60
    assert {batch.past.shape[2] for batch in batches} == {2}
    assert {int(series) for batch in batches for series in batch.series[0]} == set(range(5))


@pytest.mark.parametrize("short_start", [0, 540])
def test_every_short_series_beside_a_long_one_has_training_and_test_windows(short_start):
    dataset = generate_panel([(short_start, 60)] * 200 + [(0, 600)]).widen_split(12)
    loader = make_loader(dataset, 96, 12)
    batches = islice(TrainingSampler(loader, 32).iter_batches(channel_count=1, seed=0), 20)
    series = torch.cat([batch.series[target.observed.amax(1) > 0] for batch, target in batches])
    assert len(series.unique()) == 201
    assert len(loader.list_windows(loader.get_origins("test")).items.unique()) == 201


def test_hook_windows_of_a_panel_are_in_time_order_and_inside_their_split():
    dataset = generate_ragged_panel(index_type="closed")  # its phase is the position
    sampler = TrainingSampler(make_loader(dataset), 4)
    for split_name in ("train", "validation"):
        batches, targets = zip(*sampler.iter_hook_batches(split_name), strict=True)
        positions = torch.cat([batch.phase[:, -5:] for batch in batches])
        scored = positions[torch.cat([target.observed[..., 0] for target in targets]) > 0]
        start, end = dataset.split.get_bounds(split_name)
        assert (positions[:, 0].diff() >= 0).all()
        assert start <= scored.min() < scored.max() == end - 1
