"""Laying out a dataset as it will be published: shards, a card, Croissant metadata and a manifest."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from barehand.release.card import card
from barehand.release.croissant import croissant
from barehand.release.manifest import CARD, CROISSANT, File, Manifest
from barehand.release.rows import SCHEMA, released_row
from barehand.sources.crops import read_samples
from barehand.sources.domains import Catalogue
from barehand.store.shards import Row, read_rows, shards_in, write_shard


@dataclass
class Tally:
    rows: Counter[str] = field(default_factory=Counter)  # by split
    doubts: Counter[str] = field(default_factory=Counter)  # the rows that were left out, by their reasons


def build_release(
    catalogue: Catalogue, translated: Path, scored: Path, permitted: Collection[str], about: dict[str, Any], out: Path
) -> Manifest:
    """Release the crops that `scored` has scores for, except the doubtful ones."""
    rows: Counter[str] = Counter()
    sources = {}
    for name, source in catalogue.sources.items():
        tally = _write_source(catalogue, name, translated / name, scored / name, out)
        rows += tally.rows
        # Sources that add no rows are credited too: the model learned from them, or was scored on them.
        sources[name] = {
            "domain": source.domain,
            "role": source.role,
            "licence": source.licence,
            "permitted": name in permitted,
            "rows": tally.rows.total(),
            "doubtful": tally.doubts.total(),
            "doubts": dict(tally.doubts.most_common()),
        }

    out.mkdir(exist_ok=True)
    shards = [File.of(out, f"data/{shard.name}") for shard in shards_in(out / "data")]
    table = Manifest(shards, dict(rows), about | {"sources": sources})
    texts = {CARD: card(table), CROISSANT: croissant(table)}
    for path, text in texts.items():
        (out / path).write_bytes(text.encode())
    manifest = Manifest([*(File.of(out, path) for path in texts), *shards], table.rows, table.about)
    manifest.write_to(out)
    return manifest


def _write_source(catalogue: Catalogue, name: str, translated: Path, scored: Path, out: Path) -> Tally:
    """No shard mixes sources, so that a new version uploads only the sources that changed."""
    tally = Tally()
    for shard in shards_in(scored):
        rows = list(_released_rows(catalogue, translated / shard.name, shard))
        tally.doubts.update(row["doubt"] for row in rows if row["doubt"])
        kept = [row for row in rows if not row["doubt"]]
        for split in sorted({row["split"] for row in kept}):
            path = out / "data" / f"{split}-{name}-{shard.name}"
            tally.rows[split] += write_shard(path, SCHEMA, (row for row in kept if row["split"] == split))
    return tally


def _released_rows(catalogue: Catalogue, translated: Path, scored: Path) -> Iterator[Row]:
    for sample, scores in zip(read_samples([translated]), read_rows([scored]), strict=True):
        if catalogue.domain(sample) != "bare":
            yield released_row(sample, catalogue.sources[sample.source], catalogue.split(sample)) | scores
