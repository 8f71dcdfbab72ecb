"""Command lines keep the meaning that they have in version 0.1."""

import shlex
from pathlib import Path

import pytest

from bench.cli.app import parse_command
from bench.data.files.options import ReadOptions

LITERAL_VALUES = ["-9999", "-", "--", "-h", "--help", "-x", "--data", "none", "null", "[1,2]",
                  '["a"]', '{"a":1}', "a, b", "a=b", "007", "@file"]  # fmt: skip


def parse_keywords(command_line):
    return parse_command(shlex.split(command_line)).keywords


def parse_request(options):
    return parse_keywords(f"run --data load.csv {options}")["options"].make_request()


@pytest.mark.parametrize("value", LITERAL_VALUES)
def test_values_are_taken_verbatim(value):
    quoted = shlex.quote(value)
    request = parse_request(f"--missing {quoted} --sheet {quoted} --targets={quoted}")
    assert request.file_options == ReadOptions(missing=[value], sheet=value, targets=[value])


@pytest.mark.parametrize(
    ("options", "field", "expected"),
    [
        ("--models 'a, b,' --models=c", "models", ("a", "b", "c")),
        ("--horizons 96,720 --horizons 24", "horizons", (96, 720, 24)),
        ("--seeds 0", "seeds", (0,)),
        ("--study none,all", "ablations", ("none", "all")),
        ("--lookback 8 --lookback 16", "lookback", 16),
        ("--trials 0", "trials", 0),
        ("", "calibrated", None),
        ("--calibrated --trials 0", "calibrated", True),
        ("--set 'model.a=[1, 2]' --set model.b=x=y", "set", {"model.a": [1, 2], "model.b": "x=y"}),
        ("--set=model.a=-1 --set model.b=null", "set", {"model.a": -1, "model.b": None}),
        ("--set model.a=1 --set model.a=2", "set", {"model.a": 2}),
    ],
)
def test_run_options_map_to_request_fields(options, field, expected):
    assert getattr(parse_request(options), field) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {}),
        ("--day-first --period 7", {"day_first": True, "period": 7}),
        ("--month-first --decimal ,", {"day_first": False, "decimal": ","}),
        ("--month-first --day-first", {"day_first": True}),
        ("--day-first --month-first", {"day_first": False}),
        # The reader splits at commas only if no column has the unsplit name.
        ("--targets 'a, b' --targets c,d", {"targets": ["a, b", "c,d"]}),
    ],
)
def test_file_options_map_to_read_options(options, expected):
    assert parse_request(options).file_options == ReadOptions(**expected)


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("ui --no-browser --port 80", {"browser": False, "port": 80}),
        ("ui --no-browser --browser", {"browser": True}),
        ("forecast --no-plot --data -a.csv", {"no_plot": True, "data": Path("-a.csv")}),
        ("check --update --baseline b.json", {"update": True, "baseline_path": Path("b.json")}),
        ("results --suite null --format json", {"suite": "null", "output_format": "json"}),
    ],
)
def test_options_map_to_command_keywords(command_line, expected):
    assert parse_keywords(command_line) == expected


def test_double_dash_precedes_a_positional_argument():
    assert parse_command(["import", "--", "-a.csv"]).args == (Path("-a.csv"),)
