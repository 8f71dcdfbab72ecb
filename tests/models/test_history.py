import numpy as np
import pytest

from tests.panels import CATEGORY_LABELS, generate_ragged_panel, get_first_position, split_by_item

HORIZON = 5


@pytest.mark.parametrize("alignment", ["calendar", "end"])
@pytest.mark.parametrize(("seed", "index_type"), [(0, "hourly"), (1, "closed"), (2, "integer")])
@pytest.mark.parametrize("cutoff", [67, 118])
def test_history_contains_exactly_the_rows_before_the_cutoff(alignment, seed, index_type, cutoff):
    dataset = generate_ragged_panel(seed, 2, index_type, alignment=alignment)
    history = dataset.get_history(cutoff, HORIZON)
    items = [i for i in range(dataset.item_count) if get_first_position(dataset, i) < cutoff]
    assert history.series.tolist() == [[2 * item, 2 * item + 1] for item in items]
    all_values = []
    for index, item in enumerate(items):
        values, known, past = (
            split_by_item(dataset, owner.values)[item]
            for owner in (dataset, dataset.known_covariates, dataset.past_covariates)
        )
        values = values[: cutoff - get_first_position(dataset, item)]
        all_values.append(values)
        known = np.concatenate([known, np.full((HORIZON, *known.shape[1:]), np.nan)])
        padded = np.concatenate([np.full((9, 2), np.nan), values])
        static = dataset.static_covariates.values[item]
        np.testing.assert_equal(history.get_values(index), values)
        np.testing.assert_equal(history.get_last_values(9)[index], padded[-9:])
        np.testing.assert_equal(history.get_past_covariates(index), past[: len(values)])
        np.testing.assert_equal(history.get_known_covariates(index), known[: len(values) + HORIZON])
        np.testing.assert_equal(history.get_static_covariates(index), static)
        timestamps = history.get_timestamps(index)
        expected = dataset.timestamps[dataset.starts[item] :][: len(timestamps)]
        assert len(timestamps) == len(values) + HORIZON
        assert timestamps[: len(expected)].equals(expected)
        assert timestamps.is_monotonic_increasing
        assert timestamps.is_unique
    np.testing.assert_equal(history.concatenate_values(), np.concatenate(all_values))
    assert history.categories["past_category"] == CATEGORY_LABELS
    assert history.known_covariate_names == ("known_number", "known_category")


def test_views_are_read_only():
    history = generate_ragged_panel().get_history(50, HORIZON)
    for name in ("values", "known_covariates", "past_covariates", "static_covariates"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(history, f"get_{name}")(0)[...] = 0
