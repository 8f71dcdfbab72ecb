"""Factorization of rows, so that a long table's repeated cells are parsed only once."""

import numpy as np
import pandas as pd


def factorize_rows(cells: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
    """Map each row to its first occurrence. Missing cells are equal to each other.

    Args:
        cells: N rows of at least one column, indexed by row number.

    Returns:
        Each row's index among the unique rows, int32 of shape (N,), and the unique rows in order of
        appearance, with their row numbers.
    """
    indices = np.empty(0, np.int32)
    for _, column in cells.items():
        codes, unique_values = pd.factorize(column, use_na_sentinel=False)
        if len(indices):
            codes += indices * np.int64(len(unique_values))
            codes, _ = pd.factorize(codes)
        indices = codes.astype(np.int32)
        del codes
    first_rows = np.full(indices.max() + 1, len(cells), np.int32)
    np.minimum.at(first_rows, indices, np.arange(len(cells), dtype=np.int32))
    return indices, cells.iloc[first_rows]


def count_duplicates(flat_keys: np.ndarray) -> int:
    """Count the entries of `flat_keys` that equal another, earlier entry. Sorts it in place."""
    flat_keys.sort()  # a hash table would need several times the memory
    return int(np.count_nonzero(flat_keys[1:] == flat_keys[:-1]))
