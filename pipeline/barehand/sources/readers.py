"""The formats that a source can have."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import ModuleType

from barehand.errors import BarehandError
from barehand.sources.formats import (
    clips,
    coco,
    core50,
    dexter_object,
    dmtl,
    egodexter,
    folder,
    fphab,
    freihand,
    ganerated,
    hands11k,
    handstudio,
    ho3d,
    interhand,
    mhp,
    onehand10k,
    stb,
    take,
    yolo,
)
from barehand.sources.sample import Reject, Sample
from barehand.store.tree import Tree

# The first to recognise a layout reads it, so the general ones come last.
READERS: dict[str, ModuleType] = {
    "fphab": fphab,
    "mhp": mhp,
    "11k": hands11k,
    "freihand": freihand,
    "handstudio": handstudio,
    "ho3d": ho3d,
    "core50": core50,
    "egodexter": egodexter,
    "dexter-object": dexter_object,
    "onehand10k": onehand10k,
    "dmtl": dmtl,
    "stb": stb,
    "interhand": interhand,
    "ganerated": ganerated,
    "yolo": yolo,
    "take": take,
    "coco": coco,
    "video": clips,
    "folder": folder,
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
