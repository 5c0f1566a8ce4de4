"""Running one stage of dvc.yaml."""

import hashlib
import json
import shutil
import sqlite3
from importlib import import_module
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo
from filelock import FileLock

from barehand.errors import BarehandError
from barehand.rank import rank
from barehand.stages.integrity import require_intact
from barehand.stages.job import CROPS, DOMAIN_INDEX, LOCK_FILE, SCRATCH, Job
from barehand.store.files import discard, link_or_copy
from barehand.store.scratch import resumable
from barehand.workspace.params import load_params, require_sources

# A stage's result stays here until DVC has recorded it. Killed before that, DVC deletes the output and starts again.
UNRECORDED = SCRATCH / "unrecorded"
TRAINING = {"compact", "saliency", "patch_saliency", "tokenizer", "sketcher", "sketcher_finetune", "translator"}


def run_stage(address: str) -> None:
    """`address` is a stage's name, with `@key` for one of a `foreach`."""
    params = load_params()
    require_sources(params)
    name, _, key = address.partition("@")
    if name in TRAINING and rank():
        _run_and_discard(Job(name, key, params, SCRATCH / f"rank-{rank()}" / "out"), address)
        return

    out, deps = declared(address)
    fingerprint = digest(deps)
    result = UNRECORDED / f"{address}-{fingerprint}" / "out"
    with FileLock(SCRATCH / f"{address}.lock"):  # if DVC alone was killed, its stage is still running
        _drop_recorded()
        if not result.exists():
            with resumable(result, SCRATCH / address, fingerprint) as built:
                _run(Job(name, key, params, built, _recipe(deps)), address)
        discard(SCRATCH / address)
        discard(out)
        if result.is_dir():
            shutil.copytree(result, out, copy_function=link_or_copy)
        else:
            link_or_copy(result, out)


def _run(job: Job, address: str) -> None:
    stage = import_module(f"barehand.stages.{job.name}")
    if job.name not in TRAINING:
        return stage.run(job)
    from barehand.stages.ranks import with_other_ranks  # imports torch

    with with_other_ranks(job, address):
        return stage.run(job)


def _run_and_discard(job: Job, address: str) -> None:
    discard(job.scratch)
    job.scratch.mkdir(parents=True)
    _run(job, address)
    discard(job.scratch)


def _drop_recorded() -> None:
    """DVC writes its lock file after every stage."""
    for result in list(UNRECORDED.glob("*")):
        if LOCK_FILE.exists() and result.stat().st_mtime <= LOCK_FILE.stat().st_mtime:
            discard(result)


def declared(target: str) -> tuple[Path, dict[str, Any]]:
    """A stage's output, and its `_dep_hashes`, once its inputs are known to be undamaged."""
    try:
        with Repo() as repo:
            stage = repo.stage.get_target(target)
            deps = _dep_hashes(stage)
            require_intact(repo, [Path(path) for path in deps])
            return Path(stage.outs[0].fs_path), deps
    except (DvcException, sqlite3.Error) as error:
        raise BarehandError(f"stage {target}: {error}") from error


def _dep_hashes(stage: Any) -> dict[str, Any]:
    """All that DVC knows the stage to depend on, by path: a hash of its inputs and code, and its params' values."""
    if missing := [str(dep) for dep in stage.deps if not dep.exists]:
        raise BarehandError(f"stage {stage.addressing} needs {', '.join(missing)}, which does not exist")
    return {dep.def_path: dep.get_hash().value for dep in stage.deps}


def _recipe(deps: dict[str, Any]) -> str:
    params = {key: value for key, value in deps.get("params.yaml", {}).items() if key != "sources"}
    files = {path: value for path, value in deps.items() if not path.startswith((str(CROPS), str(DOMAIN_INDEX)))}
    return digest(files | {"params.yaml": params})


def digest(deps: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(deps, sort_keys=True).encode()).hexdigest()[:16]
