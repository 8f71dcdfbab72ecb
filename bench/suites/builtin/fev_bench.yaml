description: The 100 tasks of fev-bench, under its own protocol
benchmark: fev_bench
models:
  # The settings of the benchmark's published baseline. Its period is the larger of the task's
  # seasonality and the usual period of the frequency: 7 days, 12 months or 4 quarters.
  - name: seasonal_naive
    set: {model.intervals: gaussian, model.context: 1000}
    set_by_dataset:
      jena_weather_1D: {model.period: 7}
      kdd_cup_2022_1D: {model.period: 7}
      solar_1D: {model.period: 7}
      uk_covid_nation_1D/cumulative: {model.period: 7}
      fred_md_2025/cee: {model.period: 12}
      fred_md_2025/macro: {model.period: 12}
      fred_qd_2025/cee: {model.period: 4}
      fred_qd_2025/macro: {model.period: 4}
  - naive
  - dlinear
set: {train.validation_windows: 5}
