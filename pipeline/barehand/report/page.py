"""The report: one HTML file that needs nothing else."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from barehand.hand.sample import Reject
from barehand.pages import render
from barehand.report.figures import Section, write_csv
from barehand.report.plots import training_curves
from barehand.report.table import Table, headline, trained_and_shipped

# Each row of a gallery: an id, and a PNG for each column.
Gallery = dict[str, dict[str, bytes]]


class Module(NamedTuple):
    scores: dict[str, float]
    curves: bytes | None
    pictures: dict[str, bytes]


class SourceCounts(NamedTuple):
    domain: str
    splits: Mapping[str, int]
    rejects: Sequence[Reject]


class Outcome(NamedTuple):
    """What the gate made of the recovered rows."""

    translator: str
    splits: Counter[tuple[str, str]]  # the released rows, by source and split
    reasons: Counter[tuple[str, str]]  # the dropped ones, by source and reason
    released: Gallery
    dropped: Gallery
    table: str  # where the dropped ones are listed


def render_page(
    title: str,
    outcome: Outcome,
    metrics: dict[str, Any],
    galleries: Mapping[str, Gallery],
    sources: Mapping[str, SourceCounts],
    modules: Mapping[str, Path],
    is_paper_brief: bool = False,
) -> str:
    return render(
        "index.html.jinja",
        title=title,
        outcome=outcome,
        kept=_kept_by_source(outcome),
        comparison=trained_and_shipped(metrics),
        table=headline(metrics),
        extractors=metrics["extractors"],
        galleries=galleries,
        sources=sources,
        is_paper_brief=is_paper_brief,
        modules={name: _read_module(folder) for name, folder in modules.items()},
    )


def _kept_by_source(outcome: Outcome) -> Table:
    splits, rows = ("train", "val", "test"), []
    sources = sorted({source for source, _ in [*outcome.splits, *outcome.reasons]})
    for label, names in [*((source, [source]) for source in sources), ("all sources", sources)] if sources else []:
        kept = [sum(outcome.splits[name, split] for name in names) for split in splits]
        dropped = sum(count for (name, _), count in outcome.reasons.items() if name in names)
        share = sum(kept) / (sum(kept) + dropped)
        rows.append([label, *(f"{count:,}" for count in (*kept, dropped)), f"{share:.0%}"])
    return Table(["source", *splits, "dropped", "kept"], rows, [])


def _read_module(folder: Path) -> Module:
    pictures = [*sorted(folder.glob("*.png")), *folder.glob("live/plots/images/*.png")]
    return Module(
        json.loads((folder / "scores.json").read_text()),
        training_curves(folder),
        {path.stem: path.read_bytes() for path in pictures},
    )


def write_evidence(
    page: Path,
    title: str,
    sections: Sequence[Section],
    plots: Mapping[str, bytes] = {},
    galleries: Mapping[str, Gallery] = {},
    models: Mapping[str, Path] = {},
) -> None:
    csv = page.with_suffix(".csv")
    write_csv(sections, csv)
    curves = {name: png for name, folder in models.items() if (png := training_curves(folder))}
    parts = {"sections": sections, "plots": plots, "galleries": galleries, "curves": curves}
    page.write_text(render("evidence.html.jinja", title=title, csv=csv.name, **parts), "utf-8", errors="replace")
