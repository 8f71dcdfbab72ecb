"""The score table of each study."""

from collections.abc import Iterator, Mapping, Sequence

from bench.reporting.comparison_groups import ComparisonGroup
from bench.reporting.document import Block, Heading, Table, TableCell, make_table_cells
from bench.reporting.leaderboard import ACCURACY_METRICS
from bench.reporting.reference_scores import get_reference_scores
from bench.reporting.rows import Task, get_distinct_values
from bench.reporting.sections.accuracy import make_mean_score_cell
from bench.reporting.study import Study, collect_studies
from bench.text_format import COLUMN_TITLES, format_assignments, format_list, format_score

EFFECT_COLUMNS = ("Change", "95% interval", "Verdict")


def build_blocks(group: ComparisonGroup) -> Iterator[Block]:
    """Yield a heading and a score table, without significance tests, for each study."""
    for study in collect_studies(group):
        yield Heading(study.title)
        yield build_study_table(study, {})


def build_study_table(
    study: Study, effect_cells: Mapping[tuple[Task, str], Sequence[TableCell]], note: str = ""
) -> Table:
    """Build the table of a study's scores.

    Args:
        study: The study.
        effect_cells: The cells of `EFFECT_COLUMNS` by task and variant. If it is empty, those
            columns are omitted.
        note: A sentence to add to the caption.

    Returns:
        A table with one row per task and variant.
    """
    has_multiple_tasks = len(study.tasks) > 1
    effect_columns = EFFECT_COLUMNS if effect_cells else ()
    table_rows = []
    for task in study.tasks:
        seed_count = len({row.seed for row in study.rows if row.task == task})
        task_labels = [f"{task.dataset}, {task.horizon}"] * has_multiple_tasks
        for variant, rows in study.get_rows_by_variant(task).items():
            scores = [make_mean_score_cell(rows, name, seed_count, []) for name in ACCURACY_METRICS]
            effects = effect_cells.get((task, variant), [""] * len(effect_columns))
            table_rows.append(make_table_cells(*task_labels, variant, *scores, *effects))

    label_columns = ["Dataset, horizon"] * has_multiple_tasks + ["Variant"]
    header = [*label_columns, *(COLUMN_TITLES[name] for name in ACCURACY_METRICS), *effect_columns]
    has_multiple_seeds = len(get_distinct_values(study.rows, "seed")) > 1
    default_settings = format_assignments(study.default_settings)
    sentences = [
        f"{study.title}." if has_multiple_tasks else f"{study.title}, on {study.tasks[0]}.",
        "Mean ± standard error over seeds." if has_multiple_seeds else "One seed.",
        note,
        f"The default has {default_settings}." if default_settings else "",
        *_describe_reference_scores(study),
    ]
    return Table(
        " ".join(filter(None, sentences)),
        header,
        table_rows,
        name=f"study {study.title}",
        text_columns=(*range(len(label_columns)), *[len(header) - 1] * bool(effect_columns)),
    )


def _describe_reference_scores(study: Study) -> Iterator[str]:
    for row in {(row.task, row.variant): row for row in study.rows if row.is_scored}.values():
        if scores := get_reference_scores(row, ACCURACY_METRICS):
            values = format_list(
                f"{COLUMN_TITLES[score.metric]} {format_score(score.value)}" for score in scores
            )
            source = ", ".join(filter(None, scores[0].source))
            yield f"Published for {row.variant} on {row.task}: {values} ({source})."
