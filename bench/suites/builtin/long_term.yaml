description: Every model on eight public datasets, 96 to 720 steps ahead
datasets: [ETTh1, ETTh2, ETTm1, ETTm2, weather, electricity, traffic, australia]
horizons: [96, 192, 336, 720]
