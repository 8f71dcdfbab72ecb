"""Reference implementations with a DataLoader and PyTorch's standard layers."""

import common
import torch
from torch import Tensor, nn
from torch.nn import functional

case = common.initialize_case()


def compute_trend(series: Tensor) -> Tensor:
    return functional.avg_pool1d(functional.pad(series, (12, 12), "replicate"), 25, 1)


class DLinear(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trend, self.seasonal = (nn.Linear(common.LOOKBACK, case.horizon) for _ in range(2))

    def forward(self, past: Tensor) -> Tensor:
        trend = compute_trend(past.mT)
        return (self.trend(trend) + self.seasonal(past.mT - trend)).mT


class DecompPatchTST(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.position = nn.Linear(16, 512), nn.Parameter(torch.zeros(11, 512))
        layer = nn.TransformerEncoderLayer(512, 8, 512, 0.01, batch_first=True)
        self.encoder, self.modulate = nn.TransformerEncoder(layer, 2), nn.Linear(4, 4)
        self.seasonal, self.noise = (nn.Linear(512, case.horizon) for _ in range(2))
        self.projection = torch.vander(torch.linspace(-1, 1, common.LOOKBACK), 4).pinverse().T
        self.basis = torch.vander(torch.linspace(-1, 1, case.horizon), 4).T

    def forward(self, past: Tensor) -> Tensor:
        variance, mean = torch.var_mean(past, 1, correction=0, keepdim=True)
        scale = (variance + 1e-5).sqrt()
        series = ((past - mean) / scale).mT.flatten(0, 1)
        trend = compute_trend(series)
        tokens = self.embed((series - trend).unfold(1, 16, 8)) + self.position
        last_token = self.encoder(tokens)[:, -1]
        forecast = (
            self.modulate(trend @ self.projection) @ self.basis
            + self.seasonal(last_token)
            + self.noise(last_token)
        )
        return forecast.unflatten(0, (len(past), -1)).mT * scale + mean


model_class, criterion = {
    "dlinear": (DLinear, functional.mse_loss),
    "decomp_patchtst": (DecompPatchTST, functional.l1_loss),
}[case.model]
model = model_class()
train_loader, validation_loader = common.make_data_loaders(case)
step_seconds = common.measure_training(
    model, train_loader, lambda batch: criterion(model(batch[0]), batch[1]), case.steps
)
measurements = common.measure_inference(validation_loader, lambda batch: model(batch[0]) - batch[1])
common.print_measurements(step_seconds=step_seconds, **measurements)
