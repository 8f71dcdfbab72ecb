description: DecoVAE after thirty trials, on the cells of its paper's Tables I and II
models: [decovae, seasonal_naive]
datasets: [ETTh1, ETTh2, ETTm1, ETTm2, weather]
horizons: [24, 720]
seeds: [0, 1, 2]
trials: 30
calibrated: true
