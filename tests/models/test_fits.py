import math

import torch
from torch.testing import assert_close

from models.batch import Task
from models.fits import FITS


def test_analytic_weights_extrapolate_a_sinusoid():
    task = Task(48, 48, 1, 1, 24)
    model = FITS(FITS.Config(), task)
    torch.nn.init.zeros_(model.upsample.weight)
    torch.nn.init.zeros_(model.upsample.bias)
    model.upsample.weight.data[4, 2, 0] = 1
    wave = torch.sin(torch.arange(96.0) * 2 * math.pi / 24)[None, :, None] + 5
    assert_close(model(wave[:, :48]), wave[:, 48:])
