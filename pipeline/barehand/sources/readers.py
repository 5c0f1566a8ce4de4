"""The formats that a source can have."""

from pathlib import Path

from barehand.errors import BarehandError
from barehand.sources import coco, folder
from barehand.sources.sample import Reject, Sample

# Each has `recognises(root)` and `read(root, source)`. The first to recognise a layout reads it.
READERS = {"coco": coco, "folder": folder}


def recognise(root: Path) -> str:
    _require_folder(root)
    return next(name for name, reader in READERS.items() if reader.recognises(root))


def read_source(root: Path, source: str, layout: str) -> list[Sample | Reject]:
    """Every hand that the source lists. No image is opened yet."""
    _require_folder(root)
    if layout not in READERS:
        raise BarehandError(f"source {source}: unknown format {layout!r}; choose from {', '.join(READERS)}")
    listed = list(READERS[layout].read(root, source))
    if not listed:
        raise BarehandError(f"source {source} is empty: read as {layout}, {root} holds no hand images")
    return listed


def _require_folder(root: Path) -> None:
    if not root.is_dir():
        raise BarehandError(f"{root} is not a folder" if root.exists() else f"{root} does not exist")
