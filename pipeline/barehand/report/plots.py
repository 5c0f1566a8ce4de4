"""Plots, as PNGs."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

EMBEDDED = 500  # images a set


def training_curves(model: Path) -> bytes | None:
    """Of a trained model's folder, if DVCLive wrote any there."""
    if not (curves := sorted(model.glob("live/plots/metrics/*.tsv"))):
        return None
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for path in curves:
        steps, values = np.loadtxt(path, skiprows=1, ndmin=2).T
        if (values > 0).any():
            axes.semilogy(steps, values, label=path.stem)
    axes.set(xlabel="step", ylabel="weighted loss")
    figure.legend(loc="outside right center", frameon=False)
    return _png(figure)


def embedding(features: Mapping[str, Mapping[str, np.ndarray]]) -> bytes:
    """Fig 8: t-SNE of some sets of images, in a panel for each extractor."""
    from sklearn.manifold import TSNE  # slow to import

    figure = Figure(figsize=(2 + 5 * len(features), 5), layout="constrained")
    for axes, (extractor, sets) in zip(
        figure.subplots(1, len(features), squeeze=False)[0], features.items(), strict=True
    ):
        shown = [members[:: -(-len(members) // EMBEDDED)] for members in sets.values()]
        ends = np.cumsum([len(members) for members in shown])
        places = TSNE(perplexity=min(30, (ends[-1] - 1) / 3), random_state=0).fit_transform(np.vstack(shown))
        for name, points, shape in zip(sets, np.split(places, ends[:-1]), "ox+^2s1", strict=False):
            axes.scatter(*points.T, s=16, alpha=0.7, marker=shape, label=name)
        axes.set(title=extractor, xticks=[], yticks=[])
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return _png(figure)


def sweep(name: str, values: Sequence[float], results: Mapping[str, Sequence[float]]) -> bytes:
    """A panel for each result, against a parameter's values."""
    figure = Figure(figsize=(3 * len(results), 2.8), layout="constrained")
    for axes, (title, found) in zip(figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True):
        axes.plot(values, found, marker="o")
        axes.set(xlabel=name, ylabel=title)
    return _png(figure)


def _png(figure: Figure) -> bytes:
    png = BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
