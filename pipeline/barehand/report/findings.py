"""What `recover` did to each file and frame: a table, a preview page and a summary."""

import csv
from collections import Counter
from collections.abc import Iterable
from heapq import heappush, heappushpop
from pathlib import Path
from typing import NamedTuple

from barehand.report.templates import render
from barehand.store.files import atomic

TABLE = "recovery.csv"
PREVIEW = "recovery.html"
PREVIEWED_FILES = 100


class Finding(NamedTuple):
    """Shares and drift are in hand sizes, and are those of the frame's worst hand."""

    frame: int
    hands: int
    changed_pixels: int
    changed_share: float
    drift: float | None
    doubt: str

    @property
    def badness(self) -> tuple[bool, float]:
        return bool(self.doubt), self.changed_share + 5 * (self.drift or 0)


class FileRecord(NamedTuple):
    name: str
    findings: list[Finding]
    thumbnail: Path | None = None
    error: str = ""


class Summary(NamedTuple):
    counts: Counter[str]
    errors: dict[str, str]

    def __str__(self) -> str:
        return (
            "{files} files, {frames} frames: {changed} changed, {doubtful} doubtful, {empty} with no hand found."
        ).format_map(self.counts)


def write_findings(records: Iterable[FileRecord], out: Path) -> Summary:
    """Rows are written as files finish; only the worst few are kept in memory."""
    summary = Summary(Counter(), {})
    worst: list[tuple[tuple[bool, float], str, Finding, Path]] = []
    # With a byte-order mark, so that spreadsheets read the names' accents.
    with atomic(out / TABLE) as partial, partial.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
        table = csv.writer(file)
        table.writerow(["file", *Finding._fields, "error"])
        for name, findings, thumbnail, error in records:
            if error:
                summary.errors[name] = error
                table.writerow([_as_text(name), *[""] * len(Finding._fields), _as_text(error)])
                continue
            summary.counts.update(files=1, frames=len(findings))
            for row in findings:
                summary.counts.update(changed=row.changed_pixels > 0, doubtful=bool(row.doubt), empty=not row.hands)
                table.writerow([_as_text(name), *(round(v, 5) if isinstance(v, float) else v for v in row), ""])
            if thumbnail:
                row = max((row for row in findings if row.changed_pixels), key=lambda row: row.badness)
                (heappush if len(worst) < PREVIEWED_FILES else heappushpop)(worst, (row.badness, name, row, thumbnail))

    shown = [(name, row, thumbnail.read_bytes()) for _, name, row, thumbnail in sorted(worst, reverse=True)]
    page = render("preview.html.jinja", title="Recovered hands", summary=summary, shown=shown, table=TABLE)
    (out / PREVIEW).write_text(page, encoding="utf-8", errors="replace")
    return summary


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
