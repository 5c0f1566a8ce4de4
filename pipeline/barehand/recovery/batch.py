"""Recovering a file or a folder into another folder, a file at a time, so that a second run resumes."""

import hashlib
import json
import os
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path

from barehand.errors import BarehandError
from barehand.media.images import IMAGE_SUFFIXES, encode_jpeg
from barehand.media.video import CONTAINERS, is_video
from barehand.progress import counted, notice
from barehand.recovery.session import Session
from barehand.report.findings import FileRecord, Finding
from barehand.store.files import atomic, remove_partials
from barehand.store.tree import find_files
from barehand.threads import side_by_side

SUFFIXES = IMAGE_SUFFIXES | CONTAINERS.keys()
RECORDS = ".barehand"


def media_in(source: Path) -> dict[str, Path]:
    """Photos and videos by the names that they keep."""
    if not source.exists():
        raise BarehandError(f"{source} does not exist")
    files = find_files(source, SUFFIXES) if source.is_dir() else [source]
    if not files:
        raise BarehandError(f"{source} holds no photo or video ({', '.join(sorted(SUFFIXES))})")
    return {file.relative_to(source).as_posix() if source.is_dir() else file.name: file for file in files}


def recover_files(session: Session, settings: str, source: Path, out: Path) -> Iterator[FileRecord]:
    """A file that fails is recorded, and the rest go on. `settings` identifies all that decides a result."""
    files = media_in(source)
    inputs = {file.resolve() for file in files.values()}
    if out.resolve().is_relative_to(source.resolve()) or any((out / name).resolve() in inputs for name in files):
        raise BarehandError(f"writing to {out} would mix results with the input or replace it; choose another folder")
    remove_partials(out)

    def attempt(name: str) -> FileRecord:
        try:
            return _recover(session, settings, name, files[name], out)
        except (BarehandError, OSError) as error:
            notice(f"{files[name]}: {error}")
            return FileRecord(name, [], error=str(error))

    # Photos share the cores. A video takes them all, for its frames.
    runs = groupby(files, key=lambda name: is_video(files[name]))
    records = chain.from_iterable((map if are_videos else side_by_side)(attempt, names) for are_videos, names in runs)
    return counted(records, "recover", "files", len(files))


def _recover(session: Session, settings: str, name: str, file: Path, out: Path) -> FileRecord:
    target, record = out / name, out / RECORDS / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:24]}.json"
    thumbnail, stamp = record.with_suffix(".jpg"), [settings, *_state(file)]
    saved = json.loads(record.read_text()) if record.exists() else None
    if target.exists() and (saved is None or saved["output"] not in (None, _state(target))):
        raise BarehandError(f"{target} exists and is not as barehand left it, so it is not replaced")

    if saved is None or saved["input"] != stamp or not target.exists():
        _save(record, {"input": None, "output": None})  # claims the name, in case we are killed once it is written
        thumbnail.unlink(missing_ok=True)
        with atomic(target) as partial:
            outcome = session.recover(file, partial)
        if outcome.before_and_after is not None:
            thumbnail.write_bytes(encode_jpeg(outcome.before_and_after))
        saved = {"input": stamp, "output": _state(target), "findings": outcome.findings}
        _save(record, saved)
    return FileRecord(name, [Finding(*row) for row in saved["findings"]], thumbnail if thumbnail.exists() else None)


def _state(file: Path) -> list[int]:
    return [file.stat().st_size, file.stat().st_mtime_ns]


def _save(record: Path, content: dict) -> None:
    with atomic(record) as partial:
        partial.write_text(json.dumps(content))
