"""The report: one HTML file that needs nothing else."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from barehand.report.plots import training_curves
from barehand.report.table import headline
from barehand.report.templates import render
from barehand.sources.sample import Reject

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


def render_page(
    title: str,
    metrics: dict[str, Any],
    galleries: Mapping[str, Gallery],
    sources: Mapping[str, SourceCounts],
    modules: Mapping[str, Path],
) -> str:
    return render(
        "index.html.jinja",
        title=title,
        table=headline(metrics),
        extractors=metrics["extractors"],
        galleries=galleries,
        sources=sources,
        modules={name: _read_module(folder) for name, folder in modules.items()},
    )


def _read_module(folder: Path) -> Module:
    pictures = [*sorted(folder.glob("*.png")), *folder.glob("live/plots/images/*.png")]
    return Module(
        json.loads((folder / "scores.json").read_text()),
        training_curves(folder),
        {path.stem: path.read_bytes() for path in pictures},
    )
