description: The 27 tasks of the Chronos zero-shot benchmark, under its own protocol
benchmark: chronos_zeroshot
models:
  # The settings of the benchmark's published baseline.
  - name: seasonal_naive
    set: {model.intervals: none}
  - naive
  - dlinear
set: {train.validation_windows: 5}
