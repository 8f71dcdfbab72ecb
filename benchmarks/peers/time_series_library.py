"""Time-Series-Library's models and dataset, from a checkout.

The loaders have no worker processes, which is the library's fastest configuration.
"""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import common
import torch
from torch.utils.data import DataLoader, Subset

case = common.initialize_case()
sys.path.insert(0, case.checkout)
config, data_path = case.config, Path(case.file)
options = SimpleNamespace(
    task_name="long_term_forecast", seq_len=common.LOOKBACK, pred_len=case.horizon, label_len=48,
    enc_in=common.CHANNEL_COUNT, dec_in=common.CHANNEL_COUNT, c_out=common.CHANNEL_COUNT,
    d_model=config.get("width", config.get("hidden")),
    d_ff=config.get("temporal_hidden", config.get("hidden")),
    n_heads=config.get("heads", 8), e_layers=config.get("layers", 2),
    d_layers={"tide": 2}.get(case.model, 1), dropout=config.get("dropout", 0.1), factor=3,
    moving_avg=25, embed="timeF", freq="h", activation="gelu", augmentation_ratio=0,
)  # fmt: skip
class_names = ("DLinear", "PatchTST", "iTransformer", "TiDE", "SCINet", "Autoformer", "FEDformer")
class_name = {name.lower(): name for name in class_names}[case.model]
model = importlib.import_module(f"models.{class_name}").Model(options)
dataset_class = importlib.import_module("data_provider.data_loader").Dataset_ETT_hour
lengths = [common.LOOKBACK, 48, case.horizon]
train_dataset, validation_dataset = (
    dataset_class(options, str(data_path.parent), split, lengths, "M", data_path.name, timeenc=1)
    for split in ("train", "val")
)  # fmt: skip


def compute_errors(batch: list[torch.Tensor]) -> torch.Tensor:
    past, future, past_marks, future_marks = (tensor.float() for tensor in batch)
    decoder_input = torch.cat([future[:, :48], torch.zeros_like(future[:, 48:])], 1)
    return model(past, past_marks, decoder_input, future_marks)[:, -case.horizon :] - future[:, 48:]


train_loader = DataLoader(train_dataset, common.BATCH_SIZE, shuffle=True)
step_seconds = common.measure_training(
    model, train_loader, lambda batch: compute_errors(batch).square().mean(), case.steps
)
validation_loader = DataLoader(Subset(validation_dataset, range(case.windows)), 128)
common.print_measurements(
    step_seconds=step_seconds, **common.measure_inference(validation_loader, compute_errors)
)
