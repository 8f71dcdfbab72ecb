"""The result of a check, formatted for the terminal, as Markdown and as JUnit XML."""

from dataclasses import dataclass
from xml.etree import ElementTree

import pandas as pd

from bench.reporting.document import Document, Section, Table, make_table_cells
from bench.reporting.gate.baseline import TIMING_COLUMNS
from bench.reporting.render.markdown import render_markdown
from bench.text_format import format_count

_HEADER = ["Cell", "Quantity", "Baseline", "Now", "Change", "Tolerance", "Verdict"]
# Smaller changes are rounding differences, and are not listed.
_MIN_LISTED_TOLERANCE_FRACTION = 0.1


@dataclass(frozen=True)
class Finding:
    """The comparison of one quantity of one cell. All strings are for display."""

    cell: str
    quantity: str
    expected: str
    actual: str
    failure_reason: str = ""  # empty if the quantity passes
    change: str = ""
    tolerance: str = ""
    tolerance_fraction: float = 0.0  # the absolute change divided by the tolerance

    @property
    def status(self) -> str:
        return self.failure_reason or ("not gated" if self.quantity in TIMING_COLUMNS else "holds")

    def to_table_row(self) -> list[str]:
        """Return one string for each column of the verdict's tables."""
        values = [self.expected, self.actual, self.change, self.tolerance]
        return [self.cell, self.quantity, *values, self.status]

    def __str__(self) -> str:
        return f"{self.quantity}: {self.expected} -> {self.actual} ({self.status})"


@dataclass(frozen=True)
class Verdict:
    """All findings of a check."""

    findings: list[Finding]
    failure_hint: str = ""  # appended to the summary of a failed check

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.failure_reason]

    @property
    def is_passing(self) -> bool:
        return not self.failures

    @property
    def summary(self) -> str:
        total = format_count(len({finding.cell for finding in self.findings}), "cell")
        if self.is_passing:
            return f"The gate holds: {total} checked against the baseline."
        failed_count = len({finding.cell for finding in self.failures})
        return f"The gate fails in {failed_count} of {total}. {self.failure_hint}".rstrip()

    @property
    def changes(self) -> pd.DataFrame:
        """A display table of the failures, then the largest changes within tolerance."""
        return _make_display_table(self._select_changes())

    @property
    def timings(self) -> pd.DataFrame:
        """A display table of each cell's timings, which never fail the gate."""
        return _make_display_table(self._select_timings())

    def render_markdown(self) -> str:
        """Return the summary, the changes and the timings as a Markdown document."""
        caption = "A change beyond the tolerance fails."
        if self.failures:
            caption += " If it is intended, record it with --update."
        sections = []
        for title, findings, table_caption, collapsed_title in (
            ("Changes", self._select_changes(), caption, ""),
            ("Timings", self._select_timings(), "Timings never fail the gate.", "Seconds per cell"),
        ):
            rows = [make_table_cells(*finding.to_table_row()) for finding in findings]
            table = Table(
                table_caption,
                _HEADER,
                rows,
                text_columns=(0, 1, 6),
                collapsed_title=collapsed_title,
            )
            if rows:
                sections.append(Section(title, [table]))
        return render_markdown(Document("Regression gate", self.summary, sections))

    def render_junit(self) -> str:
        """Return a JUnit XML document with one test case for each cell."""
        findings_by_cell: dict[str, list[Finding]] = {}
        for finding in self.findings:
            findings_by_cell.setdefault(finding.cell, []).append(finding)
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", name="regression gate", errors="0")
        suite.extend([_make_test_case(*item) for item in findings_by_cell.items()])
        for name, path in (("tests", "*"), ("failures", "*/failure"), ("skipped", "*/skipped")):
            suite.set(name, str(len(suite.findall(path))))
        ElementTree.indent(root)
        return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"

    def _select_changes(self) -> list[Finding]:
        within_tolerance = [
            finding
            for finding in self.findings
            if not finding.failure_reason
            and finding.tolerance_fraction >= _MIN_LISTED_TOLERANCE_FRACTION
        ]
        within_tolerance.sort(key=lambda finding: -finding.tolerance_fraction)
        return self.failures + within_tolerance

    def _select_timings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.quantity in TIMING_COLUMNS]


def _make_display_table(findings: list[Finding]) -> pd.DataFrame:
    rows = [finding.to_table_row() for finding in findings]
    return pd.DataFrame(rows, columns=_HEADER, dtype="str")


def _make_test_case(cell: str, findings: list[Finding]) -> ElementTree.Element:
    case = ElementTree.Element("testcase", classname="gate", name=_sanitize_xml_text(cell))
    lines = [_sanitize_xml_text(str(finding)) for finding in findings]
    failure_lines = [
        line for line, finding in zip(lines, findings, strict=True) if finding.failure_reason
    ]
    if failure_lines:
        failure = ElementTree.SubElement(case, "failure", message=failure_lines[0])
        failure.text = "\n".join(failure_lines)
    elif findings[0].actual == "skipped":
        ElementTree.SubElement(case, "skipped")
    ElementTree.SubElement(case, "system-out").text = "\n".join(lines)
    return case


def _sanitize_xml_text(text: str) -> str:
    """Replace control characters, such as ANSI color codes, which XML does not allow."""
    return "".join(char if char.isprintable() else " " for char in text)
