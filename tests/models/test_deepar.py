import pytest
import scipy.stats
import torch
from torch.testing import assert_close

from models import deepar
from models.batch import Target, Task


@pytest.mark.parametrize("degrees_of_freedom", [2.1, 5.0, 80.0])
def test_samples_follow_student_t_distribution(degrees_of_freedom):
    samples = deepar.sample_student_t(torch.full((50_000,), degrees_of_freedom))
    assert scipy.stats.kstest(samples, scipy.stats.t(degrees_of_freedom).cdf).pvalue > 0.001


def test_noiseless_rollout_matches_teacher_forcing(task, batch, monkeypatch):
    """Without noise, a rollout is a fixed point of teacher forcing, so the lags are aligned."""
    monkeypatch.setattr(deepar, "sample_student_t", torch.zeros_like)
    model = deepar.DeepAR(deepar.DeepARConfig(), task).eval()
    stats = deepar.compute_normalization_stats(batch.past, batch.zero, "mean_absolute")
    values, _ = Target(model.forecast(batch, 2).samples[:, 1], None).with_past(batch)
    series = deepar._flatten_time_major(stats.normalize(values))
    outputs, _ = model._run_teacher_forcing(series, model._build_features(batch, stats))
    assert_close(model._compute_distribution_parameters(outputs)[1][-12:], series[-12:])


def test_lags_are_recent_and_seasonal_steps_within_lookback():
    assert deepar.select_lags(Task(96, 24, 7, 7, 96)) == [1, 2, 3, 4, 5, 6, 7, 95, 96]
    assert deepar.select_lags(Task(96, 24, 7, 7, 24))[7:] == [23, 24, 25, 47, 48, 49, 71, 72, 73]
