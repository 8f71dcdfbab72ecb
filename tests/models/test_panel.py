import numpy as np
import pandas as pd
import pytest

from tests.panels import generate_ragged_panel, split_by_item


@pytest.mark.parametrize("index_type", ["hourly", "closed", "integer"])
def test_future_rows_follow_each_item_and_hold_only_known_covariates(index_type):
    dataset = generate_ragged_panel(1, 2, index_type)
    known_values = np.random.default_rng(0).normal(size=(dataset.item_count, 2, 2, 2))
    extended = dataset.append_future_rows(3, known_values)
    assert len(extended.timestamps) == len(dataset.timestamps) + 3
    for item, length in enumerate(dataset.lengths):
        for get_array, first_rows in (
            (lambda panel: panel.values, np.nan),
            (lambda panel: panel.past_covariates.values, np.nan),
            (lambda panel: panel.known_covariates.values, known_values[item]),
        ):
            before, after = (split_by_item(p, get_array(p))[item] for p in (dataset, extended))
            np.testing.assert_equal(after[:length], before)
            np.testing.assert_equal(after[length:-1], first_rows)
            np.testing.assert_equal(after[length + 2], np.nan)


@pytest.mark.parametrize(
    ("index_type", "step"),
    [("hourly", pd.Timedelta("1h")), ("closed", pd.Timedelta("1h")), ("integer", 5)],
)
def test_timestamps_extend_by_the_usual_step(index_type, step):
    dataset = generate_ragged_panel(index_type=index_type)
    index = dataset.timestamps
    assert list(dataset.extend_timestamps(1, 1)) == [index[0] - step, *index, index[-1] + step]
    assert dataset.extend_timestamps(0, 0).dtype == index.dtype
