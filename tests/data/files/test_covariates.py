import numpy as np
import pandas as pd
import pytest

from bench.errors import UserError
from tests.data.files.helpers import make_long_frame, make_wide_frame, read_frame, read_text


def add_covariate(cells, dtype=None):
    """Return the wide table with a column `extra` that repeats `cells`."""
    return make_wide_frame().assign(extra=pd.Series(cells * (120 // len(cells)), dtype=dtype))


@pytest.mark.parametrize(
    ("cells", "dtype", "labels", "values"),
    [
        (["b", " a ", "", "N/A", "closed"], None, ("a", "b"), [1, 0, np.nan, np.nan, np.nan]),
        (["0", "0", "0", "a"], None, ("0", "a"), [0, 0, 0, 1]),
        (["\u00e9", "e\u0301"], None, ("\u00e9",), [0, 0]),
        (["yes", "no", "maybe"], None, ("maybe", "no", "yes"), [2, 1, 0]),
        ([3, 1, None], "category", ("1", "3"), [1, 0, np.nan]),
        (["1.5", "NA", "$2"], None, None, [1.5, np.nan, 2]),
        # Checkpoints and baselines store booleans as one numeric covariate.
        ([True, False, None], "boolean", None, [1, 0, np.nan]),
        (["Yes", "no", ""], None, None, [1, 0, np.nan]),
    ],
)
def test_covariate_type_is_inferred(cells, dtype, labels, values):
    dataset = read_frame(add_covariate(cells, dtype), covariates="extra", missing="closed").dataset
    assert dataset.known_covariates.categories.get("extra") == labels
    np.testing.assert_array_equal(dataset.known_covariates.values[: len(cells), 0, 0], values)


@pytest.mark.parametrize("option", ["covariates", "past_covariates", "static"])
@pytest.mark.parametrize("cells", [["1", "2", "tbd"], ["1.5", "2.5", "tbd", "tbd", "tbd"]])
def test_numeric_covariate_with_stray_text_is_rejected(option, cells):
    with pytest.raises(UserError, match=r"Row 3 of column 'extra' contains 'tbd'.*--missing"):
        read_frame(add_covariate(cells), **{option: "extra"})


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("x", "z", "'x' in row 107 and 'z' in row 191"), (1, 2, "1 in row 107 and 2 in row 191")],
)
def test_varying_static_column_error_names_series_and_values(tmp_path, first, second, expected):
    frame = make_long_frame().assign(size=[first] * 189 + [second])
    with pytest.raises(UserError, match=f"'size' is not constant within series 'b': {expected}"):
        read_text(tmp_path, frame.to_csv(index=False), static="size")


def test_static_column_ignores_missing_cells():
    frame = make_long_frame().assign(size=[4, -9999] + [None] * 187 + [6])
    dataset = read_frame(frame, static="size").dataset
    assert dataset.static_covariates.values.ravel().tolist() == [4, 6]


def test_numeric_id_column_is_a_categorical_static_covariate():
    frame = pd.concat(make_long_frame().assign(store=store) for store in (7, 12))
    dataset = read_frame(frame, id="store,unique_id", static="store").dataset
    assert dataset.columns == ("12/NA", "12/b", "7/NA", "7/b")
    assert dataset.static_covariates.categories == {"store": ("12", "7")}
    assert dataset.static_covariates.values.ravel().tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize("policy", ["mean", "sum"])
def test_resampling_keeps_the_first_label(policy):
    frame = add_covariate(["c", "a", "b"])
    dataset = read_frame(frame, covariates="extra", frequency="D", duplicates=policy).dataset
    assert dataset.known_covariates.values.ravel().tolist() == [2] * 5


def test_duplicate_rows_error_names_the_labels():
    frame = add_covariate(["a", "b"])
    with pytest.raises(UserError, match=r"column 'extra' .* 'a' and 'c'"):
        read_frame(pd.concat([frame, frame[:1].assign(extra="c")]), covariates="extra")
