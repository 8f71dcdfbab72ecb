description: DecoVAE on weather, with four times the steps and no search
models:
  - {name: decovae, variant: longer, set: {train.steps_per_epoch: 1000}}
  - seasonal_naive
datasets: [weather]
horizons: [24, 720]
seeds: [0, 1, 2]
trials: 0
