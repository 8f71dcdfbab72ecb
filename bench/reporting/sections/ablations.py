"""The studies of a full report: variant effects, parameter sweeps and tests between horizons."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean, stdev

from bench.reporting.details_reader import DetailsReader
from bench.reporting.document import (
    Block,
    Figure,
    Heading,
    Paragraph,
    Table,
    TableCell,
    make_table_cells,
)
from bench.reporting.figures.studies import EffectInterval, SweepPoint, plot_effects, plot_sweep
from bench.reporting.pairwise_tests import NO_EFFECT_VERDICT, VariantEffect, VariantEffects
from bench.reporting.rows import (
    ReportRow,
    compute_mean,
    compute_standard_error,
    group_rows,
    parse_settings,
)
from bench.reporting.sections.studies import build_study_table
from bench.reporting.significance import ErrorDifference, run_paired_t_test
from bench.reporting.study import Study, is_number
from bench.result_schema.row import DEFAULT_VARIANT
from bench.text_format import (
    COLUMN_TITLES,
    MISSING_VALUE_TEXT,
    STANDARDIZED_METRIC_TITLES,
    format_count,
    format_interval,
    format_list,
    format_p_value,
    format_percent,
    format_score,
    format_standard_error,
)

type StudyEffects = Sequence[tuple[Study, VariantEffects]]

MAX_PLOTTED_TASKS = 8
_SIGNIFICANT_VERDICTS = ("worse", "better")


def build_overview_blocks(study_effects: StudyEffects) -> Iterator[Block]:
    """Yield the counts of all verdicts and a table with one row per study, for the summary."""
    verdicts = [effect.verdict for _, effects in study_effects for effect in effects.values()]
    if not verdicts:
        return
    counts = {
        "significantly worse": verdicts.count("worse"),
        "significantly better": verdicts.count("better"),
        "inconclusive": sum(verdict.startswith("perhaps") for verdict in verdicts),
        "without a detectable effect": verdicts.count(NO_EFFECT_VERDICT),
    }
    counts["not tested"] = len(verdicts) - sum(counts.values())
    count_text = format_list(f"{count} {label}" for label, count in counts.items() if count)
    total_text = format_count(len(verdicts), "comparison")
    text = f"Of {total_text} of a variant with its default model: {count_text}."
    yield Paragraph(text, lead="Ablations.")
    if counts["not tested"] == len(verdicts):
        return
    yield Table(
        "The change in error of the variants that differ from the default model. An effect that "
        "was not detected may still exist: see the confidence intervals under Studies.",
        ["Study", "Worse", "Better", "No detectable effect"],
        [_build_overview_row(study, effects) for study, effects in study_effects if effects],
        text_columns=(0, 1, 2),
    )


def _build_overview_row(study: Study, effects: VariantEffects) -> list[TableCell]:
    no_effect_count = sum(effect.verdict == NO_EFFECT_VERDICT for effect in effects.values())
    return make_table_cells(
        study.title,
        *(_format_effects(study, effects, direction) for direction in _SIGNIFICANT_VERDICTS),
        f"{no_effect_count} of {len(effects)}",
    )


def _format_effects(study: Study, effects: VariantEffects, direction: str) -> str:
    """List the effects in `direction`, "worse" or "better", largest first."""
    sorted_effects = sorted(effects.items(), key=lambda item: -abs(item[1].relative_change or 0))
    return format_list(
        (
            "perhaps " * (effect.verdict != direction)
            + f"{variant} {format_percent(effect.relative_change, '+')}"
            + f" ({task.dataset}, {task.horizon})" * (len(study.tasks) > 1)
            for (task, variant), effect in sorted_effects
            if effect.verdict.removeprefix("perhaps ").startswith(direction)
        ),
        max_items=4,
    )


def build_blocks(study_effects: StudyEffects, details_reader: DetailsReader) -> Iterator[Block]:
    """Yield each study's score table, its figure and its tests between horizons."""
    if any(effects for _, effects in study_effects):
        yield Paragraph(
            "Each variant is compared with the default model, paired by seed. The confidence "
            "interval accounts for the variance over seeds and for overlapping test windows. "
            "The verdicts worse and better are significant after Holm's correction over the "
            "study's variants. Perhaps means that the interval excludes zero, but the effect is "
            "not significant after that correction or was measured with one seed."
        )
    for study, effects in study_effects:
        yield Heading(study.title)
        note = f"The change is in {STANDARDIZED_METRIC_TITLES[study.metric]}." if effects else ""
        cells = {key: _build_effect_cells(effect, study.metric) for key, effect in effects.items()}
        yield build_study_table(study, cells, note)
        if study.swept_setting:
            yield from _build_sweep_figure(study, study.swept_setting, details_reader)
        else:
            yield from _build_effect_figure(study, effects)
        yield from _build_horizon_table(study)


def _build_effect_cells(effect: VariantEffect, metric: str) -> list[TableCell]:
    difference = effect.test_result.difference
    change = format_percent(effect.relative_change, "+")
    if isinstance(difference, str):
        # Without errors by window, the change comes from the result column, not standardized CRPS.
        is_from_column = metric != "mse" and effect.relative_change
        note = f"{COLUMN_TITLES[metric]} column" if is_from_column else ""
        return make_table_cells(
            TableCell(change, note=note), "", TableCell(effect.verdict, style="muted")
        )
    verdict = TableCell(effect.verdict, style="alert" if effect.verdict == "worse" else "")
    return make_table_cells(change, format_interval(*difference.relative_interval), verdict)


def _describe_task_limit(study: Study) -> str:
    is_truncated = len(study.tasks) > MAX_PLOTTED_TASKS
    return f" Only the first {MAX_PLOTTED_TASKS} tasks are shown." if is_truncated else ""


def _build_effect_figure(study: Study, effects: VariantEffects) -> Iterator[Block]:
    intervals: dict[str, dict[str, EffectInterval]] = {}
    for (task, variant), effect in effects.items():
        difference = effect.test_result.difference
        if isinstance(difference, ErrorDifference) and task in study.tasks[:MAX_PLOTTED_TASKS]:
            intervals.setdefault(str(task), {})[variant] = EffectInterval(
                difference.relative_change,
                *difference.relative_interval,
                is_significant=effect.verdict in _SIGNIFICANT_VERDICTS,
            )
    if intervals:
        caption = (
            f"{study.title}. Changes with 95% confidence intervals; filled points are significant."
        )
        png = plot_effects(study.variants, intervals, STANDARDIZED_METRIC_TITLES[study.metric])
        yield Figure(f"study {study.title}", caption + _describe_task_limit(study), png)


def _build_sweep_figure(
    study: Study, setting: str, details_reader: DetailsReader
) -> Iterator[Block]:
    curves: dict[tuple[str, str], list[SweepPoint]] = {}
    for task in study.tasks[:MAX_PLOTTED_TASKS]:
        for variant, variant_rows in study.get_rows_by_variant(task).items():
            rows = [row for row in variant_rows if row.is_scored]
            if not rows:
                continue
            stored_value = parse_settings(rows[0], "settings").get(setting)
            setting_value = study.swept_values.get(variant, stored_value)
            if not is_number(setting_value):
                continue
            for quantity, values in _read_measurements(rows, study.metric, details_reader).items():
                if (mean := compute_mean(values)) is not None:
                    error = compute_standard_error(values) or 0.0
                    point = SweepPoint(setting_value, mean, error, variant == DEFAULT_VARIANT)
                    curves.setdefault((str(task), quantity), []).append(point)
    if curves:
        caption = f"{study.title}. Sweep of {setting}.{_describe_task_limit(study)}"
        yield Figure(f"study {study.title}", caption, plot_sweep(setting, curves))


def _read_measurements(
    rows: list[ReportRow], metric: str, details_reader: DetailsReader
) -> dict[str, list[float | None]]:
    """Return the values of `metric` and of each diagnostic, by axis label."""
    measurements = {COLUMN_TITLES[metric]: [row.get_value(metric) for row in rows]}
    for row in rows:
        if details_reader.has_field(row, "diagnostics"):
            for name, value in details_reader.read_field(row, "diagnostics").diagnostics.items():
                measurements.setdefault(name, []).append(value)
    return measurements


def _build_horizon_table(study: Study) -> Iterator[Block]:
    """Yield paired t-tests of the default variant between adjacent horizons."""
    default_rows = (row for row in study.rows if row.is_scored and row.variant == DEFAULT_VARIANT)
    rows_by_task = group_rows(default_rows, lambda row: row.task)
    table_rows = []
    for shorter, longer in pairwise(sorted(rows_by_task)):
        longer_by_seed = {row.seed: row for row in rows_by_task[longer]}
        pairs = [
            (row, longer_by_seed[row.seed])
            for row in rows_by_task[shorter]
            if row.seed in longer_by_seed
        ]
        if shorter.dataset == longer.dataset and len(pairs) > 1:
            labels = (shorter.dataset, f"{shorter.horizon}, {longer.horizon}", len(pairs))
            table_rows += [
                make_table_cells(*labels, *_build_t_test_cells(pairs, metric))
                for metric in ("mse", "mae")
            ]
    if table_rows:
        yield Table(
            f"{study.title}. Two horizons paired by seed, as mean ± standard deviation, with a "
            "two-sided t-test. The test accounts for the variance over seeds, but not for the "
            "choice of test period.",
            ["Dataset", "Horizons", "Seeds", "Metric", "Shorter", "Longer", "t", "p"],
            table_rows,
            name=f"horizons {study.title}",
            text_columns=(0, 1, 3),
        )


def _build_t_test_cells(pairs: list[tuple[ReportRow, ReportRow]], metric: str) -> list[TableCell]:
    samples = [[row.get_value(metric) for row in rows] for rows in zip(*pairs, strict=True)]
    score_cells = [
        TableCell(format_score(fmean(scores)), format_standard_error(stdev(scores)))
        for scores in samples
    ]
    test_texts = [MISSING_VALUE_TEXT] * 2
    if result := run_paired_t_test(*samples):
        statistic, p_value = result
        test_texts = [f"{statistic:.2f}", format_p_value(p_value)]
    return make_table_cells(COLUMN_TITLES[metric], *score_cells, *test_texts)
