"""The formats that a source can have."""

from collections import Counter
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from barehand.errors import BarehandError
from barehand.sources.sample import Reject, Sample
from barehand.store.tree import Tree


def _reader(module: str) -> ModuleType:
    return import_module(f"{__package__}.formats.{module}")


# The first to recognise a layout reads it, so the general ones come last.
READERS: dict[str, ModuleType] = {
    "fphab": _reader("fphab"),
    "mhp": _reader("mhp"),
    "11k": _reader("hands11k"),
    "freihand": _reader("freihand"),
    "handstudio": _reader("handstudio"),
    "ho3d": _reader("ho3d"),
    "core50": _reader("core50"),
    "egodexter": _reader("egodexter"),
    "dexter-object": _reader("dexter_object"),
    "onehand10k": _reader("onehand10k"),
    "dmtl": _reader("dmtl"),
    "stb": _reader("stb"),
    "interhand": _reader("interhand"),
    "ganerated": _reader("ganerated"),
    "yolo": _reader("yolo"),
    "take": _reader("take"),
    "coco": _reader("coco"),
    "video": _reader("clips"),
    "folder": _reader("folder"),
}


def recognise(root: Path) -> str:
    tree = Tree(root)
    return next(name for name, reader in READERS.items() if reader.recognises(tree))


def read_source(root: Path, source: str, layout: str) -> list[Sample | Reject]:
    """Every hand that the source lists, with ids that start with its name."""
    if layout not in READERS:
        raise BarehandError(f"source {source}: unknown format {layout!r}; choose from {', '.join(READERS)}")
    tree = Tree(root)
    try:
        listed = [_within(source, entry) for entry in READERS[layout].read(tree)]
    except (KeyError, IndexError, ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise BarehandError(f"cannot read {root} as {layout}, at {tree.last_found}: {cause}") from error
    if not listed:
        raise BarehandError(f"source {source} is empty: read as {layout}, {root} holds no hand images")
    if len({entry.id for entry in listed}) < len(listed):
        repeated, _ = Counter(entry.id for entry in listed).most_common(1)[0]
        raise BarehandError(f"{root} lists {repeated} more than once")
    return listed


def _within(source: str, entry: Sample | Reject) -> Sample | Reject:
    if isinstance(entry, Reject):
        return entry._replace(id=f"{source}/{entry.id}")
    return replace(entry, id=f"{source}/{entry.id}", source=source)
