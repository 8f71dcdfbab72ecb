description: Both papers' models and four baselines on generated data, offline, with a small search
models: [naive, seasonal_naive, dlinear, patchtst, decomp_patchtst, decovae]
datasets: [generated]
horizons: [24]
trials: 3
set:
  train.epochs: 3
  train.steps_per_epoch: 80
