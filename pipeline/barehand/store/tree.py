"""A folder's files, found whatever their letter case, without hidden files and archive debris."""

import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path

from natsort import natsorted, ns

from barehand.errors import BarehandError


class Tree:
    """Names are relative paths with forward slashes."""

    def __init__(self, root: Path) -> None:
        if not root.exists():
            raise BarehandError(f"{root} does not exist")
        self.root = root if root.is_dir() else root.parent
        self.names = natsorted(_walk(root), alg=ns.IGNORECASE) if root.is_dir() else [root.name]  # 2 before 10
        self._spelled = {name.lower(): name for name in self.names} | {name: name for name in self.names}
        self.last_found = root  # to name in an error

    def __contains__(self, name: str) -> bool:
        return _normalised(name).lower() in self._spelled

    def match(self, pattern: str) -> list[re.Match[str]]:
        """The names that end in `pattern`, in whole parts. Group `base` is what comes before, such as `train/`."""
        regex = re.compile(f"(?P<base>(?:.*/)??){pattern}", re.IGNORECASE)
        return [match for name in self.names if (match := regex.fullmatch(name))]

    def has(self, pattern: str) -> bool:
        return any(map(re.compile(f"(?:^|/){pattern}$", re.IGNORECASE).search, self.names))

    def with_suffix(self, suffixes: Collection[str]) -> list[str]:
        return [name for name in self.names if posixpath.splitext(name)[1].lower() in suffixes]

    def path(self, name: str, *alternatives: str) -> Path:
        """The first of the named files that exists, or else where the first would be."""
        names = [_normalised(name) for name in (name, *alternatives)]
        if names[0].startswith(("/", "../")) or re.match(r"[A-Za-z]:/", names[0]):
            raise ValueError(f"the path {name} leads out of the source's folder")
        found = (self._spelled.get(name) or self._spelled.get(name.lower()) for name in names)
        self.last_found = self.root / next(filter(None, found), names[0])
        return self.last_found


def find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    tree = Tree(folder)
    return [tree.root / name for name in tree.with_suffix(suffixes)]


def _normalised(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _walk(root: Path) -> list[str]:
    names: list[str] = []
    for folder, subfolders, files in os.walk(root, onerror=_fail, followlinks=True):
        subfolders[:] = filter(_is_content, subfolders)
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        names += (prefix + file for file in filter(_is_content, files))
    return names


def _is_content(name: str) -> bool:
    return not name.startswith((".", "__MACOSX", "~$"))


def _fail(error: OSError) -> None:
    raise error
