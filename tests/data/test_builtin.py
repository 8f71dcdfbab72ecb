import numpy as np
import pandas as pd
import pytest

from bench.data.builtin import load_builtin_dataset
from bench.data.catalogue import CATALOGUE


@pytest.mark.parametrize("name", CATALOGUE)
def test_shape_and_frequency_match_catalogue_entry(name, data_directory):
    entry = CATALOGUE[name]
    if not (data_directory / entry.file_name).exists():
        pytest.skip(f"{entry.file_name} is not in BENCH_DATA_DIR")
    dataset = load_builtin_dataset(name)
    assert dataset.values.shape == (entry.rows, entry.channels)
    assert dataset.timestamps[:50].equals(
        pd.date_range(dataset.timestamps[0], periods=50, freq=entry.frequency)
    )


def test_matlab_file_matches_its_csv_export(data_directory):
    dataset = load_builtin_dataset("australia")
    expected = pd.read_csv(data_directory / "wild" / "australia.csv", index_col=0, parse_dates=True)
    assert (dataset.timestamps == expected.index).all()
    np.testing.assert_allclose(dataset.values, expected[list(dataset.columns)])
    assert dataset.split == (52_588, 70_119, 87_648)
