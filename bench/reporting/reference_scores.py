"""The scores that papers publish, keyed by the result columns that they compare with."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from bench.reporting.rows import ReportRow

_KEY_COLUMNS = ("model", "variant", "dataset", "lookback", "horizon")


class ReferenceSource(NamedTuple):
    """A paper's table, with any limit on its comparability."""

    title: str
    caveat: str


class ReferenceScore(NamedTuple):
    """One published value of the result column `metric`."""

    source: ReferenceSource
    metric: str
    value: float


def get_reference_scores(row: ReportRow, metrics: tuple[str, ...]) -> list[ReferenceScore]:
    """Return the published values of `metrics` for the model, task and lookback of `row`."""
    # A user's file may have the name of a catalogue dataset but other content.
    if row.data_origin != "catalogue":
        return []
    key = tuple(str(row.get_value(column)) for column in _KEY_COLUMNS)
    return [score for score in _load_reference_scores().get(key, []) if score.metric in metrics]


@cache
def _load_reference_scores() -> dict[tuple[str, ...], list[ReferenceScore]]:
    text = files("bench.reporting").joinpath("published.csv").read_text("utf-8")
    scores: dict[tuple[str, ...], list[ReferenceScore]] = {}
    for record in csv.DictReader(text.splitlines()):
        source = ReferenceSource(record["source"], record["caveat"])
        score = ReferenceScore(source, record["metric"], float(record["value"]))
        scores.setdefault(tuple(record[column] for column in _KEY_COLUMNS), []).append(score)
    return scores
