"""The only module that imports fvcore.

`fvcore.nn` applies `torch.jit.script` to two loss functions at import, and PyTorch 2.16 has no
such function. The FLOP counter uses neither loss, so the identity replaces it during the import.
"""

from unittest import mock

import torch

with mock.patch.object(torch.jit, "script", lambda function: function, create=True):
    from fvcore.nn import FlopCountAnalysis

__all__ = ["FlopCountAnalysis"]
