description: DecoCast and the inexpensive baselines on the four ETT sets, all with the same calibration
models: [decocast, naive, seasonal_naive, dlinear, fits, cyclenet]
datasets: [ETTh1, ETTh2, ETTm1, ETTm2]
horizons: [96, 192, 336, 720]
calibrated: true
