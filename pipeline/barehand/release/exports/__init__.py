"""The formats that trainers read, one a file.

An export has `NEEDS`, the labels without which it leaves a row out, and `files(splits)`, which yields each file's
path and content. `pull` does the rest.
"""

from barehand.errors import BarehandError

EXPORTS = [
    "coco",
    "yolo",
    "hamer",
]
FORMATS = ["parquet", *EXPORTS]


def check_format(name: str) -> None:
    if name not in FORMATS:
        raise BarehandError(f"there is no format named {name!r}; choose from {', '.join(FORMATS)}")
