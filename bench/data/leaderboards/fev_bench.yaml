# Source: benchmarks/fev_bench/tasks.yaml of github.com/autogluon/fev
# at 31b2c14a24403f2a8b7a892ae4158e70b2a88d07. The keys are those of `FevTask`.
# `target: N` abbreviates the columns target_0 to target_<N - 1>.
defaults:
  repository: autogluon/fev_datasets
  metrics:
  - SQL
  - MASE
  - {name: WAPE, epsilon: 1.0}
  - {name: WQL, epsilon: 1.0}
tasks:
  proenfo_gfc12: {horizon: 168, period: 24, window_count: 10, known_columns: [airtemperature]}
  proenfo_gfc14: {horizon: 168, period: 24, window_count: 20, known_columns: [airtemperature]}
  proenfo_gfc17: {horizon: 168, period: 24, window_count: 20, known_columns: [airtemperature]}
  rohlik_sales_1D: {horizon: 14, period: 7, window_count: 1, initial_cutoff: '2023-12-15', min_context_length: 14, target: sales, known_columns: [total_orders, sell_price_main, type_0_discount, type_1_discount, type_2_discount, type_3_discount, type_4_discount, type_5_discount, type_6_discount, holiday, shops_closed, winter_school_holidays, school_holidays], past_columns: [availability], static_columns: [product_unique_id, name, L1_category_name_en, L2_category_name_en, L3_category_name_en, L4_category_name_en, warehouse]}
  rohlik_orders_1D: {horizon: 61, period: 7, window_count: 5, initial_cutoff: '2023-05-01', target: orders, known_columns: [holiday, shops_closed, winter_school_holidays, school_holidays], past_columns: [shutdown, mini_shutdown, blackout, mov_change, frankfurt_shutdown, precipitation, snow, user_activity_1, user_activity_2]}
  rohlik_sales_1W: {horizon: 8, period: 1, window_count: 1, initial_cutoff: '2023-12-15', min_context_length: 8, target: sales, known_columns: [total_orders, sell_price_main, type_0_discount, type_1_discount, type_2_discount, type_3_discount, type_4_discount, type_5_discount, type_6_discount, holiday, shops_closed, winter_school_holidays, school_holidays], past_columns: [availability], static_columns: [product_unique_id, name, L1_category_name_en, L2_category_name_en, L3_category_name_en, L4_category_name_en, warehouse]}
  rohlik_orders_1W: {horizon: 8, period: 1, window_count: 5, initial_cutoff: '2023-05-01', target: orders, known_columns: [holiday, shops_closed, winter_school_holidays, school_holidays], past_columns: [shutdown, mini_shutdown, blackout, mov_change, frankfurt_shutdown, precipitation, snow, user_activity_1, user_activity_2]}
  entsoe_15T: {horizon: 96, period: 96, window_count: 20, known_columns: [radiation_diffuse_horizontal, temperature, radiation_direct_horizontal]}
  entsoe_30T: {horizon: 96, period: 48, window_count: 20, known_columns: [radiation_diffuse_horizontal, temperature, radiation_direct_horizontal]}
  entsoe_1H: {horizon: 168, period: 24, window_count: 20, known_columns: [radiation_diffuse_horizontal, temperature, radiation_direct_horizontal]}
  epf_be: {horizon: 24, period: 24, window_count: 20, known_columns: [Generation forecast, System load forecast]}
  epf_de: {horizon: 24, period: 24, window_count: 20, known_columns: [PV+Wind Forecast, Ampirion Load Forecast]}
  epf_fr: {horizon: 24, period: 24, window_count: 20, known_columns: [Generation forecast, System load forecast]}
  epf_np: {horizon: 24, period: 24, window_count: 20, known_columns: [Grid load forecast, Wind power forecast]}
  epf_pjm: {horizon: 24, period: 24, window_count: 20, known_columns: [Zonal COMED load foecast, System load forecast]}
  rossmann_1D: {horizon: 48, period: 7, window_count: 10, target: Sales, known_columns: [SchoolHoliday, Promo, DayOfWeek, Open, StateHoliday], past_columns: [Customers], static_columns: [Store, StoreType, Assortment, CompetitionDistance, CompetitionOpenSinceMonth, CompetitionOpenSinceYear, Promo2, Promo2SinceWeek, Promo2SinceYear, PromoInterval]}
  rossmann_1W: {horizon: 13, period: 1, window_count: 8, target: Sales, known_columns: [Open, SchoolHoliday, StateHoliday, Promo], past_columns: [Customers], static_columns: [Store, StoreType, Assortment, CompetitionDistance, CompetitionOpenSinceMonth, CompetitionOpenSinceYear, Promo2, Promo2SinceWeek, Promo2SinceYear, PromoInterval]}
  restaurant: {horizon: 28, period: 7, window_count: 8, static_columns: [air_genre_name, air_area_name, latitude, longitude]}
  hermes: {horizon: 52, period: 1, window_count: 1, known_columns: [external], static_columns: [country, category]}
  walmart: {horizon: 39, period: 1, window_count: 1, known_columns: [MarkDown2, Unemployment, MarkDown4, Fuel_Price, MarkDown1, Temperature, MarkDown5, MarkDown3, CPI, IsHoliday], static_columns: [Store, Dept, Type, Size]}
  m5_1D: {horizon: 28, period: 7, window_count: 1, known_columns: [sell_price, event_National, event_Religious, event_Cultural, snap_CA, event_Sporting, snap_WI, snap_TX], static_columns: [item_id, dept_id, cat_id, store_id, state_id]}
  m5_1W: {horizon: 13, period: 1, window_count: 1, known_columns: [sell_price, event_National, event_Religious, event_Cultural, snap_CA, event_Sporting, snap_WI, snap_TX], static_columns: [item_id, dept_id, cat_id, store_id, state_id]}
  m5_1M: {horizon: 12, period: 12, window_count: 1, min_context_length: 6, known_columns: [sell_price, event_National, event_Religious, event_Cultural, snap_CA, event_Sporting, snap_WI, snap_TX], static_columns: [item_id, dept_id, cat_id, store_id, state_id]}
  hierarchical_sales_1D: {horizon: 28, period: 7, window_count: 10}
  hierarchical_sales_1W: {horizon: 13, period: 1, window_count: 10}
  favorita_stores_1D: {horizon: 28, period: 7, window_count: 10, target: sales, known_columns: [holiday, onpromotion], past_columns: [oil_price], static_columns: [store_nbr, family, city, state, type, cluster]}
  favorita_stores_1W: {horizon: 13, period: 1, window_count: 10, target: sales, known_columns: [onpromotion], past_columns: [oil_price], static_columns: [store_nbr, family, city, state, type, cluster]}
  favorita_stores_1M: {horizon: 12, period: 12, window_count: 2, target: sales, known_columns: [onpromotion], past_columns: [oil_price], static_columns: [store_nbr, family, city, state, type, cluster]}
  favorita_transactions_1D: {horizon: 28, period: 7, window_count: 10, target: transactions, known_columns: [holiday], past_columns: [oil_price], static_columns: [store_nbr, city, state, type, cluster]}
  favorita_transactions_1W: {horizon: 13, period: 1, window_count: 10, target: transactions, past_columns: [oil_price], static_columns: [store_nbr, city, state, type, cluster]}
  favorita_transactions_1M: {horizon: 12, period: 12, window_count: 2, target: transactions, past_columns: [oil_price], static_columns: [store_nbr, city, state, type, cluster]}
  solar_with_weather_15T: {horizon: 96, period: 96, window_count: 20, known_columns: [wind_speed, day_length, humidity, rain_1h, snow_1h, temp, pressure], past_columns: [global_horizontal_irradiance, clouds_all]}
  solar_with_weather_1H: {horizon: 24, period: 24, window_count: 20, known_columns: [wind_speed, day_length, humidity, rain_1h, snow_1h, temp, pressure], past_columns: [global_horizontal_irradiance, clouds_all]}
  solar_1D: {horizon: 28, period: 1, window_count: 10}
  solar_1W: {horizon: 13, period: 1, window_count: 1}
  kdd_cup_2022_10T: {horizon: 288, period: 144, window_count: 10, target: Patv, past_columns: [Wspd, Wdir, Etmp, Itmp, Ndir, Pab1, Pab2, Pab3, Prtv]}
  kdd_cup_2022_30T: {horizon: 96, period: 48, window_count: 10, target: Patv, past_columns: [Wspd, Wdir, Etmp, Itmp, Ndir, Pab1, Pab2, Pab3, Prtv]}
  kdd_cup_2022_1D: {horizon: 14, period: 1, window_count: 10, target: Patv, past_columns: [Wspd, Wdir, Etmp, Itmp, Ndir, Pab1, Pab2, Pab3, Prtv]}
  uci_air_quality_1H: {horizon: 168, period: 24, window_count: 20, target: [CO(GT), C6H6(GT), NOx(GT), NO2(GT)], known_columns: [T, RH, AH]}
  uci_air_quality_1D: {horizon: 28, period: 7, window_count: 11, target: [CO(GT), C6H6(GT), NOx(GT), NO2(GT)], known_columns: [T, RH, AH]}
  LOOP_SEATTLE_5T: {horizon: 288, period: 288, window_count: 10}
  LOOP_SEATTLE_1D: {horizon: 28, period: 7, window_count: 10}
  LOOP_SEATTLE_1H: {horizon: 168, period: 24, window_count: 10}
  M_DENSE_1D: {horizon: 28, period: 7, window_count: 10}
  M_DENSE_1H: {horizon: 168, period: 24, window_count: 10}
  SZ_TAXI_15T: {horizon: 96, period: 96, window_count: 10}
  SZ_TAXI_1H: {horizon: 168, period: 24, window_count: 2}
  redset_5T: {horizon: 288, period: 288, window_count: 10, static_columns: [subset]}
  redset_15T: {horizon: 96, period: 96, window_count: 10, static_columns: [subset]}
  redset_1H: {horizon: 24, period: 24, window_count: 10, static_columns: [subset]}
  hospital_admissions_1D: {horizon: 28, period: 7, window_count: 20}
  hospital_admissions_1W: {horizon: 13, period: 1, window_count: 16}
  ETT_1W: {horizon: 13, period: 1, window_count: 5, target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]}
  ETT_1D: {horizon: 28, period: 7, window_count: 20, target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]}
  ETT_1H: {horizon: 168, period: 24, window_count: 20, target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]}
  ETT_15T: {horizon: 96, period: 96, window_count: 20, target: [HUFL, HULL, MUFL, MULL, LUFL, LULL, OT]}
  hospital: {horizon: 12, period: 12, window_count: 4}
  jena_weather_10T: {horizon: 144, period: 144, window_count: 20, target: 21}
  jena_weather_1D: {horizon: 28, period: 1, window_count: 11, target: 21}
  jena_weather_1H: {horizon: 24, period: 24, window_count: 20, target: 21}
  bizitobs_l2c_1H: {horizon: 24, period: 24, window_count: 20, target: 7}
  bizitobs_l2c_5T: {horizon: 288, period: 288, window_count: 20, target: 7}
  australian_tourism: {horizon: 8, period: 4, window_count: 2}
  world_tourism: {horizon: 5, period: 1, window_count: 2}
  world_co2_emissions: {horizon: 5, period: 1, window_count: 9}
  world_life_expectancy: {horizon: 5, period: 1, window_count: 10}
  ercot_1H: {horizon: 168, period: 24, window_count: 20}
  ercot_1D: {horizon: 28, period: 7, window_count: 20}
  ercot_1W: {horizon: 13, period: 1, window_count: 20}
  ercot_1M: {horizon: 12, period: 12, window_count: 15}
  uk_covid_utla_1D/new: {horizon: 28, period: 7, window_count: 10, target: new_cases}
  uk_covid_utla_1W/cumulative: {horizon: 13, period: 1, window_count: 5, target: cumulative_cases}
  uk_covid_nation_1D/new: {horizon: 28, period: 7, window_count: 20, target: [new_cases, new_deaths, new_admissions], past_columns: [new_vaccinated_1, new_vaccinated_2, new_vaccinated_3, hospital_cases, icu_ventilator_occupancy]}
  uk_covid_nation_1D/cumulative: {horizon: 28, period: 1, window_count: 20, target: [cumulative_cases, cumulative_deaths, cumulative_admissions], past_columns: [cumulative_vaccinated_1, cumulative_vaccinated_2, cumulative_vaccinated_3, hospital_cases, icu_ventilator_occupancy]}
  uk_covid_nation_1W/new: {horizon: 8, period: 1, window_count: 4, target: [new_cases, new_deaths, new_admissions], past_columns: [new_vaccinated_1, new_vaccinated_2, new_vaccinated_3, hospital_cases, icu_ventilator_occupancy]}
  uk_covid_nation_1W/cumulative: {horizon: 8, period: 1, window_count: 4, target: [cumulative_cases, cumulative_deaths, cumulative_admissions], past_columns: [cumulative_vaccinated_1, cumulative_vaccinated_2, cumulative_vaccinated_3, hospital_cases, icu_ventilator_occupancy]}
  ecdc_ili: {horizon: 13, period: 1, window_count: 10}
  boomlet_1062: {horizon: 288, period: 288, window_count: 20, target: 21}
  boomlet_1209: {horizon: 288, period: 288, window_count: 20, target: 53}
  boomlet_1225: {horizon: 60, period: 1440, window_count: 20, target: 49}
  boomlet_1230: {horizon: 288, period: 288, window_count: 20, target: 23}
  boomlet_1282: {horizon: 60, period: 1440, window_count: 20, target: 35}
  boomlet_1487: {horizon: 288, period: 288, window_count: 20, target: 54}
  boomlet_1631: {horizon: 96, period: 48, window_count: 20, target: 40}
  boomlet_1676: {horizon: 96, period: 48, window_count: 20, target: 100}
  boomlet_1855: {horizon: 24, period: 24, window_count: 20, target: 52}
  boomlet_1975: {horizon: 24, period: 24, window_count: 20, target: 75}
  boomlet_2187: {horizon: 24, period: 24, window_count: 20, target: 100}
  boomlet_285: {horizon: 60, period: 1440, window_count: 20, target: 75}
  boomlet_619: {horizon: 60, period: 1440, window_count: 20, target: 52}
  boomlet_772: {horizon: 60, period: 1440, window_count: 20, target: 67}
  boomlet_963: {horizon: 60, period: 1440, window_count: 20, target: 28}
  fred_md_2025/cee: {horizon: 12, period: 1, window_count: 20, target: [PAYEMS, CPIAUCSL, FEDFUNDS], past_columns: [PPICMM, NONBORRES, TOTRESNS, M2REAL]}
  fred_qd_2025/cee: {horizon: 8, period: 1, window_count: 20, target: [PAYEMS, CPIAUCSL, FEDFUNDS], past_columns: [PPICMM, NONBORRES, TOTRESNS, M2REAL]}
  fred_md_2025/macro: {horizon: 12, period: 1, window_count: 20, target: [INDPRO, IPFINAL, IPCONGD, IPDCONGD, IPNCONGD, IPBUSEQ, IPMAT, IPDMAT, IPNMAT, IPMANSICS, CUMFNS, UNRATE, UEMPMEAN, UEMPLT5, UEMP5TO14, UEMP15T26, UEMP27OV, PAYEMS, USGOOD, USCONS, MANEMP, DMANEMP, NDMANEMP, SRVPRD, USTPU, USTRADE, USFIRE, USGOVT, AWHMAN, HOUST, PERMIT, BUSINVx, M2REAL, TOTRESNS, NONBORRES, S&P 500, FEDFUNDS, TB3MS, TB6MS, GS1, GS5, GS10, AAA, BAA, EXUSUKx, PPICMM, CPIAUCSL, CPIMEDSL, UMCSENTx, INVEST, VIXCLSx]}
  fred_qd_2025/macro: {horizon: 8, period: 1, window_count: 20, target: [INDPRO, IPFINAL, IPCONGD, IPDCONGD, IPNCONGD, IPBUSEQ, IPMAT, IPDMAT, IPNMAT, IPMANSICS, CUMFNS, UNRATE, UEMPMEAN, UEMPLT5, UEMP5TO14, UEMP15T26, UEMP27OV, PAYEMS, USGOOD, USCONS, MANEMP, DMANEMP, NDMANEMP, SRVPRD, USTPU, USTRADE, USFIRE, USGOVT, AWHMAN, HOUST, PERMIT, BUSINVx, M2REAL, TOTRESNS, NONBORRES, S&P 500, FEDFUNDS, TB3MS, TB6MS, GS1, GS5, GS10, AAA, BAA, EXUSUKx, PPICMM, CPIAUCSL, CPIMEDSL, UMCSENTx, INVEST, VIXCLSx]}
  us_consumption_1M: {horizon: 12, period: 12, window_count: 10}
  us_consumption_1Q: {horizon: 8, period: 4, window_count: 10}
  us_consumption_1Y: {horizon: 5, period: 1, window_count: 10}
  gvar: {horizon: 8, period: 4, window_count: 10, target: [y, Dp, eq, ep, r, lr], past_columns: [poil, pmat, pmetal]}
