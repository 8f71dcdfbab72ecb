import numpy as np
import pandas as pd
import pytest

from bench.data.dataset import Split
from bench.data.files import limits, pivot
from tests.data.files.helpers import (
    TIMESTAMPS,
    make_long_frame,
    make_wide_frame,
    read_frame,
    read_text,
)

DAYS = pd.date_range("2022-01-01", periods=700, unit="us")


def make_span_frame(spans):
    """Return a long table whose series n has the value 1000 * n + step in its (start, end)."""
    return pd.concat(
        pd.DataFrame({"unique_id": f"s{index:03}", "ds": DAYS[start:end]}).assign(
            y=1000.5 * index + np.arange(start, end)
        )
        for index, (start, end) in enumerate(spans)
    )


def make_random_frame(seed):
    """Return six series of random spans with gaps, four future rows and each kind of covariate."""
    generator = np.random.default_rng(seed)
    starts = generator.integers(0, 40, 6)
    ends = starts + generator.integers(5, 60, 6) if seed % 2 else np.full(6, 100)
    frames = []
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        row_count = end + 4 - start
        frame = pd.DataFrame({"unique_id": f"s{index}", "ds": DAYS[start : end + 4]})
        for name in ("y", "price", "visits"):
            frame[name] = generator.normal(20, 3, row_count).round(2)
        for name in ("promotion", "weather"):
            frame[name] = generator.choice(["none", "b", "A", None], row_count)
        frame = frame.assign(area=index + 0.5, region=["west", "NA", None][index % 3])
        frame.loc[row_count - 4 :, "y"] = np.nan
        frames.append(frame.drop(generator.integers(2, row_count - 5, 2)))
    return pd.concat(frames).sample(frac=1, random_state=seed)


def decode_covariates(group, values):
    """Convert `values` of shape (rows, K) to one column of numbers or labels per covariate."""
    return {
        name: pd.Series(column).map(dict(enumerate(group.categories[name])))
        if name in group.categories
        else column
        for name, column in zip(group.names, values.T, strict=True)
    }


def convert_to_long_frame(result):
    dataset = result.dataset.append_future_rows(4, result.future_covariates)
    frames = []
    for series, name in enumerate(dataset.columns):
        item, channel = divmod(series, dataset.channel_count)
        steps = np.arange(dataset.lengths[item])
        rows = dataset.row_offsets[item] + steps
        columns = {
            "unique_id": name,
            "ds": dataset.timestamps[dataset.starts[item] + steps],
            "y": dataset.values[rows, channel],
        }
        for group in dataset.covariate_groups:
            indices = np.full(len(rows), item) if group is dataset.static_covariates else rows
            columns |= decode_covariates(group, group.values[indices, channel])
        frames.append(pd.DataFrame(columns).dropna(subset="price"))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("source", ["frame", "csv"])
def test_series_and_covariates_round_trip(tmp_path, monkeypatch, seed, source):
    monkeypatch.setattr(pivot, "_CHUNK_ROW_COUNT", 50)
    frame = make_random_frame(seed)
    options = {
        "covariates": "price,promotion",
        "past_covariates": "visits,weather",
        "static": "area,region",
    }
    if source == "frame":
        result = read_frame(frame, **options)
    else:
        result = read_text(tmp_path, frame.to_csv(index=False), **options)
    assert result.dataset.item_count == (6 if seed % 2 else 1)
    assert result.dataset.known_covariates.categories == {"promotion": ("A", "b", "none")}
    expected = frame.sort_values(["unique_id", "ds"], ignore_index=True)
    expected.loc[expected["y"].isna(), ["visits", "weather"]] = np.nan
    actual = convert_to_long_frame(result)[expected.columns]
    pd.testing.assert_frame_equal(actual.astype("str"), expected.astype("str"))
    assert {
        "Covariates: price and promotion (3 labels)",
        "Past-only covariates: visits and weather (3 labels)",
        "Static covariates: area and region (2 labels)",
    } <= set(result.notes)


def test_series_with_different_end_times_are_split_at_common_dates():
    dataset = read_frame(make_long_frame()).dataset
    assert dataset.columns == ("NA", "b")
    assert dataset.timestamps.equals(TIMESTAMPS[:110])
    assert dataset.item_spans.tolist() == [[0, 100], [30, 80]]
    assert (dataset.alignment, dataset.split) == ("calendar", Split(77, 87, 110))


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_short_series_beside_a_long_one_have_training_rows(monkeypatch, layout):
    monkeypatch.setattr(limits, "MAX_STORED_VALUES", 200 * 60 + 600)
    frame = make_span_frame([(540, 600)] * 200 + [(0, 600)])
    source = frame if layout == "long" else frame.pivot(index="ds", columns="unique_id", values="y")
    dataset = read_frame(source).dataset
    np.testing.assert_array_equal(dataset.values, frame[["y"]])
    assert dataset.count_rows_before(dataset.split.train).tolist() == [41] * 200 + [581]


@pytest.mark.parametrize(("short_length", "item_count"), [(25, 1), (24, 3)])
def test_series_share_a_grid_if_they_fill_half_of_it(short_length, item_count):
    frame = make_span_frame([(0, 100), (100 - short_length, 100), (75, 100)])
    assert read_frame(frame).dataset.item_count == item_count


def test_wide_column_that_stops_early_ends_with_the_table():
    frame = make_wide_frame()
    frame.loc[10:, "load"] = np.nan
    assert read_frame(frame).dataset.values.shape == (120, 2)
    late_values = pd.Series(5.0, range(110, 115))
    frame = frame.assign(a=late_values, b=late_values, c=late_values, price=np.arange(120.0))
    dataset = read_frame(frame, covariates="price").dataset
    assert dataset.item_spans.tolist() == [[0, 120]] * 2 + [[110, 10]] * 3
    assert dataset.known_covariates.values[-10:, 0, 0].tolist() == list(range(110, 120))


def test_each_target_of_an_id_is_an_item():
    frame = make_span_frame([(0, 50), (20, 60)])
    frame = frame.assign(z=-frame["y"].where(frame["y"] > 1030), area=frame["unique_id"])
    result = read_frame(frame, targets="y,z", static="area")
    assert result.dataset.columns == ("s000/y", "s001/y", "s001/z")
    assert result.dataset.item_spans.tolist() == [[0, 50], [20, 40], [30, 30]]
    assert result.dataset.static_covariates.values.ravel().tolist() == [0, 1, 1]
    assert "Ignored empty series: s000/z" in result.notes


def test_future_rows_of_one_series_do_not_extend_all_series(monkeypatch):
    monkeypatch.setattr(pivot, "_CHUNK_ROW_COUNT", 100)
    frame = make_span_frame([(0, 700)] + [(690, 700)] * 50).assign(price=2.0)
    frame["y"] = frame["y"].mask(frame["y"].between(10, 700))
    assert read_frame(frame, covariates="price").future_covariates.shape == (51, 23, 1, 1)
