description: DecompPatchTST with its paper's size, recipe and seed, and no search
models: [decomp_patchtst, seasonal_naive]
datasets: [ETTh1, ETTh2]
horizons: [96, 192, 336, 720]
budget: paper
seeds: [2021]
trials: 0
