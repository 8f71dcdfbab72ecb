description: DecoCast, both papers' models and the light baselines, at all five horizons
models: [decocast, decovae, decomp_patchtst, naive, seasonal_naive, dlinear, fits, cyclenet]
datasets: [ETTh1, ETTh2, ETTm1, ETTm2, weather, australia, electricity, traffic]
horizons: [24, 96, 192, 336, 720]
seeds: [0, 1, 2]
