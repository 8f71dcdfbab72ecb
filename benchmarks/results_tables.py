"""Print the tables of docs/results.md, computed from the results in reports/published."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
TASK_COLUMNS = ["dataset", "horizon"]
SELF_CALIBRATED_LABELS = {"decocast": "decocast (self-calibrated)"}


def read_finished_rows(suite: str) -> pd.DataFrame:
    table = pd.read_csv(ROOT / "reports" / "published" / suite / "results.csv")
    return table[table["status"] == "finished"]


def read_mean_scores(suite: str, variant: str = "default") -> pd.DataFrame:
    """Return the mean over seeds, indexed by model, dataset and horizon."""
    rows = read_finished_rows(suite)
    rows = rows[rows["variant"] == variant]
    return rows.groupby(["model", *TASK_COLUMNS]).mean(numeric_only=True)


def read_reference_scores(metric: str, source: str = "DecoVAE") -> pd.DataFrame:
    """Return the scores that the paper `source` reports, with a column for each model."""
    scores = pd.read_csv(ROOT / "bench" / "reporting" / "published.csv")
    scores = scores[scores["source"].str.startswith(source) & (scores["metric"] == metric)]
    return scores.pivot(index=TASK_COLUMNS, columns="model", values="value")


def select_long_horizon_ett(table: pd.DataFrame) -> pd.DataFrame:
    return table.query("dataset.str.startswith('ETT') and horizon >= 96")


def append_mean_row(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean(skipna=False).to_frame("Mean").T])


def join_on_common_tasks(columns: dict[str, pd.Series]) -> pd.DataFrame:
    return append_mean_row(pd.DataFrame(columns).dropna().sort_index(level="horizon"))


def make_decocast_reference_table(metric: str) -> pd.DataFrame:
    scores = read_mean_scores("decocast")[metric]["decocast"]
    reference = read_reference_scores(metric)
    return join_on_common_tasks(
        {
            "DecoCast": scores,
            "Paper's best": reference.min(axis=1),
            "Paper's DecoVAE": reference["decovae"],
            "DecoCast's change from it": scores / reference["decovae"] - 1,
        }
    )


def make_decovae_reproduction_table() -> pd.DataFrame:
    uncalibrated = read_mean_scores("decovae_search").loc["decovae"]
    calibrated = read_mean_scores("decovae_search", "calibrated").loc["decovae"]
    columns = {}
    for label, scores, metric in (
        ("NMAE", uncalibrated, "nmae"),
        ("CRPS", uncalibrated, "crps"),
        ("Calibrated CRPS", calibrated, "crps"),
    ):
        columns[label] = scores[metric]
        columns[f"{label}, change"] = scores[metric] / read_reference_scores(metric)["decovae"] - 1
    columns["90% coverage, uncalibrated"] = uncalibrated["coverage_90"]
    return join_on_common_tasks(columns)


def make_every_model_table(metric: str) -> pd.DataFrame:
    """Return a row for each model and a column for each task, sorted by the mean."""
    table = read_mean_scores("every_model")[metric].unstack(TASK_COLUMNS).sort_index(axis=1)
    table.columns = pd.Index([f"{dataset}, {horizon}" for dataset, horizon in table.columns])
    return table.assign(Mean=table.mean(axis=1, skipna=False)).sort_values("Mean")


def make_probabilistic_model_table() -> pd.DataFrame:
    """Return CRPS and coverage. Self-calibrated models come last: their CRPS is not comparable."""
    coverage = make_every_model_table("coverage_90").dropna(how="all")["Mean"]
    table = make_every_model_table("crps").join(coverage.rename("90% coverage"), how="inner")
    table = table.sort_index(key=lambda models: models.isin(SELF_CALIBRATED_LABELS), kind="stable")
    return table.rename(index=SELF_CALIBRATED_LABELS)


def make_reference_change_table(metric: str, source: str) -> pd.DataFrame:
    """Return each model's relative change from the score in the paper `source`."""
    scores = read_mean_scores("every_model")[metric].unstack("model")
    changes = scores / read_reference_scores(metric, source) - 1
    changes = changes.dropna(how="all").dropna(how="all", axis=1).T
    labels = [f"{dataset}, {horizon}: change" for dataset, horizon in changes.columns]
    return changes.set_axis(labels, axis=1)


def make_paper_size_table() -> pd.DataFrame:
    columns = {
        f"{metric.upper()}, {label}": read_mean_scores(suite)[metric]["decomp_patchtst"]
        for metric in ("mse", "mae")
        for label, suite in (("paper's size", "paper_size"), ("standard", "main"))
    }
    return append_mean_row(pd.DataFrame(columns).dropna())


def make_efficiency_table(reference_model: str) -> pd.DataFrame:
    """Return DecoVAE's costs as relative changes from those of `reference_model`."""
    labels = {
        "epoch_seconds": "Epoch",
        "inference_seconds": "Inference",
        "inference_memory_mb": "Inference memory",
        "params": "Parameters",
    }
    costs = read_mean_scores("efficiency")[list(labels)]
    changes = costs.loc["decovae"] / costs.loc[reference_model] - 1
    return changes.rename(columns=labels).add_suffix(", change")


def make_decocast_dataset_table() -> pd.DataFrame:
    scores = read_mean_scores("decocast").loc["decocast"]
    errors = select_long_horizon_ett(scores).groupby("dataset")[["mse", "mae"]].mean()
    coverages = scores.groupby("dataset")[["coverage_90", "coverage_total_90"]].mean()
    table = pd.concat([append_mean_row(errors), coverages], axis=1).loc[[*coverages.index, "Mean"]]
    return table.set_axis(["MSE", "MAE", "90% coverage", "90% coverage of the sum"], axis=1)


def make_ett_summary_table() -> pd.DataFrame:
    labels = {metric: metric.upper() for metric in ("mse", "mae", "nmae", "crps")}
    labels["coverage_90"] = "90% coverage"
    means = select_long_horizon_ett(read_mean_scores("main")).groupby("model")[list(labels)].mean()
    return means.rename(index=SELF_CALIBRATED_LABELS, columns=labels).sort_values("MSE")


def make_calibrated_table() -> pd.DataFrame:
    """Return CRPS and coverage after the same calibration of every model, sorted by CRPS."""
    means = read_mean_scores("calibrated", "calibrated").groupby("model").mean()
    table = pd.DataFrame(
        {
            "Calibrated CRPS": means["crps"],
            "Calibrated 90% coverage": means["coverage_90"],
            "CRPS before calibration": read_mean_scores("calibrated")["crps"]
            .groupby("model")
            .mean(),
        }
    )
    return table.sort_values("Calibrated CRPS")


def make_model_comparison_table(scores: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    means = scores.groupby(["dataset", "model"])[["crps", "mse"]].mean().unstack()
    return pd.DataFrame(
        {
            f"{metric.upper()}, {model}": means[metric, model]
            for metric in ("crps", "mse")
            for model in models
        }
    )


def make_ablation_table(model: str, metric: str) -> pd.DataFrame:
    """Return each variant's relative change from `model`, for studies with several tasks."""
    rows = read_finished_rows("ablation").query("model == @model and seed == 0 and mse.notna()")
    base_scores = rows[rows["variant"] == "default"].set_index(TASK_COLUMNS)[metric].rename("base")
    rows = rows[rows["variant"] != "default"].join(base_scores, on=TASK_COLUMNS)
    changes = (rows[metric] / rows["base"] - 1).groupby([rows["study"], rows["variant"]])
    labels = [f"Mean change in {metric.upper()}", "Minimum change", "Maximum change"]
    return changes.agg(["mean", "min", "max"])[changes.size() > 1].set_axis(labels, axis=1)


def format_value(column: str, value: float) -> str:
    number_format = "+.1%" if "change" in column else ".1%" if "coverage" in column else ".3f"
    return "" if pd.isna(value) else format(value, number_format)


def format_markdown_table(table: pd.DataFrame) -> str:
    lines = [["", *table], [":--", *["--:"] * table.shape[1]]]
    for index, row in table.iterrows():
        label = ", ".join(map(str, index)) if isinstance(index, tuple) else index
        lines.append([label, *(format_value(*item) for item in row.items())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def iter_tables() -> Iterator[pd.DataFrame]:
    yield make_ett_summary_table()
    yield make_calibrated_table()
    yield make_every_model_table("mse")
    yield make_probabilistic_model_table()
    yield make_reference_change_table("mse", "iTransformer")
    yield make_reference_change_table("crps", "DecoVAE")
    yield make_decocast_reference_table("crps")
    yield make_decocast_reference_table("nmae")
    yield make_decovae_reproduction_table()
    yield make_paper_size_table()
    yield make_decocast_dataset_table()
    australia_scores = read_mean_scores("main").query("dataset == 'australia'")
    other_scores = pd.concat([australia_scores, read_mean_scores("other_data")])
    yield make_model_comparison_table(other_scores, ["decocast", "decovae", "decomp_patchtst"])
    yield make_model_comparison_table(read_mean_scores("chronos"), ["decocast", "chronos"])
    yield make_ablation_table("decocast", "crps")
    yield make_ablation_table("decovae", "crps")
    yield make_ablation_table("decomp_patchtst", "mse")
    yield make_efficiency_table("k2vae")
    yield make_efficiency_table("tsdiff")


if __name__ == "__main__":
    print("\n\n".join(map(format_markdown_table, iter_tables())))
