import runpy
from importlib.util import find_spec

import pytest
import torch


@pytest.mark.parametrize("has_script", [False, True])
def test_import_leaves_torch_jit_unchanged(has_script, monkeypatch):
    if has_script:
        monkeypatch.setattr(torch.jit, "script", object(), raising=False)
    else:
        monkeypatch.delattr(torch.jit, "script", raising=False)
    expected = dict(vars(torch.jit))
    # Executes the module again, even if an earlier test imported it.
    namespace = runpy.run_path(find_spec("bench.evaluation.fvcore_adapter").origin)
    assert callable(namespace["FlopCountAnalysis"])
    assert vars(torch.jit) == expected
