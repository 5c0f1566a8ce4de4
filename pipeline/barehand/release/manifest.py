"""The manifest that describes a dataset, and checking a folder against it."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from barehand.errors import BarehandError
from barehand.store.files import sha256

MANIFEST = "manifest.json"
FORMAT_VERSION = 1
# A manifest may come from anyone, so it can name only these: nothing that leads out of a folder.
FILE_PATH = re.compile(r"README\.md|data/\w[\w.-]*\.parquet")
DIGEST = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class File:
    path: str
    sha256: str
    bytes: int

    def __post_init__(self) -> None:
        if not FILE_PATH.fullmatch(self.path) or not DIGEST.fullmatch(self.sha256):
            raise ValueError(f"{self.path!r} is not a file that a dataset may hold")

    def problem_with(self, copy: Path) -> str | None:
        if not copy.is_file():
            return "is missing"
        if copy.stat().st_size != self.bytes:
            return f"has {copy.stat().st_size:,} bytes, not {self.bytes:,}"
        return None if sha256(copy) == self.sha256 else "does not match its SHA-256 checksum"


@dataclass(frozen=True)
class Manifest:
    files: list[File]
    rows: dict[str, int]  # by split
    # barehand's version, the model, params, metrics and sources; once published, also name, version and commit.
    about: dict[str, Any] = field(default_factory=dict)

    def summary(self) -> str:
        splits = ", ".join(f"{count:,} {split}" for split, count in self.rows.items())
        return f"{sum(self.rows.values()):,} rows ({splits}), {sum(file.bytes for file in self.files) / 1e6:,.1f} MB"

    def to_json(self) -> bytes:
        files = [asdict(file) for file in self.files]
        return json.dumps(
            {"format": FORMAT_VERSION, **self.about, "rows": self.rows, "files": files}, indent=2
        ).encode()

    @classmethod
    def from_json(cls, text: bytes, origin: str) -> "Manifest":
        try:
            about = json.loads(text)
            if (version := about.pop("format")) > FORMAT_VERSION:
                raise BarehandError(f"{origin} has format {version}; upgrade barehand to read it")
            return cls([File(**file) for file in about.pop("files")], about.pop("rows"), about)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise BarehandError(f"{origin} is not a valid barehand manifest: {error}") from error


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise BarehandError(f"{folder} is not a barehand dataset: it has no {MANIFEST}")
    return Manifest.from_json((folder / MANIFEST).read_bytes(), str(folder / MANIFEST))


def verify(folder: Path) -> Manifest:
    """Check every listed file, and that no other shard would be read along with them."""
    manifest = read_manifest(folder)
    problems = [
        f"{file.path} {problem}" for file in manifest.files if (problem := file.problem_with(folder / file.path))
    ]
    problems += [f"{path} is not part of the dataset" for path in unlisted_shards(folder, manifest)]
    if problems:
        raise BarehandError("\n  ".join([f"{folder} is damaged:", *problems]))
    return manifest


def unlisted_shards(folder: Path, manifest: Manifest) -> list[str]:
    present = {path.relative_to(folder).as_posix() for path in folder.glob("data/*.parquet")}
    return sorted(present - {file.path for file in manifest.files})
