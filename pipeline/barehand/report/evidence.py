"""The evidence's page, and the CSV file beside it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from barehand.report.figures import Section, write_csv
from barehand.report.page import Gallery
from barehand.report.plots import training_curves
from barehand.report.templates import render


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
