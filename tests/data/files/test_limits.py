import pytest

from bench.data.files import limits
from bench.errors import UserError
from tests.data.files.helpers import WIDE_CSV, read_text


@pytest.mark.parametrize(
    "limit_name",
    ["MAX_FILE_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_SERIES", "MAX_STEPS", "MAX_STORED_VALUES"],
)
def test_table_exceeding_limit_is_rejected(tmp_path, monkeypatch, limit_name):
    monkeypatch.setattr(limits, limit_name, 1)
    with pytest.raises(UserError, match="limit is 1"):
        read_text(tmp_path, WIDE_CSV)
