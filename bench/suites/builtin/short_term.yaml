description: Every model on eight public datasets, 24 steps ahead
datasets: [ETTh1, ETTh2, ETTm1, ETTm2, weather, electricity, traffic, australia]
horizons: [24]
