"""Runs the code blocks of the walk-through in docs/forecast.md."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd

MANUAL_PATH = Path(__file__).parents[2] / "docs" / "forecast.md"


def test_walkthrough_produces_documented_output(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    section = MANUAL_PATH.read_text("utf-8").split("## Walk-through")[1].split("\n## ")[0]
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", section, re.DOTALL):
        if language == "python":
            exec(code, {})
        else:
            exit_code, _, stderr = cli(*shlex.split(code.removeprefix("python -m bench")))
            assert exit_code == 0, stderr

    table = pd.read_csv("next.csv", parse_dates=["ds"])
    assert ",".join(table) in section
    assert list(table["ds"]) == list(pd.date_range("2024-02-26", periods=48, freq="h"))
    signal = 500 - 80 * np.cos(2 * np.pi * np.arange(48) / 24)  # a Monday and a Tuesday
    assert np.abs(table["q0.5"] - signal).mean() < 10
    assert ((table["q0.05"] < signal) & (signal < table["q0.95"])).mean() >= 0.9
    assert Path("next.png").exists()
