"""ProbTS's models, from a checkout, without Lightning and with a standard DataLoader."""

import importlib
import sys
from types import SimpleNamespace

import common
import torch

case = common.initialize_case()
common.register_probts_packages(case.checkout)
base_module = importlib.import_module("probts.model.forecaster.forecaster")
sys.modules["probts.model.forecaster"].Forecaster = base_module.Forecaster
config = case.config
class_name, options = {
    "dlinear": ("DLinear", {"kernel_size": 25, "individual": False}),
    "patchtst": ("PatchTST", {
        "stride": 8, "patch_len": 16, "padding_patch": "end",
        "f_hidden_size": config.get("width"),
        "n_heads": config.get("heads"), "d_ff": config.get("hidden"),
        "dropout": config.get("dropout"),
    }),
    "tsdiff": ("TSDiffCond", {
        "hidden_dim": 64, "step_emb": 128, "timesteps": 100, "num_residual_blocks": 3,
    }),
}[case.model]  # fmt: skip
subpackage = "prob_forecaster" if case.model == "tsdiff" else "point_forecaster"
module = importlib.import_module(f"probts.model.forecaster.{subpackage}.{case.model}")
model = getattr(module, class_name)(
    target_dim=common.CHANNEL_COUNT, context_length=common.LOOKBACK, prediction_length=case.horizon,
    freq="h", lags_list=[], **options,
)  # fmt: skip


def make_probts_batch(batch: list[torch.Tensor]) -> SimpleNamespace:
    past, future = batch
    observed = torch.ones_like(future)
    return SimpleNamespace(
        past_target_cdf=past, future_target_cdf=future, future_observed_values=observed
    )


train_loader, validation_loader = common.make_data_loaders(case)
step_seconds = common.measure_training(
    model, train_loader, lambda batch: model.loss(make_probts_batch(batch)), case.steps
)
measurements = common.measure_inference(
    validation_loader, lambda batch: model.forecast(make_probts_batch(batch), 100)[:, 0] - batch[1]
)
if case.model == "tsdiff":
    del measurements["mse"]  # too few training steps for a meaningful value
common.print_measurements(step_seconds=step_seconds, **measurements)
