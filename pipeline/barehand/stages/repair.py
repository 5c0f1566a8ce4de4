"""What a killed DVC leaves behind and cannot get past by itself."""

import json
import shutil
from pathlib import Path

import psutil
from dvc.exceptions import DvcException
from dvc.lock import Lock
from dvc.schema import COMPILED_LOCKFILE_SCHEMA
from dvc.utils import strictyaml

from barehand.progress import notice
from barehand.stages.job import LOCK_FILE, SCRATCH
from barehand.store.files import atomic

CLAIMS = Path(".dvc/tmp/rwlock")  # the paths that each DVC process is reading and writing
LAST_WHOLE_LOCK_FILE = SCRATCH / LOCK_FILE


def repair_after_kill() -> None:
    """Call it before DVC. DVC rewrites both files in place, and takes any process with a claimant's id to be it."""
    CLAIMS.parent.mkdir(exist_ok=True)
    with Lock(str(CLAIMS.with_name("lock")), wait=True):
        if CLAIMS.exists() and not any(map(_is_at_work, _claimants())):
            CLAIMS.unlink()
        if LOCK_FILE.exists():
            _repair_lock_file()


def _claimants() -> list[int]:
    try:
        claims = json.loads(CLAIMS.read_text())
    except ValueError:
        return []
    readers = [reader for readers in claims.get("read", {}).values() for reader in readers]
    return [claimant["pid"] for claimant in (*readers, *claims.get("write", {}).values())]


def _is_at_work(pid: int) -> bool:
    """A process that is younger than the claims has merely been given the same id, as after a container's restart."""
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() <= CLAIMS.stat().st_mtime + 1
    except psutil.NoSuchProcess:
        return False


def _repair_lock_file() -> None:
    try:
        strictyaml.load(str(LOCK_FILE), COMPILED_LOCKFILE_SCHEMA)
    except DvcException:
        notice(f"{LOCK_FILE} is not whole. DVC will write it again, and take what it has made since from its cache.")
        LOCK_FILE.unlink()
        if LAST_WHOLE_LOCK_FILE.exists():
            LAST_WHOLE_LOCK_FILE.replace(LOCK_FILE)
    else:
        with atomic(LAST_WHOLE_LOCK_FILE) as copy:
            shutil.copy2(LOCK_FILE, copy)
