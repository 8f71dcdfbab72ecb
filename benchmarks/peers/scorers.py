"""Time the scoring of 240 windows x 96 steps x 7 channels = 161,280 forecasts of 100 samples."""

import importlib
import timeit

import common
import numpy as np
import torch

case = common.initialize_case()
generator = np.random.default_rng(0)
samples = generator.standard_normal((240, 100, 96, 7), np.float32) + 5
targets = generator.standard_normal((240, 96, 7), np.float32) + 5


def compute_properscoring_crps() -> float:
    import numba  # noqa: F401 (properscoring is much slower without it)
    import properscoring

    return properscoring.crps_ensemble(targets, samples, axis=1).mean()


def compute_probts_metrics() -> float:
    common.register_probts_packages(case.checkout)
    evaluator = importlib.import_module("probts.utils.evaluator").Evaluator(quantiles_num=20)
    return evaluator(targets, samples, targets, "H")["CRPS"]


def compute_decobench_crps() -> float:
    from bench.evaluation.sample_scores import score_samples

    return score_samples(torch.from_numpy(samples), torch.from_numpy(targets)).crps.mean()


def compute_decobench_metrics() -> float:
    from bench.evaluation.metrics import MetricAccumulator
    from models.batch import Forecast, Target

    accumulator = MetricAccumulator(240, 96, torch.ones(7), torch.zeros(7))
    forecast, target = Forecast(torch.from_numpy(samples)), Target(torch.from_numpy(targets), None)
    accumulator.add(forecast, target, torch.arange(7).expand(240, 7), torch.arange(240))
    return accumulator.compute_metrics()["crps_window"]


scorer = globals()[f"compute_{case.model}"]
value = float(scorer())
common.print_measurements(
    seconds=min(timeit.repeat(scorer, number=1, repeat=case.repeats)), value=value
)
