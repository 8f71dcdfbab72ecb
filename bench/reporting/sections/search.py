"""The results, history and parameter importance of the hyperparameter searches."""

from collections.abc import Iterator

from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import Block, Figure, Paragraph, Table, TableCell, make_table_cells
from bench.reporting.figures.studies import plot_importances, plot_search_history
from bench.reporting.rows import ReportRow
from bench.reporting.sections.interpretation import select_first_row_per_model
from bench.result_schema.details import TrialResult
from bench.result_schema.row import DEFAULT_VARIANT
from bench.text_format import COLUMN_TITLES, format_assignments, format_list, format_score

_MIN_IMPORTANCE_TRIALS = 20


def build_blocks(example_rows: list[ReportRow], details_reader: DetailsReader) -> Iterator[Block]:
    """Yield a table and figures of each model's first search among `example_rows`."""
    rows = select_first_row_per_model(
        [
            row
            for row in example_rows
            if row.variant == DEFAULT_VARIANT and details_reader.has_field(row, "trials")
        ]
    )
    if not rows:
        return
    searches = {row.display_name: details_reader.read_field(row, "trials").trials for row in rows}
    yield Table(
        "One search per model; each task is searched separately. Scores are on the validation "
        "split, in each model's validation metric. The first trial is the default configuration.",
        ["Model", "Task", "Trials", "Metric", "Default", "Best", "Selected settings"],
        [_build_search_row(row, searches[row.display_name]) for row in rows],
        text_columns=(0, 1, 3, 6),
    )
    caption = "The trials of those searches. A pruned trial shows its best score before pruning."
    yield Figure("search history", caption, plot_search_history(searches))

    long_searches, short_trial_counts = {}, {}
    for name, trials in searches.items():
        scored_trials = [trial for trial in trials if trial.value is not None]
        if len(scored_trials) >= _MIN_IMPORTANCE_TRIALS:
            long_searches[name] = scored_trials
        else:
            short_trial_counts[name] = len(scored_trials)
    if long_searches:
        yield from _build_importance_figure(long_searches)
    if short_trial_counts:
        subject = "these searches"
        if long_searches:
            subject = f"the searches of {format_list(short_trial_counts)}"
        yield Paragraph(
            f"The estimate requires at least {_MIN_IMPORTANCE_TRIALS} scored trials, and "
            f"{subject} have at most {max(short_trial_counts.values())}.",
            lead="Too few trials for parameter importance.",
        )


def _build_importance_figure(searches: dict[str, list[TrialResult]]) -> Iterator[Block]:
    # Imported here, because only long searches need Optuna.
    from bench.reporting.importance import compute_importances

    importances = {
        name: fractions
        for name, trials in searches.items()
        if (fractions := compute_importances(trials))
    }
    if importances:
        caption = (
            "Parameter importance by PED-ANOVA: how strongly each parameter separates the best "
            "25% of the trials from the rest. It is an approximate estimate from one search."
        )
        yield Figure("search importance", caption, plot_importances(importances))


def _build_search_row(row: ReportRow, trials: list[TrialResult]) -> list[TableCell]:
    complete_trials = [
        trial for trial in trials if trial.state == "complete" and trial.value is not None
    ]
    best_trial = min(complete_trials, key=lambda trial: trial.value or 0.0, default=None)
    states = [trial.state for trial in trials]
    notes = [f"{states.count(state)} {state}" for state in ("pruned", "failed") if state in states]
    settings = format_assignments(best_trial.params if best_trial else {})
    return make_table_cells(
        row.display_name,
        f"{row.task.dataset}, {row.horizon}",
        TableCell(str(len(trials)), note=", ".join(notes)),
        COLUMN_TITLES.get(row.val_metric, row.val_metric),
        format_score(trials[0].value),
        format_score(best_trial.value if best_trial else None),
        "the default" if best_trial is trials[0] else settings,
    )
