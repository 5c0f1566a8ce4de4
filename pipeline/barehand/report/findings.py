"""What `recover` did to each file and frame: a table, a preview page and a summary."""

from collections import Counter
from collections.abc import Iterable
from heapq import heappush, heappushpop
from pathlib import Path
from typing import NamedTuple

from barehand.progress import plural
from barehand.report.spreadsheets import spreadsheet
from barehand.report.templates import render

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
        files, frames = (plural(self.counts[f"{noun}s"], noun) for noun in ("file", "frame"))
        outcomes = "{changed} changed, {doubtful} doubtful, {empty} with no hand found".format_map(self.counts)
        return f"{files}, {frames}: {outcomes}."


def write_findings(records: Iterable[FileRecord], out: Path) -> Summary:
    """Rows are written as files finish; only the worst few are kept in memory."""
    summary = Summary(Counter(), {})
    worst: list[tuple[tuple[bool, float], str, Finding, Path]] = []
    with spreadsheet(out / TABLE) as write:
        write(["file", *Finding._fields, "error"])
        for name, findings, thumbnail, error in records:
            if error:
                summary.errors[name] = error
                write([name, *[""] * len(Finding._fields), error])
                continue
            summary.counts.update(files=1, frames=len(findings))
            for row in findings:
                summary.counts.update(changed=row.changed_pixels > 0, doubtful=bool(row.doubt), empty=not row.hands)
                write([name, *(round(v, 5) if isinstance(v, float) else v for v in row), ""])
            if thumbnail:
                row = max((row for row in findings if row.changed_pixels), key=lambda row: row.badness)
                (heappush if len(worst) < PREVIEWED_FILES else heappushpop)(worst, (row.badness, name, row, thumbnail))

    shown = [(name, row, thumbnail.read_bytes()) for _, name, row, thumbnail in sorted(worst, reverse=True)]
    page = render("preview.html.jinja", title="Recovered hands", summary=summary, shown=shown, table=TABLE)
    (out / PREVIEW).write_text(page, encoding="utf-8", errors="replace")
    return summary
