"""The space-filling points that a search tries after its defaults and before TPE.

They form a Latin hypercube at two sizes: in every dimension, the first three points lie in
different thirds of the range, and all nine in different ninths. No point depends on the trial
count, so a longer search extends a shorter one.
"""

import zlib
from typing import Any

import numpy as np

from models.settings import Choice, Float, SearchSpace

DESIGN_SIZE = 9


def _draw_fractions(generator: np.random.Generator, starts_at_extremes: bool) -> np.ndarray:
    """Return (9,) stratified positions in [0, 1) for one dimension."""
    thirds = np.stack([generator.permutation(3) for _ in range(3)])  # (block, position in block)
    if starts_at_extremes:
        thirds[0] = [*generator.permutation([0, 2]), 1]
    # The first block takes the central ninth of each third, which keeps its points apart.
    offsets = np.stack([[1, *generator.permutation([0, 2])] for _ in range(3)])  # (third, block)
    ninths = 3 * thirds + offsets[thirds, np.arange(3)[:, None]]
    return (ninths.ravel() + generator.random(DESIGN_SIZE)) / DESIGN_SIZE


def _map_to_domain(fraction: float, domain: Float | Choice) -> Any:
    if isinstance(domain, Choice):
        return domain.values[int(fraction * len(domain.values))]
    if domain.log:
        return domain.low * (domain.high / domain.low) ** fraction
    return domain.low + (domain.high - domain.low) * fraction


def get_design_point(space: SearchSpace, index: int, seed: int) -> dict[str, Any]:
    """Return one point of the design.

    Args:
        space: The domain of each setting.
        index: The point's position, below `DESIGN_SIZE`.
        seed: Selects the design.

    Returns:
        A value for each key of `space`.
    """
    point = {}
    for dimension, (key, domain) in enumerate(space.items()):
        generator = np.random.default_rng([seed, zlib.crc32(key.encode())])
        # The default is usually central, so a search of three trials adds both ends.
        fractions = _draw_fractions(generator, starts_at_extremes=dimension == 0)
        point[key] = _map_to_domain(float(fractions[index]), domain)
    return point
