import time

import pytest
import torch

from bench.evaluation.memory import MemoryMeter


def test_peak_memory_excludes_earlier_allocations():
    def measure_peak(size_mb):
        meter = MemoryMeter(torch.device("cpu"))
        with meter.measure_phase("allocation"):
            tensor = torch.ones(size_mb * 2**18)
            time.sleep(0.1)
            del tensor
        return meter.peaks["allocation"]

    sizes_mb = [300, 20, 100]
    assert [measure_peak(size_mb) for size_mb in sizes_mb] == pytest.approx(sizes_mb, abs=8)
