import numpy as np

from tests.data.files.helpers import CSV_ROWS, VALUES, read_text


def test_numeric_labels_are_detected_as_header(tmp_path):
    dataset = read_text(tmp_path, "date,0,1\n" + "".join(CSV_ROWS)).dataset
    assert dataset.columns == ("0", "1")


def test_file_without_header_keeps_its_first_row(tmp_path):
    np.testing.assert_array_equal(read_text(tmp_path, "".join(CSV_ROWS)).dataset.values, VALUES)
