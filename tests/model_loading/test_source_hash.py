import importlib
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import bench
from bench.model_loading.import_graph import find_distribution_versions
from bench.model_loading.resolver import resolve_model
from bench.model_loading.source_hash import compute_code_hash, compute_source_hash

MODEL = "import bench\nclass Mine(bench.PointForecaster):\n    pass\n"


def is_hash_changed_by_edit(model, path_suffix, edit=b"\nLIMIT = 3\n"):
    def read_edited_file(path):
        return path.read_bytes() + edit * path.as_posix().endswith(path_suffix)

    return compute_source_hash(model, read_edited_file) != compute_source_hash(model)


@pytest.fixture
def import_directory(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("path", "is_dependency"),
    [("models/dlinear.py", True), ("models/layers/decomposition.py", True),
     ("models/contract.py", True), ("bench/training/loop.py", True),
     ("bench/evaluation/metrics.py", True), ("bench/protocol.py", True),
     ("models/layers/encoder.py", False), ("models/decovae.py", False),
     ("bench/cli/main.py", False)],
)  # fmt: skip
def test_hash_covers_only_the_code_that_a_model_uses(path, is_dependency):
    model = resolve_model("dlinear")
    assert is_hash_changed_by_edit(model, path) == is_dependency
    assert not is_hash_changed_by_edit(model, path, b"\n# A comment.\n")


@pytest.mark.parametrize(
    ("statement", "path"),
    [("from models.layers import norm", "models/layers/norm.py"),
     ("import models.layers.norm as norm", "models/layers/norm.py"),
     ("from models.layers.norm import *", "models/layers/norm.py"),
     ("import my_module", "my_module.py"),
     ("def load():\n    from my_module import SCALE", "my_module.py"),
     ("from my_package import blocks", "my_package/__init__.py"),
     ("from my_package import blocks", "my_package/blocks.py"),
     ("import my_package.blocks", "my_package/namespace/constants.py"),
     ("import my_package.blocks", "my_module.py")],
)  # fmt: skip
def test_hash_follows_every_form_of_import(statement, path, import_directory):
    files = {
        "mine.py": f"{statement}\n{MODEL}",
        "plain.py": MODEL,
        "my_module.py": "SCALE = 1",
        "my_package/__init__.py": "",
        "my_package/blocks.py": "from .namespace import constants",
        "my_package/namespace/constants.py": "from my_module import SCALE\nimport my_package",
    }
    for name, code in files.items():
        (import_directory / name).parent.mkdir(exist_ok=True)
        (import_directory / name).write_text(code)
    assert is_hash_changed_by_edit(resolve_model(f"{import_directory}/mine.py:Mine"), path)
    assert not is_hash_changed_by_edit(resolve_model(f"{import_directory}/plain.py:Mine"), path)


def test_code_hash_ignores_docstrings_but_not_string_values():
    plain = b"class A:\n    pass\ndef f():\n    return 'x'\n"
    documented = b'"""M."""\nclass A:\n  """C."""\ndef f():\n  """F."""\n  return "x"  # why\n'
    assert compute_code_hash(plain) == compute_code_hash(documented)
    assert compute_code_hash(plain) != compute_code_hash(plain.replace(b"'x'", b"'y'"))


def test_library_from_an_index_contributes_its_version(import_directory):
    assert find_distribution_versions("yaml") == [f"PyYAML=={version('pyyaml')}"]
    (import_directory / "mine.py").write_text(f"import yaml\n{MODEL}")
    model = resolve_model(f"{import_directory}/mine.py:Mine")
    assert not is_hash_changed_by_edit(model, "yaml/__init__.py")


def test_reloaded_class_has_a_new_hash(import_directory):
    hashes = set()
    for code in (MODEL, MODEL.replace("pass", "width = 3")):
        (import_directory / "my_edited.py").write_text(code)
        module = importlib.reload(importlib.import_module("my_edited"))
        hashes.add(compute_source_hash(resolve_model(module.Mine)))
    assert len(hashes) == 2


def test_classes_from_one_factory_differ_by_their_captured_values():
    def make_model(scale):
        class Scaled(bench.PointForecaster):
            def forward(self, past):
                return scale * past

        return resolve_model(Scaled)

    first, repeated, other = (compute_source_hash(make_model(scale)) for scale in (1, 1, 2))
    assert first == repeated != other


def test_class_without_a_file_covers_the_modules_that_it_uses(import_directory):
    (import_directory / "my_module.py").write_text("SCALE = 1")
    namespace = {"__name__": "notebook"}
    method = "def forward(self, past): return my_module.SCALE * past"
    exec("import my_module\n" + MODEL.replace("pass", method), namespace)
    assert is_hash_changed_by_edit(resolve_model(namespace["Mine"]), "my_module.py")


def test_run_recomputes_after_a_helper_edit_and_not_after_a_docstring_edit(
    workspace, import_directory
):
    method = "def forward(self, past): return SCALE * past[:, -self.task.horizon :]"
    code = "from my_module import SCALE\n" + MODEL.replace("pass", method)

    def run_model(scale, docstring):
        Path("my_module.py").write_text(f"SCALE = {scale}")
        Path("mine.py").write_text(f'"""{docstring}"""\n{code}')
        return bench.run("quick", models="mine.py:Mine", budget="smoke", trials=0).iloc[0]

    first = run_model(1, "First.")
    assert run_model(1, "Second.").run_id == first.run_id
    assert run_model(100, "Second.").mse > 100 * first.mse
