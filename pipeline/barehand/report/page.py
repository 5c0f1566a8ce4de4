"""The report: one HTML file that needs nothing else."""

import json
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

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
    curves = sorted(folder.glob("live/plots/metrics/*.tsv"))
    return Module(
        json.loads((folder / "scores.json").read_text()),
        _plot(curves) if curves else None,
        {path.stem: path.read_bytes() for path in pictures},
    )


def _plot(curves: Sequence[Path]) -> bytes:
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for path in curves:
        steps, values = np.loadtxt(path, skiprows=1, ndmin=2).T
        if (values > 0).any():
            axes.semilogy(steps, values, label=path.stem)
    axes.set(xlabel="step", ylabel="weighted loss")
    figure.legend(loc="outside right center", frameon=False)
    png = BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
