# Source: github.com/SalesforceAIResearch/gift-eval at 2fcf6d02aa33647dd23b4388c7698d1e3bf9aba8
# (scripts/dataset_configurations.csv, src/gift_eval/data.py). The keys are those of `GiftEvalTask`.
# `period` is the seasonality that GluonTS assigns to the frequency.
defaults: {repository: Salesforce/GiftEval}
tasks:
  bitbrains_fast_storage/5T/short: {directory: bitbrains_fast_storage/5T, horizon: 48, period: 288, domain: Web/CloudOps, variate_count: 2}
  bitbrains_fast_storage/5T/medium: {directory: bitbrains_fast_storage/5T, horizon: 480, period: 288, domain: Web/CloudOps, variate_count: 2}
  bitbrains_fast_storage/5T/long: {directory: bitbrains_fast_storage/5T, horizon: 720, period: 288, domain: Web/CloudOps, variate_count: 2}
  bitbrains_fast_storage/H/short: {directory: bitbrains_fast_storage/H, horizon: 48, period: 24, domain: Web/CloudOps, variate_count: 2}
  bitbrains_rnd/5T/short: {directory: bitbrains_rnd/5T, horizon: 48, period: 288, domain: Web/CloudOps, variate_count: 2}
  bitbrains_rnd/5T/medium: {directory: bitbrains_rnd/5T, horizon: 480, period: 288, domain: Web/CloudOps, variate_count: 2}
  bitbrains_rnd/5T/long: {directory: bitbrains_rnd/5T, horizon: 720, period: 288, domain: Web/CloudOps, variate_count: 2}
  bitbrains_rnd/H/short: {directory: bitbrains_rnd/H, horizon: 48, period: 24, domain: Web/CloudOps, variate_count: 2}
  bizitobs_application/10S/short: {directory: bizitobs_application, horizon: 60, period: 360, domain: Web/CloudOps, variate_count: 2}
  bizitobs_application/10S/medium: {directory: bizitobs_application, horizon: 600, period: 360, domain: Web/CloudOps, variate_count: 2}
  bizitobs_application/10S/long: {directory: bizitobs_application, horizon: 900, period: 360, domain: Web/CloudOps, variate_count: 2}
  bizitobs_l2c/5T/short: {directory: bizitobs_l2c/5T, horizon: 48, period: 288, domain: Web/CloudOps, variate_count: 7}
  bizitobs_l2c/5T/medium: {directory: bizitobs_l2c/5T, horizon: 480, period: 288, domain: Web/CloudOps, variate_count: 7}
  bizitobs_l2c/5T/long: {directory: bizitobs_l2c/5T, horizon: 720, period: 288, domain: Web/CloudOps, variate_count: 7}
  bizitobs_l2c/H/short: {directory: bizitobs_l2c/H, horizon: 48, period: 24, domain: Web/CloudOps, variate_count: 7}
  bizitobs_l2c/H/medium: {directory: bizitobs_l2c/H, horizon: 480, period: 24, domain: Web/CloudOps, variate_count: 7}
  bizitobs_l2c/H/long: {directory: bizitobs_l2c/H, horizon: 720, period: 24, domain: Web/CloudOps, variate_count: 7}
  bizitobs_service/10S/short: {directory: bizitobs_service, horizon: 60, period: 360, domain: Web/CloudOps, variate_count: 2}
  bizitobs_service/10S/medium: {directory: bizitobs_service, horizon: 600, period: 360, domain: Web/CloudOps, variate_count: 2}
  bizitobs_service/10S/long: {directory: bizitobs_service, horizon: 900, period: 360, domain: Web/CloudOps, variate_count: 2}
  car_parts/M/short: {directory: car_parts_with_missing, horizon: 12, period: 12, domain: Sales, variate_count: 1}
  covid_deaths/D/short: {directory: covid_deaths, horizon: 30, period: 1, domain: Healthcare, variate_count: 1}
  electricity/15T/short: {directory: electricity/15T, horizon: 48, period: 96, domain: Energy, variate_count: 1}
  electricity/15T/medium: {directory: electricity/15T, horizon: 480, period: 96, domain: Energy, variate_count: 1}
  electricity/15T/long: {directory: electricity/15T, horizon: 720, period: 96, domain: Energy, variate_count: 1}
  electricity/D/short: {directory: electricity/D, horizon: 30, period: 1, domain: Energy, variate_count: 1}
  electricity/H/short: {directory: electricity/H, horizon: 48, period: 24, domain: Energy, variate_count: 1}
  electricity/H/medium: {directory: electricity/H, horizon: 480, period: 24, domain: Energy, variate_count: 1}
  electricity/H/long: {directory: electricity/H, horizon: 720, period: 24, domain: Energy, variate_count: 1}
  electricity/W/short: {directory: electricity/W, horizon: 8, period: 1, domain: Energy, variate_count: 1}
  ett1/15T/short: {directory: ett1/15T, horizon: 48, period: 96, domain: Energy, variate_count: 7}
  ett1/15T/medium: {directory: ett1/15T, horizon: 480, period: 96, domain: Energy, variate_count: 7}
  ett1/15T/long: {directory: ett1/15T, horizon: 720, period: 96, domain: Energy, variate_count: 7}
  ett1/D/short: {directory: ett1/D, horizon: 30, period: 1, domain: Energy, variate_count: 7}
  ett1/H/short: {directory: ett1/H, horizon: 48, period: 24, domain: Energy, variate_count: 7}
  ett1/H/medium: {directory: ett1/H, horizon: 480, period: 24, domain: Energy, variate_count: 7}
  ett1/H/long: {directory: ett1/H, horizon: 720, period: 24, domain: Energy, variate_count: 7}
  ett1/W/short: {directory: ett1/W, horizon: 8, period: 1, domain: Energy, variate_count: 7}
  ett2/15T/short: {directory: ett2/15T, horizon: 48, period: 96, domain: Energy, variate_count: 7}
  ett2/15T/medium: {directory: ett2/15T, horizon: 480, period: 96, domain: Energy, variate_count: 7}
  ett2/15T/long: {directory: ett2/15T, horizon: 720, period: 96, domain: Energy, variate_count: 7}
  ett2/D/short: {directory: ett2/D, horizon: 30, period: 1, domain: Energy, variate_count: 7}
  ett2/H/short: {directory: ett2/H, horizon: 48, period: 24, domain: Energy, variate_count: 7}
  ett2/H/medium: {directory: ett2/H, horizon: 480, period: 24, domain: Energy, variate_count: 7}
  ett2/H/long: {directory: ett2/H, horizon: 720, period: 24, domain: Energy, variate_count: 7}
  ett2/W/short: {directory: ett2/W, horizon: 8, period: 1, domain: Energy, variate_count: 7}
  hierarchical_sales/D/short: {directory: hierarchical_sales/D, horizon: 30, period: 1, domain: Sales, variate_count: 1}
  hierarchical_sales/W/short: {directory: hierarchical_sales/W, horizon: 8, period: 1, domain: Sales, variate_count: 1}
  hospital/M/short: {directory: hospital, horizon: 12, period: 12, domain: Healthcare, variate_count: 1}
  jena_weather/10T/short: {directory: jena_weather/10T, horizon: 48, period: 144, domain: Nature, variate_count: 21}
  jena_weather/10T/medium: {directory: jena_weather/10T, horizon: 480, period: 144, domain: Nature, variate_count: 21}
  jena_weather/10T/long: {directory: jena_weather/10T, horizon: 720, period: 144, domain: Nature, variate_count: 21}
  jena_weather/D/short: {directory: jena_weather/D, horizon: 30, period: 1, domain: Nature, variate_count: 21}
  jena_weather/H/short: {directory: jena_weather/H, horizon: 48, period: 24, domain: Nature, variate_count: 21}
  jena_weather/H/medium: {directory: jena_weather/H, horizon: 480, period: 24, domain: Nature, variate_count: 21}
  jena_weather/H/long: {directory: jena_weather/H, horizon: 720, period: 24, domain: Nature, variate_count: 21}
  kdd_cup_2018/D/short: {directory: kdd_cup_2018_with_missing/D, horizon: 30, period: 1, domain: Nature, variate_count: 1}
  kdd_cup_2018/H/short: {directory: kdd_cup_2018_with_missing/H, horizon: 48, period: 24, domain: Nature, variate_count: 1}
  kdd_cup_2018/H/medium: {directory: kdd_cup_2018_with_missing/H, horizon: 480, period: 24, domain: Nature, variate_count: 1}
  kdd_cup_2018/H/long: {directory: kdd_cup_2018_with_missing/H, horizon: 720, period: 24, domain: Nature, variate_count: 1}
  loop_seattle/5T/short: {directory: LOOP_SEATTLE/5T, horizon: 48, period: 288, domain: Transport, variate_count: 1}
  loop_seattle/5T/medium: {directory: LOOP_SEATTLE/5T, horizon: 480, period: 288, domain: Transport, variate_count: 1}
  loop_seattle/5T/long: {directory: LOOP_SEATTLE/5T, horizon: 720, period: 288, domain: Transport, variate_count: 1}
  loop_seattle/D/short: {directory: LOOP_SEATTLE/D, horizon: 30, period: 1, domain: Transport, variate_count: 1}
  loop_seattle/H/short: {directory: LOOP_SEATTLE/H, horizon: 48, period: 24, domain: Transport, variate_count: 1}
  loop_seattle/H/medium: {directory: LOOP_SEATTLE/H, horizon: 480, period: 24, domain: Transport, variate_count: 1}
  loop_seattle/H/long: {directory: LOOP_SEATTLE/H, horizon: 720, period: 24, domain: Transport, variate_count: 1}
  m4_daily/D/short: {directory: m4_daily, horizon: 14, period: 1, domain: Econ/Fin, variate_count: 1, window_count: 1}
  m4_hourly/H/short: {directory: m4_hourly, horizon: 48, period: 24, domain: Econ/Fin, variate_count: 1, window_count: 1}
  m4_monthly/M/short: {directory: m4_monthly, horizon: 18, period: 12, domain: Econ/Fin, variate_count: 1, window_count: 1}
  m4_quarterly/Q/short: {directory: m4_quarterly, horizon: 8, period: 4, domain: Econ/Fin, variate_count: 1, window_count: 1}
  m4_weekly/W/short: {directory: m4_weekly, horizon: 13, period: 1, domain: Econ/Fin, variate_count: 1, window_count: 1}
  m4_yearly/A/short: {directory: m4_yearly, horizon: 6, period: 1, domain: Econ/Fin, variate_count: 1, window_count: 1}
  m_dense/D/short: {directory: M_DENSE/D, horizon: 30, period: 1, domain: Transport, variate_count: 1}
  m_dense/H/short: {directory: M_DENSE/H, horizon: 48, period: 24, domain: Transport, variate_count: 1}
  m_dense/H/medium: {directory: M_DENSE/H, horizon: 480, period: 24, domain: Transport, variate_count: 1}
  m_dense/H/long: {directory: M_DENSE/H, horizon: 720, period: 24, domain: Transport, variate_count: 1}
  restaurant/D/short: {directory: restaurant, horizon: 30, period: 1, domain: Sales, variate_count: 1}
  saugeen/D/short: {directory: saugeenday/D, horizon: 30, period: 1, domain: Nature, variate_count: 1}
  saugeen/M/short: {directory: saugeenday/M, horizon: 12, period: 12, domain: Nature, variate_count: 1}
  saugeen/W/short: {directory: saugeenday/W, horizon: 8, period: 1, domain: Nature, variate_count: 1}
  solar/10T/short: {directory: solar/10T, horizon: 48, period: 144, domain: Energy, variate_count: 1}
  solar/10T/medium: {directory: solar/10T, horizon: 480, period: 144, domain: Energy, variate_count: 1}
  solar/10T/long: {directory: solar/10T, horizon: 720, period: 144, domain: Energy, variate_count: 1}
  solar/D/short: {directory: solar/D, horizon: 30, period: 1, domain: Energy, variate_count: 1}
  solar/H/short: {directory: solar/H, horizon: 48, period: 24, domain: Energy, variate_count: 1}
  solar/H/medium: {directory: solar/H, horizon: 480, period: 24, domain: Energy, variate_count: 1}
  solar/H/long: {directory: solar/H, horizon: 720, period: 24, domain: Energy, variate_count: 1}
  solar/W/short: {directory: solar/W, horizon: 8, period: 1, domain: Energy, variate_count: 1}
  sz_taxi/15T/short: {directory: SZ_TAXI/15T, horizon: 48, period: 96, domain: Transport, variate_count: 1}
  sz_taxi/15T/medium: {directory: SZ_TAXI/15T, horizon: 480, period: 96, domain: Transport, variate_count: 1}
  sz_taxi/15T/long: {directory: SZ_TAXI/15T, horizon: 720, period: 96, domain: Transport, variate_count: 1}
  sz_taxi/H/short: {directory: SZ_TAXI/H, horizon: 48, period: 24, domain: Transport, variate_count: 1}
  temperature_rain/D/short: {directory: temperature_rain_with_missing, horizon: 30, period: 1, domain: Nature, variate_count: 1}
  us_births/D/short: {directory: us_births/D, horizon: 30, period: 1, domain: Healthcare, variate_count: 1}
  us_births/M/short: {directory: us_births/M, horizon: 12, period: 12, domain: Healthcare, variate_count: 1}
  us_births/W/short: {directory: us_births/W, horizon: 8, period: 1, domain: Healthcare, variate_count: 1}
