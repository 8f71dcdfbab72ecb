# Source: benchmarks/chronos_zeroshot/tasks.yaml of github.com/autogluon/fev
# at 31b2c14a24403f2a8b7a892ae4158e70b2a88d07. The keys are those of `FevTask`.
defaults:
  repository: autogluon/chronos_datasets
  metrics: [MASE, WQL]
tasks:
  monash_traffic: {horizon: 24, period: 24}
  monash_australian_electricity: {horizon: 48, period: 48}
  ercot: {horizon: 24, period: 24}
  ETTm: {repository: autogluon/chronos_datasets_extra, horizon: 24, period: 96, initial_cutoff: -96, stacks_columns: true}
  ETTh: {repository: autogluon/chronos_datasets_extra, horizon: 24, period: 24, stacks_columns: true}
  exchange_rate: {horizon: 30, period: 5}
  nn5: {horizon: 56, period: 1}
  monash_nn5_weekly: {horizon: 8, period: 1}
  monash_weather: {horizon: 30, period: 1}
  monash_covid_deaths: {horizon: 30, period: 1}
  monash_fred_md: {horizon: 12, period: 12}
  m4_quarterly: {horizon: 8, period: 4}
  m4_yearly: {horizon: 6, period: 1}
  dominick: {horizon: 8, period: 1}
  m5: {horizon: 28, period: 1}
  monash_tourism_monthly: {horizon: 24, period: 12}
  monash_tourism_quarterly: {horizon: 8, period: 4}
  monash_tourism_yearly: {horizon: 4, period: 1}
  monash_car_parts: {horizon: 12, period: 12}
  monash_hospital: {horizon: 12, period: 12}
  monash_cif_2016: {horizon: 12, period: 12}
  monash_m1_yearly: {horizon: 6, period: 1}
  monash_m1_quarterly: {horizon: 8, period: 4}
  monash_m1_monthly: {horizon: 18, period: 12}
  monash_m3_monthly: {horizon: 18, period: 12}
  monash_m3_yearly: {horizon: 6, period: 1}
  monash_m3_quarterly: {horizon: 8, period: 4}
