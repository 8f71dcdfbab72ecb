description: Every model on the two hourly ETT sets
datasets: [ETTh1, ETTh2]
horizons: [24, 96, 720]
