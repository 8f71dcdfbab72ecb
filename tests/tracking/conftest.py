import pytest

from bench.execution import jobs


@pytest.fixture
def fitted_seeds(monkeypatch):
    """The seed of each model that is trained, in a trial or in a cell."""
    seeds, fit_model = [], jobs.fit_model

    def record_fit(*arguments):
        seeds.append(arguments[3])
        return fit_model(*arguments)

    monkeypatch.setattr(jobs, "fit_model", record_fit)
    return seeds
