"""Load a catalogue or synthetic dataset by name."""

from pathlib import Path

import numpy as np
import pandas as pd

from bench.data.catalogue import CATALOGUE, SYNTHETIC_SHAPES
from bench.data.dataset import Dataset, Split
from bench.data.download import locate_dataset_file
from bench.data.synthetic import generate_dataset
from bench.data.time_features import get_seasonal_period

_AUSTRALIA_COLUMNS = ("DryBulb", "DewPnt", "WetBulb", "Humidity", "ElecPrice", "SYSLoad")
_MATLAB_UNIX_EPOCH_DAY = 719_529


def _read_csv(path: Path) -> pd.DataFrame:
    frame = pd.read_csv(path, index_col=0, encoding_errors="replace")
    return frame.set_axis(pd.to_datetime(frame.index))


def _read_matlab(path: Path) -> pd.DataFrame:
    from scipy.io import loadmat

    struct = loadmat(path, simplify_cells=True)["data"]
    timestamps = pd.to_datetime(struct["NumDate"] - _MATLAB_UNIX_EPOCH_DAY, unit="D").round("min")
    return pd.DataFrame({name: struct[name] for name in _AUSTRALIA_COLUMNS}, timestamps)


def load_builtin_dataset(name: str) -> Dataset:
    """Load a catalogue dataset, or generate a synthetic one.

    Catalogue rows are not cleaned, because published scores use the uncleaned rows.

    Args:
        name: A key of `CATALOGUE` or `SYNTHETIC_SHAPES`.

    Returns:
        The dataset, with the protocol's split.

    Raises:
        DatasetUnavailableError: If the file is corrupt, or is absent and cannot be downloaded.
    """
    if name in SYNTHETIC_SHAPES:
        return generate_dataset(*SYNTHETIC_SHAPES[name], name=name)
    entry = CATALOGUE[name]
    path = locate_dataset_file(name, entry)
    frame = _read_matlab(path) if path.suffix == ".mat" else _read_csv(path)
    split = Split.from_fractions(len(frame), *entry.split_fractions)
    if entry.rows_per_month:
        split = Split(*(month_count * entry.rows_per_month for month_count in (12, 16, 20)))
    return Dataset(
        name=name,
        origin="catalogue",
        values=np.ascontiguousarray(frame.to_numpy(np.float64)),
        columns=tuple(frame.columns),
        timestamps=pd.DatetimeIndex(frame.index),
        frequency=entry.frequency,
        period=get_seasonal_period(entry.frequency),
        split=split,
    )
