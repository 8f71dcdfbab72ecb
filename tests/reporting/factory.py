"""Synthetic results with a known ranking: each error is a constant times `error_scale`.

Rows are dicts of column values; `make_table` converts them to a result table.
"""

import json
import zlib

import numpy as np

from bench.data.leaderboards.definitions import list_tasks
from bench.protocol import QUANTILE_LEVELS
from bench.reporting.benchmarks.catalog import BENCHMARKS, METRICS, get_baseline_scores
from bench.result_schema.details import (
    CellDetails,
    ExampleForecast,
    QuantileBand,
    RollingForecast,
    TrialResult,
)
from bench.result_schema.row import parse_row
from bench.result_schema.table import make_result_table

TEST_ROW_COUNT = 2880
MAX_BLOCK_COUNT = 256


def make_row(model="a", error_scale=1.0, **columns):
    """Return a finished cell of a point model, with `columns` overriding the defaults."""
    row = {
        "suite": "made_up", "model": model, "variant": "default", "dataset": "load",
        "lookback": 96, "horizon": 24, "seed": 0, "budget": "standard", "protocol": 1,
        "stride": 7, "status": "finished", "study": "", "data_origin": "file",
    } | columns  # fmt: skip
    if row["status"] != "finished":
        return row
    key = [row[name] for name in ("model", "variant", "dataset", "horizon", "stride", "budget")]
    size = 1 + zlib.crc32(model.encode()) % 997
    measurements = {
        "mse": 0.4 * error_scale, "mae": 0.5 * error_scale,
        "nmae": 0.3 * error_scale, "crps": 0.3 * error_scale,
        "nmae_window": 0.35 * error_scale, "crps_window": 0.35 * error_scale,
        "windows": (TEST_ROW_COUNT - row["horizon"]) // row["stride"] + 1,
        "params": 100 * size, "flops": 3000 * size**2, "train_seconds": 0.1 * size,
        "epoch_seconds": 0.01 * size, "inference_seconds": 0.5 + size % 31,
        "peak_memory_mb": 300.0 + size, "device": "cpu", "threads": 1, "jobs": 2,
        "hardware": "A test machine", "data_hash": f"hash-of-{row['dataset']}",
        "settings": "{}", "config_id": str(key), "cell_id": str([*key, row["seed"]]),
        "command": "python -m bench run --suite made_up",
    }  # fmt: skip
    return measurements | row


def make_probabilistic_row(model="s", error_scale=1.0, **columns):
    scores = {
        "crps": 0.22 * error_scale,
        "coverage_50": 0.45 / error_scale,
        "coverage_90": 0.8 / error_scale,
    }
    return make_row(model, error_scale, **scores | columns)


def make_cost_only_row(model, **columns):
    metrics = ("mse", "mae", "nmae", "crps", "nmae_window", "crps_window")
    return make_row(model, **dict.fromkeys(metrics) | columns)


def make_variant_row(
    model, study, variant, overrides, error_scale, row_factory=make_row, **columns
):
    return row_factory(
        model, error_scale, study=study, variant=variant, overrides=json.dumps(overrides), **columns
    )


def make_benchmark_rows(benchmark, model="a", error_scale=1.0, tasks=3, **columns):
    """Return rows whose scores are `error_scale` times those of the published seasonal naive.

    `tasks` holds task names, or is the number of leading tasks.
    """
    definitions = list_tasks(benchmark)
    rows = []
    for name in list(definitions)[:tasks] if isinstance(tasks, int) else tasks:
        horizon = definitions[name].horizon
        task_columns = {
            "suite": benchmark, "benchmark": benchmark, "dataset": name,
            "horizon": horizon, "stride": horizon, "lookback": 2 * horizon,
        }  # fmt: skip
        if columns.get("status", "finished") == "finished":
            task_columns |= {
                metric: error_scale * get_baseline_scores(BENCHMARKS[benchmark], metric)[name]
                for metric in METRICS
            }
        rows.append(make_row(model, error_scale, **task_columns | columns))
    return rows


def make_table(*rows):
    return make_result_table(map(parse_row, rows))


def make_cell_details(row, include_figures=True):
    """Return details whose block means average to the row's MSE."""
    generator = np.random.default_rng(zlib.crc32(row["cell_id"].encode()))
    block_size = -(-row["windows"] // MAX_BLOCK_COUNT)
    starts = np.arange(0, row["windows"], block_size)
    by_block = 1 + 0.3 * np.sin(starts / 40) + 0.03 * generator.normal(size=len(starts))
    by_block /= np.average(by_block, weights=np.minimum(block_size, row["windows"] - starts))
    by_step = np.linspace(0.5, 1.5, row["horizon"]) ** 0.5
    by_step += 0.002 * generator.normal(size=len(by_step))
    scores = {"mse": row["mse"], "mae": row["mae"], "crps": 1.5 * row["crps"]}
    details = CellDetails(
        block_windows=block_size,
        by_block={metric: (score * by_block).tolist() for metric, score in scores.items()},
        by_step={metric: (score * by_step).tolist() for metric, score in scores.items()},
    )
    if not include_figures:
        return details
    return details.model_copy(update=_make_figure_details(row, generator))


def _make_figure_details(row, generator):
    has_intervals = row.get("coverage_90") is not None
    time = np.arange(96 + row["horizon"])
    trend, seasonal = 20 + time / 100, 3 * np.sin(2 * np.pi * time / 24)
    series = trend + seasonal + generator.normal(size=len(time))

    def make_band(median):
        offsets = {"q05": -1.6, "q25": -0.7, "q75": 0.7, "q95": 1.6} if has_intervals else {}
        quantiles = {name: (median[96:] + offset).tolist() for name, offset in offsets.items()}
        return QuantileBand(median=median[96:].tolist(), **quantiles)

    components = {"trend": make_band(trend), "seasonal": make_band(seasonal)}
    learning_rates = 10 ** generator.uniform(-4, -2, row.get("trials") or 0)
    fields = {
        "example": ExampleForecast(
            column="$load_1$", start="2020-01-05T00:00:00", frequency="h",
            past=series[:96].tolist(), truth=[None, *series[97:].tolist()],
            forecast=make_band(trend + seasonal), components=components if has_intervals else {},
        ),
        "trials": [
            TrialResult(
                number=number, state="pruned" if number == 2 else "complete",
                params={"train.learning_rate": rate, "model.width": int(generator.choice([8, 16]))},
                value=row["mse"] * (1 + 0.1 * (np.log10(rate) + 3) ** 2),
            )
            for number, rate in enumerate(learning_rates)
        ],
    }  # fmt: skip
    if has_intervals:
        slope = row["coverage_90"] / 0.9
        fields["reliability"] = [0.5 + (level - 0.5) * slope for level in QUANTILE_LEVELS]
        fields["diagnostics"] = {"trend_roughness": row["mse"] ** 4}
        fields["latents"] = {
            "trend": list(zip(trend[:96] - 20, 0.1 * series[:96] - 2, strict=True)),
            "seasonal": list(zip(seasonal[:96], np.roll(seasonal[:96], 6), strict=True)),
        }
    if row["stride"] == 1:
        load = 8000 + 1500 * np.sin(2 * np.pi * np.arange(672) / 48)
        fields["track"] = RollingForecast(
            column="load", start="2010-01-03T00:00:00", frequency="30min", period=48,
            truth=(load + 200 * generator.normal(size=672)).tolist(), forecast=load.tolist(),
        )  # fmt: skip
    return fields


def make_details_by_cell(rows, include_figures=True):
    return {
        row["cell_id"]: make_cell_details(row, include_figures) for row in rows if row.get("mse")
    }


def make_row_grid(models, datasets=("load",), horizons=(24,), seeds=(0, 1, 2), **columns):
    """Return rows whose errors increase in the order of `models`. Every third is probabilistic."""
    generator = np.random.default_rng(0)
    return [
        (make_row if index % 3 else make_probabilistic_row)(
            model, (1 + 0.04 * index) * (1 + horizon / 2000) * generator.normal(1, 0.004),
            dataset=dataset, horizon=horizon, seed=seed, **columns,
        )
        for index, model in enumerate(models)
        for dataset in datasets
        for horizon in horizons
        for seed in seeds
    ]  # fmt: skip


def make_ablation_rows(model="m", horizons=(24,), dataset="load"):
    """Return ablations with and without an effect, a sweep from zero, and a five-seed study."""
    generator = np.random.default_rng(1)
    variants = [
        ("streams", "no_trend", {"model.trend": False}, 1.3),
        ("streams", "no_noise_head", {"model.noise": False}, 1.0),
        *(("alpha", f"alpha={alpha:g}", {"model.alpha": alpha}, scale)
          for alpha, scale in ((0, 1.1), (0.01, 1.03), (1, 0.9), (10, 1.2))),
    ]  # fmt: skip
    rows = []
    for horizon in horizons:
        for seed in (0, 1, 2):
            columns = {"horizon": horizon, "seed": seed, "dataset": dataset}
            rows.append(
                make_probabilistic_row(
                    model, generator.normal(1, 0.003), settings='{"model.alpha": 0.1}', **columns
                )
            )
            rows += [
                make_variant_row(
                    model, study, variant, overrides, scale * generator.normal(1, 0.003),
                    make_probabilistic_row, **columns,
                )
                for study, variant, overrides, scale in variants
            ]  # fmt: skip
    return rows + [
        make_probabilistic_row(
            model, scale * generator.normal(1, 0.02),
            study="robustness", horizon=horizon, seed=seed, dataset=dataset,
        )
        for horizon, scale in ((336, 1.1), (720, 1.2))
        for seed in range(2019, 2024)
    ]  # fmt: skip
