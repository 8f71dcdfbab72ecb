from pathlib import Path

import pytest

import bench
from bench.execution import jobs
from bench.execution.runtime import Runtime
from bench.reporting.report import write_summary
from bench.suites.planner import make_plan
from bench.suites.request import Request
from tests.tracking.helpers import SHORT_TRAINING, list_runs, run_suite, write_suite

pytestmark = pytest.mark.usefixtures("workspace", "inline_workers")


@pytest.fixture
def job_names(monkeypatch):
    """The name of each job that is executed."""
    names = []
    for job in (jobs.run_trial, jobs.run_cell):

        def record_job(*arguments, job=job):
            names.append(job.__name__)
            return job(*arguments)

        monkeypatch.setattr(jobs, job.__name__, record_job)
    return names


def test_finished_trials_and_cells_are_not_repeated(job_names):
    table = run_suite()
    assert run_suite().equals(table)
    assert run_suite(write_suite("other")).mse[0] == table.mse[0]
    assert job_names == ["run_trial", "run_trial", "run_cell"]
    run_suite(trials=3, seeds=[0, 1])
    assert job_names[3:] == ["run_trial", "run_cell", "run_cell"]


@pytest.mark.parametrize(
    ("model", "scoring_options"),
    [("dlinear", {"calibrated": True}), ("decovae", {"stride": 47}), ("decocast", {"stride": 47})],
)
def test_stored_fit_is_reused_and_scores_like_a_new_fit(model, scoring_options, fitted_seeds):
    run_suite(models=model, seeds=[0, 1])
    table = run_suite(models=model, seeds=[0, 1], **scoring_options).set_index("cell_id")
    assert fitted_seeds == [0, 0, 1]  # the better of two trials is the fit of seed 0

    options = {"models": model, "budget": "smoke", "trials": 2, "seeds": [0, 1]} | scoring_options
    plan = make_plan(Request("quick", set=SHORT_TRAINING, **options))
    trials = []
    for _ in range(2):
        trials.append(jobs.run_trial(plan.cells[0].search, trials, Runtime("cpu"))[0])
    for cell in plan.cells:
        expected = jobs.run_cell(cell, trials, None, Runtime("cpu")).row
        row = table.loc[cell.id]
        assert (row.mse, row.crps, row.val_loss) == (expected.mse, expected.crps, expected.val_loss)


def test_summary_reports_unequal_trial_counts():
    run_suite()
    run_suite(models=["fits", "naive"], trials=0)
    assert "Unequal searches" in write_summary(bench.results("quick"), Path("page")).read_text()


def test_failed_cell_is_retried_and_replaced(monkeypatch):
    def raise_memory_error(*arguments):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "fit_model", raise_memory_error)
        reason = run_suite().reason[0]
    assert "every trial failed" in reason and "out of memory" in reason
    assert run_suite().status.tolist() == ["finished"]
    assert [run.info.status for run in list_runs()] == ["FINISHED"] * 3


def test_skipped_and_unavailable_cells_have_rows(monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_DATA_DIR", str(tmp_path))
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    for _ in range(2):
        table = run_suite(models="decomp_patchtst", datasets=["generated", "traffic"], lookback=8)
    assert table.status.tolist() == ["skipped", "missing"]
    assert table.superseded.tolist() == [0, 0]
    assert "at least 16" in table.reason[0]
    assert table.reason[1] == "the dataset is not available"
    assert len(list_runs()) == 1
