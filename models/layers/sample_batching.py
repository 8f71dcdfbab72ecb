"""The chunk size with which iterative samplers process their paths."""

import torch
from torch import Tensor

_MAX_CHUNK_VALUES = 2**18


def compute_chunk_size(item_count: int, values_per_item: int, reference: Tensor) -> int:
    """Compute how many items to process at a time.

    Args:
        item_count: The total number of items.
        values_per_item: The number of tensor elements that one item requires.
        reference: A tensor on the device that runs the sampler.

    Returns:
        On the CPU, the number of items that fit in the cache, and at least 1. On a GPU, or while
        FLOP counting traces the model, `item_count`.
    """
    if not reference.is_cpu or torch.jit.is_tracing():
        return int(item_count)
    return max(1, _MAX_CHUNK_VALUES // values_per_item)
