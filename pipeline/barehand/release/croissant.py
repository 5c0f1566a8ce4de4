"""A dataset's Croissant 1.1 metadata. It has no date or address, so that the same content gives the same bytes."""

import json
from typing import Any

import pyarrow as pa

from barehand.release.manifest import Manifest
from barehand.release.rows import COLUMNS, PICTURES, SCHEMA

CROISSANT_TERMS = """
    arrayShape citeAs column containedIn equivalentProperty extract field fileObject fileProperty fileSet format
    includes isArray isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace
    samplingRate separator source subField transform
"""
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in CROISSANT_TERMS.split()},
}
DATA_TYPES = {pa.string(): "sc:Text", pa.int32(): "sc:Integer", pa.int64(): "sc:Integer", pa.float64(): "cr:Float64"}


def croissant(release: Manifest) -> str:
    sources = release.about["sources"].values()
    fields = [_field(column) for column in SCHEMA if column.name != "mano"]  # a record, null in most rows
    description = {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": release.about["name"],
        "description": "Hand-centred crops from which barehand removed markers or held objects, with their labels.",
        "license": sorted({source["licence"] for source in sources if source["rows"]}),
        "distribution": [
            {
                "@type": "cr:FileSet",
                "@id": "shards",
                "includes": "data/*.parquet",
                "encodingFormat": "application/x-parquet",
            }
        ],
        "recordSet": [{"@type": "cr:RecordSet", "@id": "hands", "key": {"@id": "hands/id"}, "field": fields}],
    }
    return json.dumps(description, indent=2) + "\n"


def _field(column: pa.Field) -> dict[str, Any]:
    source = {"fileSet": {"@id": "shards"}, "extract": {"column": column.name}}
    field = {"@type": "cr:Field", "@id": f"hands/{column.name}", "description": COLUMNS[column.name], "source": source}
    if column.name in PICTURES:
        return field | {"dataType": "sc:ImageObject", "source": source | {"transform": {"jsonPath": "bytes"}}}
    kind, depth = column.type, 0
    while pa.types.is_list(kind):
        kind, depth = kind.value_type, depth + 1
    shape = {"isArray": True, "arrayShape": ",".join(["-1"] * depth)} if depth else {}
    return field | {"dataType": DATA_TYPES[kind], **shape}
