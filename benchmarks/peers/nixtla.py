"""neuralforecast's models. A univariate model gets 32 x 7 windows per batch, an equal workload."""

import time

import common
from neuralforecast import NeuralForecast, models
from neuralforecast.losses.pytorch import MSE
from pytorch_lightning import Callback

case, timestamps = common.initialize_case(), {"steps": []}


class TimingCallback(Callback):
    def on_train_batch_end(self, *arguments: object) -> None:
        timestamps["steps"].append(time.perf_counter())

    def on_predict_start(self, *arguments: object) -> None:
        timestamps["start"] = time.perf_counter()

    def on_predict_end(self, *arguments: object) -> None:
        timestamps["end"] = time.perf_counter()


config = case.config
univariate_options = {
    "windows_batch_size": common.BATCH_SIZE * common.CHANNEL_COUNT,
    "inference_windows_batch_size": 1024,
}
multivariate_options = {
    "n_series": common.CHANNEL_COUNT,
    "windows_batch_size": common.BATCH_SIZE,
    "inference_windows_batch_size": 128,
}
model_class, options = {
    "dlinear": (models.DLinear, univariate_options),
    "patchtst": (models.PatchTST, univariate_options | {
        "hidden_size": config.get("width"), "n_heads": config.get("heads"),
        "encoder_layers": config.get("layers"), "linear_hidden_size": config.get("hidden"),
        "dropout": config.get("dropout"), "fc_dropout": 0, "revin_subtract_last": False,
    }),
    "tsmixer": (models.TSMixer, multivariate_options),
}[case.model]  # fmt: skip
model = model_class(
    h=case.horizon, input_size=common.LOOKBACK, loss=MSE(), learning_rate=common.LEARNING_RATE,
    max_steps=common.WARMUP_STEPS + case.steps, val_check_steps=10**6,
    callbacks=[TimingCallback()], logger=False,
    enable_progress_bar=False, enable_model_summary=False, accelerator="cpu", **options,
)  # fmt: skip
frame = common.read_standardized_data(case)[: common.TRAIN_ROWS + case.windows + case.horizon - 1]
long_frame = frame.rename_axis("ds").reset_index().melt("ds", var_name="unique_id", value_name="y")
forecasts = NeuralForecast([model], "h").cross_validation(long_frame, n_windows=case.windows)
common.print_measurements(
    step_seconds=(timestamps["steps"][-1] - timestamps["steps"][common.WARMUP_STEPS - 1])
    / case.steps,
    window_seconds=(timestamps["end"] - timestamps["start"]) / case.windows,
    mse=float(((forecasts[model_class.__name__] - forecasts["y"]) ** 2).mean()),
)
