"""Dropout with faster mask generation on the CPU, where it can be half of a small model's step."""

import numpy as np
import torch
from torch import Tensor, nn

_UINT16_RANGE = 2**16


class Dropout(nn.Dropout):
    """Dropout that uses 16 random bits per element on the CPU, so `p` is rounded to 1/65536."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu and 0 < self.p < 1):
            return super().forward(input)
        element_count = input.numel()
        threshold = min(round(self.p * _UINT16_RANGE), _UINT16_RANGE - 1)
        generator = np.random.SFC64(int(torch.randint(2**62, ())))
        random_bits = generator.random_raw(-(-element_count // 4))
        keep_mask = random_bits.view(np.uint16)[:element_count] >= threshold
        mask = torch.from_numpy(keep_mask.view(np.uint8)).to(input.dtype).view(input.shape)
        return input * mask.mul_(_UINT16_RANGE / (_UINT16_RANGE - threshold))
