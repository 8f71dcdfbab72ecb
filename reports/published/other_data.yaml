description: DecoCast and both papers' models on data that neither paper scores
models: [decocast, decovae, decomp_patchtst, seasonal_naive]
datasets:
  - {name: exchange, horizons: [96, 720]}
  - illness
seeds: [0, 1, 2]
