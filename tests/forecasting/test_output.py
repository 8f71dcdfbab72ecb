import io

import pandas as pd
import pytest
from matplotlib.image import imread

import bench
from bench.errors import UserError
from tests.forecasting.helpers import make_hourly_table, make_long_table, run_fast_forecast


@pytest.fixture
def input_path(tmp_path):
    make_hourly_table(200).set_axis(["=1+1", r"$\bad{$ 電力"], axis=1).to_csv(tmp_path / "load.csv")
    return tmp_path / "load.csv"


def test_series_names_are_written_as_literal_text(input_path):
    csv_path = input_path.parent / "new" / "next.csv"
    result = run_fast_forecast(input_path, model="dlinear", budget="smoke", out=csv_path)
    written = pd.read_csv(csv_path, parse_dates=["ds"])
    assert list(written["unique_id"].unique()) == ["'=1+1", r"$\bad{$ 電力"]
    pd.testing.assert_frame_equal(written.iloc[:, 1:], result.iloc[:, 1:])
    assert csv_path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    parquet_path = csv_path.with_suffix(".parquet")
    run_fast_forecast(input_path, 1, out=parquet_path)  # replaces the first forecast's plot
    assert pd.read_parquet(parquet_path)["unique_id"][0] == "=1+1"
    file_names = {path.name for path in csv_path.parent.iterdir()}
    assert file_names == {"next.csv", "next.png", "next.parquet"}


@pytest.mark.parametrize("model", ["naive", "decocast", "decomp_patchtst"])
def test_plot_is_not_clipped_horizontally(model, tmp_path):
    plot_path = tmp_path / "plot.png"
    run_fast_forecast(make_hourly_table(200), model=model, budget="smoke", plot=plot_path)
    assert (imread(plot_path)[:, [0, 1, -2, -1]] == 1).all()


def test_integer_time_index_is_continued_and_plotted(tmp_path):
    table = make_long_table([(0, 100), (10, 90)])
    table["ds"] = 5 * (table["ds"] - table["ds"].min()).dt.days
    run_fast_forecast(table, 2, time="ds", out=tmp_path / "next.csv")
    assert list(pd.read_csv(tmp_path / "next.csv")["ds"]) == [500, 505, 450, 455]
    assert (tmp_path / "next.png").exists()


def test_invalid_output_paths_are_rejected_without_overwriting(input_path):
    directory, input_content = input_path.parent, input_path.read_bytes()
    (directory / "link.csv").symlink_to(input_path)
    (directory / "photo.png").write_bytes(b"user content")
    message_by_name = {
        "load.csv": "is the input",
        "link.csv": "is the input",
        "photo.csv": "would replace",
        "next.xlsx": "must end in",
        "load.csv/next.csv": "not a writable directory",
    }
    for name, message in message_by_name.items():
        with pytest.raises(UserError, match=message):
            bench.forecast(input_path, 12, out=directory / name)
    assert input_path.read_bytes() == input_content
    assert (directory / "photo.png").read_bytes() == b"user content"


def test_command_output_matches_python_api(input_path, cli):
    command = f"forecast --data {input_path} --horizon 5 --model naive --period 12 --missing -1,-2"
    _, stdout, stderr = cli(*command.split())
    expected = run_fast_forecast(input_path, 5, model="naive", period=12)
    assert pd.read_csv(io.StringIO(stdout))["q0.95"].tolist() == pytest.approx(expected["q0.95"])
    assert "seasonal period: 12" in stderr
    assert "90% intervals covered" in stderr
