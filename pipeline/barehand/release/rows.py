"""The table of a released dataset. Pictures are in the form that Hugging Face `datasets` decodes."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from barehand.config import Source
from barehand.media.images import encode_png
from barehand.release.manifest import verify
from barehand.sources import sample as samples
from barehand.sources.sample import Sample
from barehand.store.shards import Row, read_rows

PICTURES = ("image", "matte", "mask", "inside")
LABELS = [field for field in samples.SCHEMA if field.name not in samples.PICTURES]
SCHEMA = pa.schema(
    [
        *LABELS,
        *((name, pa.string()) for name in ("split", "licence")),
        *((name, pa.struct([("bytes", pa.binary()), ("path", pa.string())])) for name in PICTURES),
    ],
    {"huggingface": json.dumps({"info": {"features": {name: {"_type": "Image"} for name in PICTURES}}})},
)


def released_row(sample: Sample, source: Source, split: str) -> Row:
    row = sample.to_row() | {"domain": sample.domain or source.domain, "split": split, "licence": source.licence}
    row["inside"] = None if (inside := sample.pixels("inside")) is None else encode_png(inside)
    return row | {name: row[name] and {"bytes": row[name], "path": None} for name in PICTURES}


def read_dataset(folder: Path) -> Iterator[Sample]:
    shards = [folder / file.path for file in verify(folder).files if file.path.endswith(".parquet")]
    for row in read_rows(shards):
        yield Sample.from_row(row | {name: row[name] and row[name]["bytes"] for name in PICTURES})
