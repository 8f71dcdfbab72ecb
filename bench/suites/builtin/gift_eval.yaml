description: The 97 tasks of GIFT-Eval, under its own protocol
benchmark: gift_eval
models:
  # The settings of the benchmark's published baseline.
  - name: seasonal_naive
    set: {model.intervals: gaussian}
  - naive
  - dlinear
set: {train.validation_windows: 5}
