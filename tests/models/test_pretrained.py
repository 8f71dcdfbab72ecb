import os
from dataclasses import replace

import numpy as np
import pytest

from models.batch import Task
from models.chronos import Chronos
from models.hub import configure_hub_environment
from models.pretrained import truncate_context
from models.timesfm import TimesFM

NAN = np.nan


def test_truncated_context_keeps_the_last_value_before_a_longer_gap():
    values = np.array([[1, 1, NAN], [2, 2, NAN], [NAN, NAN, NAN], [NAN, NAN, NAN], [NAN, 5, NAN]])
    np.testing.assert_array_equal(truncate_context(values, 2), [[2, NAN, NAN], [NAN, 5, NAN]])


@pytest.mark.parametrize(
    ("model_class", "checkpoint", "benchmark", "dataset", "expected"),
    [
        (Chronos, "amazon/chronos-2", "fev_bench", "epf_be", False),
        (Chronos, "amazon/chronos-2", "chronos_zeroshot", "monash_m3_yearly", None),
        (Chronos, "amazon/chronos-2", "", "ETTh1", None),
        (Chronos, "amazon/chronos-bolt-base", "gift_eval", "ett1/H/short", True),
        (Chronos, "user/fine-tuned", "gift_eval", "ett1/H/short", None),
        (TimesFM, "google/timesfm-2.5-200m-pytorch", "fev_bench", "proenfo_gfc14", True),
        (TimesFM, "google/timesfm-2.5-200m-pytorch", "fev_bench", "epf_be", False),
    ],
)
def test_is_trained_on_follows_published_records(
    model_class, checkpoint, benchmark, dataset, expected
):
    config = model_class.Config(checkpoint=checkpoint)
    assert model_class.is_trained_on(config, benchmark, dataset) is expected


def test_directory_with_a_repositorys_name_has_no_training_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "amazon" / "chronos-2").mkdir(parents=True)
    assert Chronos.is_trained_on(Chronos.Config(), "fev_bench", "epf_be") is None


def test_max_values_applies_only_under_a_fixed_lookback():
    task = Task(lookback=24, horizon=12, channels=1, series=2674, period=12)
    assert Chronos.skip_reason(Chronos.Config(), task, "standard") is None
    reason = Chronos.skip_reason(Chronos.Config(), replace(task, max_context=24), "standard")
    assert "16,000 values" in reason


def test_huge_hub_timeout_is_limited_to_what_the_client_accepts(monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "1500000000")
    configure_hub_environment()
    assert os.environ["HF_HUB_ETAG_TIMEOUT"] == "86400"
