"""User-defined models: the manual's examples, entry points, load errors and the wheel."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import bench

ROOT = Path(__file__).parents[1]


def read_code_blocks(language):
    return re.findall(
        rf"```{language}\n(.*?)```", (ROOT / "docs" / "own-models.md").read_text(), re.S
    )


def test_manual_examples_run(cli, workspace, inline_workers):
    for code in read_code_blocks("python"):
        Path(code.splitlines()[0].removeprefix("# ")).write_text(code)
    for line in "".join(read_code_blocks("sh")).splitlines():
        status, stdout, stderr = cli(*shlex.split(line)[3:])
        assert status == 0, stdout + stderr
    rows = bench.results("quick").set_index("model")
    assert rows.mse["MyModel"] < rows.mse["seasonal_naive"]
    assert rows.flops["MyModel"] == 2 * 3 * (96 * 128 + 128 * 24)
    assert rows.trials["MyModel"] == 3
    assert (rows.status["Drift"], rows.params["Drift"]) == ("finished", 0)
    assert rows.coverage_90["Drift"] > 0.8
    assert set(bench.results("ablation").variant) == {
        "default",
        "no skip",
        "hidden=16",
        "hidden=256",
    }


def test_entry_point_model_is_listed_and_runs(cli, workspace, inline_workers, monkeypatch):
    Path("plugin_models.py").write_text(read_code_blocks("python")[0])
    (dist_info := Path("plugin-1.0.dist-info")).mkdir()
    (dist_info / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (dist_info / "entry_points.txt").write_text(
        "[decobench.models]\nplugin = plugin_models:MyModel\n"
    )
    monkeypatch.syspath_prepend(workspace)
    assert "plugin" in cli("list", "models")[1]
    assert bench.run("quick", models="plugin", trials=0).status.tolist() == ["finished"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import torch\nclass Mine(torch.nn.Module): pass", "Wrap a plain nn.Module"),
        *(
            (
                f"import bench\nclass Mine(bench.PointForecaster): {name} = {value}",
                f"Mine.{name} must",
            )
            for name, value in {
                "Config": "dict",
                "recipe": "{'epochs': 3}",
                "search_space": "{'train.epochs': [1, 2]}",
                "ablations": "(bench.Ablation('parts'))",
            }.items()
        ),
        ("class Mien: pass", "Did you mean 'Mien'?"),
        ("x = 1\n1 / 0", "line 2: ZeroDivisionError"),
        ("from models.unet import UNet", "`models` is DecoBench's own"),
    ],
)
def test_invalid_model_file_exits_2(code, message, cli, tmp_path):
    (tmp_path / "mine.py").write_text(code)
    status, _, stderr = cli("conform", f"{tmp_path / 'mine.py'}:Mine")
    assert status == 2
    assert message in stderr


def test_wheel_runs_beside_user_models_package(workspace, tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    for name in ("bench", "models"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build_command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build_command, check=True, capture_output=True)
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(site)
    Path("models").mkdir()
    Path("models/__init__.py").write_text("raise SystemExit('the user package was imported')")
    Path("models/mine.py").write_text(read_code_blocks("python")[0])

    def run_python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run(
            [sys.executable, *arguments], env=environment, capture_output=True, text=True
        )

    process = run_python(
        *shlex.split("-m bench run --suite quick --trials 0 --models models/mine.py:MyModel")
    )
    assert process.returncode == 0, process.stderr
    assert "MyModel" in Path("reports/quick/index.html").read_text()
    assert "Another package called `models`" in run_python("-c", "import bench; bench.run").stderr
