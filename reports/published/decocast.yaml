description: DecoCast on every test window, beside the papers' own figures
models: [decocast, seasonal_naive]
datasets: [ETTh1, ETTh2, ETTm1, ETTm2, {name: weather, horizons: [24, 720]}]
horizons: [24, 96, 192, 336, 720]
seeds: [0, 1, 2]
stride: 1
