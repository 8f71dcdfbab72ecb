import numpy as np
import pandas as pd
import pytest

from bench.errors import UserError
from tests.data.files.helpers import VALUES, make_long_frame, make_wide_frame, read_frame


def test_covariates_are_not_inferred():
    result = read_frame(make_long_frame())
    assert result.dataset.known_covariates is None
    assert any("price" in note and "--covariates" in note for note in result.notes)


def test_id_columns_are_inferred_from_duplicate_timestamps():
    long_frame = make_wide_frame().melt("time", var_name="quantity", value_name="reading")
    second_store = long_frame.assign(store=2, reading=long_frame["reading"] * 2)
    frame = pd.concat([long_frame.assign(store=1), second_store]).assign(remark="ok")
    dataset = read_frame(frame).dataset
    assert dataset.columns == ("load/1", "load/2", "température/1", "température/2")
    np.testing.assert_array_equal(dataset.values[:, [1, 3]], 2 * VALUES)


def test_column_names_match_case_insensitively():
    dataset = read_frame(make_wide_frame(), targets="TEMPÉRATURE,load").dataset
    assert dataset.columns[0] == "température"


def test_unknown_column_error_suggests_closest_name():
    with pytest.raises(UserError, match="Did you mean 'load'"):
        read_frame(make_wide_frame(), targets="laod")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("targets", "covariates"),
        ("covariates", "past_covariates"),
        ("past_covariates", "static"),
        ("id", "covariates"),
    ],
)
def test_column_with_two_roles_is_rejected(first, second):
    message = f"two roles: --{first} and --{second}".replace("_", "-")
    with pytest.raises(UserError, match=message):
        read_frame(make_wide_frame(), **{first: "load", second: "load"})


@pytest.mark.parametrize("option", ["covariates", "past_covariates", "static"])
def test_named_covariates_are_not_inferred_as_ids_or_targets(option):
    frame = make_wide_frame().assign(series="a", area=3)
    assert read_frame(frame, **{option: "series,area"}).dataset.columns == ("load", "température")
    with pytest.raises(UserError, match="Did you mean 'area'"):
        read_frame(frame, **{option: "aera"})
