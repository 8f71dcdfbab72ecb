"""GluonTS's DeepAR, with DecoBench's lags and 32 x 7 series per batch, without Lightning."""

import time

import common
import torch
from gluonts.torch import DeepAREstimator

case = common.initialize_case()
frame = common.read_standardized_data(case)


def make_entries(row_count: int) -> list[dict]:
    first_period = frame.index[0].to_period("h")
    return [
        {"start": first_period, "target": frame[name].to_numpy("float32")[:row_count]}
        for name in frame
    ]


estimator = DeepAREstimator(
    "h", case.horizon, common.LOOKBACK, batch_size=common.BATCH_SIZE * common.CHANNEL_COUNT,
    lags_seq=[*range(1, 8), 23, 24, 25, 47, 48, 49, 71, 72, 73],
)  # fmt: skip
module, transformation = estimator.create_lightning_module(), estimator.create_transformation()
train_entries = list(transformation.apply(make_entries(common.TRAIN_ROWS), is_train=True))
loader = estimator.create_training_data_loader(train_entries, module)
module.log = lambda *arguments, **options: None
step_seconds = common.measure_training(
    module, loader, lambda batch: module.training_step(batch, 0), case.steps
)

predictor = estimator.create_predictor(transformation, module)
predictor.batch_size = 32
test_entries = [entry for index in range(case.windows) for entry in make_entries(200 + index)]
start_time = time.perf_counter()
with torch.no_grad():
    list(predictor.predict(test_entries, num_samples=100))
common.print_measurements(
    step_seconds=step_seconds, window_seconds=(time.perf_counter() - start_time) / case.windows
)
