"""Running one stage of dvc.yaml."""

import hashlib
import json
from importlib import import_module
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.repo import Repo

from barehand.errors import BarehandError
from barehand.stages.job import Job
from barehand.store.scratch import resumable
from barehand.workspace.params import load_params, require_sources

SCRATCH = Path(".scratch")


def run_stage(address: str) -> None:
    """`address` is a stage's name, with `@key` for one of a `foreach`."""
    params = load_params()
    require_sources(params)
    try:
        with Repo() as repo:
            stage = repo.stage.get_target(address)
            out, fingerprint = Path(stage.outs[0].fs_path), _fingerprint(stage)
    except DvcException as error:
        raise BarehandError(f"stage {address}: {error}") from error

    name, _, key = address.partition("@")
    with resumable(out, SCRATCH / address, fingerprint) as built:
        import_module(f"barehand.stages.{name}").run(Job(name, key, params, built))


def _fingerprint(stage: Any) -> str:
    """A hash of all that DVC knows the stage to depend on: its inputs, params and code."""
    if missing := [str(dep) for dep in stage.deps if not dep.exists]:
        raise BarehandError(f"stage {stage.addressing} needs {', '.join(missing)}, which does not exist")
    hashes = [(dep.def_path, dep.get_hash().value) for dep in stage.deps]
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()[:16]
