"""Laying out a dataset as it will be published: shards, a card and a manifest."""

from collections import Counter
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from barehand.release.manifest import MANIFEST, File, Manifest
from barehand.release.rows import SCHEMA, released_row
from barehand.sources.crops import read_samples
from barehand.sources.domains import Catalogue
from barehand.store.files import sha256
from barehand.store.shards import shards_in, write_shard


def build_release(catalogue: Catalogue, translated: Path, about: dict[str, Any], out: Path) -> None:
    """Release the recovered crops of every source that is not only for testing."""
    rows: Counter[str] = Counter()
    sources = {}
    for name, source in catalogue.sources.items():
        written: Counter[str] = Counter()
        if source.role != "test":
            written = _write_source(catalogue, name, translated / name, out)
        rows += written
        # Sources that add no rows are credited too: the model learned from them, or was scored on them.
        sources[name] = {
            "domain": source.domain,
            "role": source.role,
            "licence": source.licence,
            "rows": written.total(),
        }

    about = about | {"sources": sources}
    templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
    out.mkdir(exist_ok=True)
    (out / "README.md").write_text(templates.get_template("card.md.jinja").render(**about, rows=rows) + "\n")
    paths = [out / "README.md", *shards_in(out / "data")]
    files = [File(path.relative_to(out).as_posix(), sha256(path), path.stat().st_size) for path in paths]
    (out / MANIFEST).write_bytes(Manifest(files, dict(rows), about).to_json())


def _write_source(catalogue: Catalogue, name: str, table: Path, out: Path) -> Counter[str]:
    """No shard mixes sources, so that a new version uploads only the sources that changed."""
    source = catalogue.sources[name]
    written: Counter[str] = Counter()
    for shard in shards_in(table):
        samples = [sample for sample in read_samples([shard]) if catalogue.domain(sample) != "bare"]
        for split in sorted(set(map(catalogue.split, samples))):
            rows = (released_row(sample, source, split) for sample in samples if catalogue.split(sample) == split)
            written[split] += write_shard(out / "data" / f"{split}-{name}-{shard.name}", SCHEMA, rows)
    return written
