# docs/gate.md gives the measurements behind these settings. Longer fits amplify rounding
# differences between CPUs, and a second epoch adds a discrete choice of the best one.
description: A short fit of every model on generated data, for `check`
models:
  - naive
  - seasonal_naive
  - autoformer
  - cyclenet
  - decocast
  - decomp_patchtst
  - decovae
  # For its first 60 steps DeepAR fits only the level, and a wrong loss barely changes its scores.
  - {name: deepar, set: {train.steps_per_epoch: 100}}
  - denots
  - dlinear
  - fedformer
  - fits
  - itransformer
  - k2vae
  - last
  - patchtst
  - scinet
  - tfm
  - tide
  - tsdiff
  - tsmixer
datasets: [generated]
lookback: 48
horizons: [12]
trials: 0
stride: 29
set:
  train.epochs: 1
  train.steps_per_epoch: 20
  train.validation_windows: 8
  train.validation_samples: 8
