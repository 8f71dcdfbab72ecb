"""A limited number of figures of forecasts, components, latents and rolling forecasts."""

from collections.abc import Iterator

from bench.plotting import forecasts
from bench.reporting.comparison import Comparison
from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Block, Figure
from bench.reporting.rows import ReportRow, group_rows
from bench.result_schema.row import DEFAULT_VARIANT

_MAX_EXAMPLE_DATASETS = 3
_MAX_FIGURE_MODELS = 4  # for the components, and for the latents
_MAX_ROLLING_FORECASTS = 3
_CASE_STUDY = "case_study"


def select_example_rows(group: ComparisonGroup, comparison: Comparison) -> list[ReportRow]:
    """Return the scored rows other than ablation variants, sorted by rank, task and seed."""
    positions = {name: index for index, name in enumerate(comparison.names)}

    def get_sort_key(row: ReportRow) -> tuple[object, ...]:
        return positions.get(row.display_name, len(positions)), bool(row.study), row.task, row.seed

    rows = (row for row in group.rows if not row.study or row.variant == DEFAULT_VARIANT)
    return sorted((row for row in rows if row.is_scored), key=get_sort_key)


def select_first_row_per_model(rows: list[ReportRow]) -> list[ReportRow]:
    """Return the first row of each display name, keeping their order."""
    return [model_rows[0] for model_rows in group_rows(rows, lambda row: row.display_name).values()]


def build_blocks(example_rows: list[ReportRow], details_reader: DetailsReader) -> Iterator[Block]:
    """Yield the figures of the first of `example_rows` that have the necessary details."""

    def select_rows_with(*field_path: str) -> list[ReportRow]:
        return [row for row in example_rows if details_reader.has_field(row, *field_path)]

    rows_by_dataset = group_rows(select_rows_with("example"), lambda row: row.task.dataset)
    for dataset in sorted(rows_by_dataset)[:_MAX_EXAMPLE_DATASETS]:
        yield _build_forecast_figure(rows_by_dataset[dataset], details_reader)

    component_rows = select_first_row_per_model(select_rows_with("example", "components"))
    for row in component_rows[:_MAX_FIGURE_MODELS]:
        if example := details_reader.read_field(row, "example").example:
            caption = (
                f"{row.display_name} on {row.task}: the forecast of {example.column} and its "
                "additive components. The first component includes the series' level."
            )
            png = forecasts.plot_components(example)
            yield Figure(f"components {row.display_name}", caption, png)

    for row in select_first_row_per_model(select_rows_with("latents"))[:_MAX_FIGURE_MODELS]:
        caption = (
            f"{row.display_name} on {row.task}: the latent trajectories of a few test windows, "
            "projected on their first two shared principal components."
        )
        png = forecasts.plot_latents(details_reader.read_field(row, "latents").latents)
        yield Figure(f"latents {row.display_name}", caption, png)

    yield from _build_rolling_figures(select_rows_with("track"), details_reader)


def _build_forecast_figure(rows: list[ReportRow], details_reader: DetailsReader) -> Figure:
    """Plot the task that has the most models, and the shortest horizon among ties."""
    rows_by_task = {
        task: select_first_row_per_model(task_rows)
        for task, task_rows in group_rows(rows, lambda row: row.task).items()
    }
    task = max(sorted(rows_by_task), key=lambda task: len(rows_by_task[task]))
    examples = {
        row.display_name: example
        for row in rows_by_task[task]
        if (example := details_reader.read_field(row, "example").example)
    }
    first_example = next(iter(examples.values()))
    caption = (
        f"{task}: the first test window of {first_example.column}, from "
        f"{first_example.start.replace('T', ' ')}, in original units. A single window is an "
        "illustration, not a measure of accuracy."
    )
    return Figure(f"forecasts {task}", caption, forecasts.plot_example_forecasts(examples))


def _build_rolling_figures(rows: list[ReportRow], details_reader: DetailsReader) -> Iterator[Block]:
    case_study_rows = select_first_row_per_model([row for row in rows if row.study == _CASE_STUDY])
    other_rows = select_first_row_per_model([row for row in rows if row.study != _CASE_STUDY])
    for row in (case_study_rows + other_rows)[:_MAX_ROLLING_FORECASTS]:
        if rolling_forecast := details_reader.read_field(row, "track").track:
            caption = (
                f"{row.display_name} on {row.task}: forecasts of {rolling_forecast.column} "
                f"{row.horizon} steps ahead, from consecutive test windows."
            )
            png = forecasts.plot_rolling_forecast(rolling_forecast)
            yield Figure(f"rolling {row.display_name} {row.task}", caption, png)
