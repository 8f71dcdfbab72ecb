"""PyTorch's module containers, annotated with their element type."""

from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from torch import nn


def make_module_list[Layer: nn.Module](layers: Iterable[Layer]) -> Sequence[Layer]:
    """Create an `nn.ModuleList` that type checkers treat as a sequence of `Layer`.

    Args:
        layers: The modules to register.

    Returns:
        The module list.
    """
    return cast(Sequence[Layer], nn.ModuleList(layers))


def make_module_dict[Layer: nn.Module](layers: Mapping[str, Layer]) -> Mapping[str, Layer]:
    """Create an `nn.ModuleDict` that type checkers treat as a mapping to `Layer`.

    Args:
        layers: The modules to register, by name.

    Returns:
        The module dictionary.
    """
    return cast(Mapping[str, Layer], nn.ModuleDict(layers))
