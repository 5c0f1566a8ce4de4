"""A folder of images without labels. Each image is taken to be centred on one hand.

Subfolders are sequences. If the folder holds `images/` and `masks/`, `masks/a.png` is the mask of `images/a.jpg`.
"""

from collections.abc import Iterator
from pathlib import Path

from barehand.media.images import find_files
from barehand.sources.sample import Reject, Sample


def recognises(root: Path) -> bool:
    return root.is_dir()


def read(root: Path, source: str) -> Iterator[Sample | Reject]:
    folders = {path.name.lower(): path for path in root.iterdir() if path.is_dir()}
    images, masks = root, {}
    if {"images", "masks"} <= folders.keys():
        images = folders["images"]
        masks = {path.relative_to(folders["masks"]).with_suffix(""): path for path in find_files(folders["masks"])}

    files = find_files(images)
    has_sequences = len({file.parent for file in files}) > 1
    for frame, file in enumerate(files):
        name = file.relative_to(root)
        yield Sample(
            id=f"{source}/{name.as_posix()}",
            source=source,
            image=file,
            mask=masks.get(file.relative_to(images).with_suffix("")),
            sequence=name.parent.as_posix() if has_sequences else None,
            frame=frame,
        )
