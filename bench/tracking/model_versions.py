"""The source hashes and weights revisions that a suite requested last, as experiment tags.

Unlike the plan, which each command replaces, the tags persist for models that it omits.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping

from bench.result_schema.row import ResultRow


def _get_versions_by_tag(row: ResultRow) -> dict[str, str]:
    # MLflow restricts the characters of a tag's key, so the names are hashed.
    model, variant = (hashlib.sha256(s.encode()).hexdigest()[:16] for s in (row.model, row.variant))
    return {
        f"decobench.source_hash.{model}": row.source_hash,
        f"decobench.weights_revision.{model}.{variant}": row.weights_revision,
    }


def make_version_tags(
    planned_rows: Iterable[ResultRow], stored_tags: Mapping[str, str]
) -> dict[str, str]:
    """Return the experiment tags to set, so that the versions of a plan become current.

    Args:
        planned_rows: The plan's rows. Those of an unavailable dataset request nothing.
        stored_tags: The experiment's present tags.
    """
    # One plan may use a class name from two files, as two variants, so a tag holds a list.
    versions_by_tag = defaultdict(set)
    for row in planned_rows:
        if row.cell_id:
            for tag, version in _get_versions_by_tag(row).items():
                versions_by_tag[tag].add(version)
    tags = {tag: json.dumps(sorted(versions)) for tag, versions in versions_by_tag.items()}
    return {tag: value for tag, value in tags.items() if value != stored_tags.get(tag, '[""]')}


def has_current_version(row: ResultRow, experiment_tags: Mapping[str, str]) -> bool:
    """Return whether `row` has the source hash and the weights revision requested last."""
    return not row.cell_id or all(
        version in json.loads(experiment_tags[tag])
        for tag, version in _get_versions_by_tag(row).items()
        if tag in experiment_tags
    )
