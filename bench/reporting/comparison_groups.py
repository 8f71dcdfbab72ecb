"""Splits a result table into groups of rows that may be compared with one another."""

from collections import Counter
from dataclasses import dataclass, replace

import pandas as pd

from bench.reporting.benchmarks.catalog import BENCHMARKS, Benchmark, get_baseline_scores
from bench.reporting.row_exclusion import find_current_versions, set_aside_outdated_rows
from bench.reporting.rows import (
    ReportRow,
    get_distinct_values,
    group_rows,
    is_cost_only,
    make_report_rows,
)
from bench.result_schema.row import DEFAULT_VARIANT
from bench.text_format import format_list

# Rows of one dataset that have one lookback and data hash, and one stride per horizon.
type _Partition = list[ReportRow]


@dataclass(frozen=True)
class ComparisonGroup:
    """Rows of one budget, protocol and lookback, with one stride and data hash per task.

    On a public benchmark, each task has its own lookback.
    """

    title: str
    rows: list[ReportRow]
    benchmark: Benchmark | None = None

    @property
    def is_study_suite(self) -> bool:
        """Whether most rows belong to studies, so that models need not have the same cells."""
        return 2 * sum(bool(row.study) for row in self.rows) > len(self.rows)


def split_comparison_groups(table: pd.DataFrame) -> list[ComparisonGroup]:
    """Assign every row of a result table to exactly one group.

    Args:
        table: The result table.

    Returns:
        The groups, largest first. Rows of outdated code or settings have status "set aside".
    """
    all_rows = make_report_rows(table)
    current_versions = find_current_versions(all_rows)
    groups = []
    for (benchmark, budget, protocol, lookback), rows in group_rows(all_rows, _get_setup).items():
        title_parts = {
            "{} tasks": benchmark and benchmark.title,
            "{} budget": budget,
            "lookback {}": lookback,
            "protocol {}": protocol,
        }
        base_title = ", ".join(text.format(value) for text, value in title_parts.items() if value)
        rows_by_dataset = group_rows(
            _prepare_benchmark_rows(rows) if benchmark else rows, lambda row: row.dataset
        )
        datasets = list(map(_partition_dataset_rows, rows_by_dataset.values()))
        for index in range(max(map(len, datasets))):
            descriptions, member_rows = [], []
            for partitions in datasets:
                if index < len(partitions):
                    member_rows += partitions[index]
                    if len(partitions) > 1:
                        descriptions.append(_describe_partition(partitions, index))
            if benchmark and descriptions:
                descriptions = [format_list(descriptions, 3)]
            title = "; ".join([base_title, *descriptions])
            member_rows = set_aside_outdated_rows(member_rows, current_versions)
            groups.append(ComparisonGroup(title, member_rows, benchmark))
    return sorted(groups, key=lambda group: -len(group.rows))


def _get_setup(row: ReportRow) -> tuple[Benchmark | None, str, int | None, int | None]:
    """Return the benchmark, budget, protocol and lookback that the row's group shares."""
    benchmark = BENCHMARKS.get(row.benchmark)
    if benchmark and row.dataset in get_baseline_scores(benchmark, "mase"):
        return benchmark, row.budget, row.protocol, None
    return None, row.budget, row.protocol, row.lookback


def _prepare_benchmark_rows(rows: list[ReportRow]) -> list[ReportRow]:
    """Make study variants ordinary models, and order the rows by the command that ran them.

    The tests of a study need many windows. The order keeps the rows of one command in one group
    when tasks were run with several lookbacks.
    """
    row_counts = Counter(row.command for row in rows)
    rows = sorted(rows, key=lambda row: (-row_counts[row.command], row.command))
    return [replace(row, study="") for row in rows]


def _partition_dataset_rows(rows: list[ReportRow]) -> list[_Partition]:
    """Partition one dataset's rows by lookback, data hash and stride.

    A budget may give each horizon a different stride, and cost-only cells another.
    """
    finished_rows = (row for row in rows if row.status == "finished")
    finished_batches = group_rows(
        finished_rows, lambda row: (row.lookback, row.stride, row.data_hash)
    )
    batches = sorted(finished_batches.values(), key=lambda batch: -len(batch))
    # An unfinished cell may lack a stride or data hash, so it is assigned last.
    unfinished_rows = (row for row in rows if row.status != "finished")
    batches += group_rows(
        unfinished_rows,
        lambda row: (row.study, row.horizon, row.lookback, row.stride, row.data_hash),
    ).values()
    partitions: list[_Partition] = []
    for batch in batches:
        partition = _find_partition(batch, partitions)
        if partition is None:
            partitions.append(batch)
        else:
            partition += batch
    return partitions


def _find_partition(batch: list[ReportRow], partitions: list[_Partition]) -> _Partition | None:
    first_row = batch[0]
    if first_row.study and first_row.status != "finished" and partitions:
        # An unfinished study cell may be cost-only, so it never starts a new partition.
        matches = (
            partition
            for partition in partitions
            if first_row.stride in get_distinct_values(partition, "stride")
        )
        return next(matches, partitions[0])
    return next((partition for partition in partitions if _is_compatible(batch, partition)), None)


def _get_comparison_key(row: ReportRow) -> tuple[int, bool, str]:
    """Rows with equal keys are compared. A study of the default variant is compared with none."""
    default_variant_study = row.study if row.variant == DEFAULT_VARIANT else ""
    return row.horizon, is_cost_only(row), default_variant_study


def _is_compatible(batch: list[ReportRow], partition: _Partition) -> bool:
    stride, data_hash = batch[0].stride, batch[0].data_hash
    if data_hash and data_hash not in (get_distinct_values(partition, "data_hash") or [data_hash]):
        return False
    lookback = batch[0].lookback
    if lookback and get_distinct_values(partition, "lookback") not in ([], [lookback]):
        return False
    keys = set(map(_get_comparison_key, batch))
    compared_rows = (row for row in partition if _get_comparison_key(row) in keys)
    return not stride or get_distinct_values(compared_rows, "stride") in ([], [stride])


def _describe_partition(partitions: list[_Partition], index: int) -> str:
    rows = partitions[index]
    text = f"{rows[0].task.dataset} at stride {format_list(get_distinct_values(rows, 'stride'))}"
    if len({partition[0].lookback for partition in partitions}) > 1:
        text = f"{rows[0].task.dataset} at lookback {rows[0].lookback}"
    data_hashes = get_distinct_values((partition[0] for partition in partitions), "data_hash")
    return f"{text}, data {rows[0].data_hash[:8]}" if len(data_hashes) > 1 else text
