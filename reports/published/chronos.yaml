description: DecoCast beside the pretrained Chronos-2, both reading the protocol's lookback
models: [decocast, chronos, seasonal_naive]
datasets: [ETTh1, australia, exchange, illness]
horizons: [24]
