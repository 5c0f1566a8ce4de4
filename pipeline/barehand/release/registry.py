"""Published versions of a dataset.

Files are stored under their hashes, so versions share them and writers cannot collide. A version exists once
its manifest does, and the manifest is written last and only if absent.
"""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from barehand.errors import BarehandError
from barehand.names import checked_name
from barehand.progress import progress
from barehand.release.manifest import MANIFEST, File, Manifest, read_manifest, unlisted_shards, verify
from barehand.store.files import atomic
from barehand.store.remote import open_remote

TRANSFERS = 8


class Registry:
    def __init__(self, url: str, name: str) -> None:
        self.url = url
        self.name = checked_name(name, "dataset")
        self.remote = open_remote(url)

    def versions(self) -> list[Manifest]:
        """Oldest first."""
        return [manifest for number in self._numbers() if (manifest := self._manifest(f"v{number}"))]

    def find(self, version: str | None = None) -> Manifest:
        """The given version, or the latest."""
        manifest = self._latest() if version is None else self._manifest(checked_name(version, "version"))
        if manifest is None:
            known = ", ".join(manifest.about["version"] for manifest in self.versions())
            raise BarehandError(
                f"{self.name} has no version {version} at {self.url}; it has {known}"
                if known
                else f"no dataset named {self.name} is published at {self.url}"
            )
        return manifest

    def publish(self, folder: Path, commit: str | None) -> tuple[str, bool]:
        """The version that holds the folder's content, and whether this call made it."""
        release = verify(folder)
        if not any(release.rows.values()):
            raise BarehandError(f"{folder} has no rows: add a markers or objects source whose role is not test")
        stored = {f"{self.name}/data/{child}" for child in self.remote.children(f"{self.name}/data")}
        new = [file for file in release.files if self._key(file) not in stored]
        self._transfer("upload", new, lambda file: self.remote.upload(folder / file.path, self._key(file)))

        while True:
            latest = self._latest()
            if latest and latest.files == release.files:
                return latest.about["version"], False
            version = f"v{int(latest.about['version'][1:]) + 1}" if latest else "v1"
            published = datetime.now(UTC).isoformat(timespec="seconds")
            about = release.about | {
                "name": self.name,
                "version": version,
                "published": published,
                "commit": commit,
            }
            if self.remote.claim(f"{self.name}/{version}/{MANIFEST}", replace(release, about=about).to_json()):
                return version, True

    def pull(self, out: Path, version: str | None = None) -> Manifest:
        """Fetch what `out` lacks. A file gets its name only once it is verified."""
        manifest = self.find(version)
        _require_free(out, manifest)
        # The manifest comes first, so that an interrupted pull can be told from a stranger's folder.
        with atomic(out / MANIFEST) as partial:
            partial.write_bytes(manifest.to_json())
        self._transfer("download", manifest.files, lambda file: self._fetch(file, out / file.path))
        return manifest

    def _fetch(self, file: File, path: Path) -> None:
        if file.problem_with(path) is None:
            return
        with atomic(path) as partial:
            try:
                self.remote.download(self._key(file), partial)
                problem = file.problem_with(partial)
            except FileNotFoundError:
                problem = "is missing from the remote"
            if problem:
                raise BarehandError(f"damaged download: {file.path} {problem} ({self.url}/{self._key(file)})")

    def _transfer(self, label: str, files: list[File], move: Callable[[File], None]) -> None:
        with ThreadPoolExecutor(TRANSFERS) as pool, progress(label, len(files), "files") as bar:
            for _ in pool.map(move, files):
                bar.update()

    def _key(self, file: File) -> str:
        return f"{self.name}/data/{file.sha256}{PurePosixPath(file.path).suffix}"

    def _numbers(self) -> list[int]:
        return sorted(int(child[1:]) for child in self.remote.children(self.name) if re.fullmatch(r"v\d+", child))

    def _latest(self) -> Manifest | None:
        return next(filter(None, (self._manifest(f"v{number}") for number in reversed(self._numbers()))), None)

    def _manifest(self, version: str) -> Manifest | None:
        key = f"{self.name}/{version}/{MANIFEST}"
        try:
            return Manifest.from_json(self.remote.read(key), f"{self.url}/{key}")
        except FileNotFoundError:
            return None


def _require_free(out: Path, manifest: Manifest) -> None:
    """A pull may finish or repair the same version, but never replaces anything else."""
    if (out / MANIFEST).exists():
        is_free = read_manifest(out).files == manifest.files
    else:
        is_free = not out.is_file() and not any((out / file.path).exists() for file in manifest.files)
    if not is_free or unlisted_shards(out, manifest):
        raise BarehandError(f"{out} already holds other data; pull into a new folder")
