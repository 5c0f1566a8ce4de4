"""Running one stage of evidence/dvc.yaml."""

from importlib import import_module
from pathlib import Path

from dvc.exceptions import DvcException
from dvc.repo import Repo

from barehand.errors import BarehandError
from barehand.evidence.graph import GRAPH
from barehand.evidence.settings import load_settings
from barehand.stages.job import SCRATCH, Job
from barehand.stages.runner import dep_hashes, digest
from barehand.store.scratch import resumable
from barehand.workspace.params import load_params


def run_stage(address: str) -> None:
    """`address` is a stage's name, with `@key` for one of a `foreach`."""
    params, settings = load_params(), load_settings()
    try:
        with Repo() as repo:
            stage = repo.stage.get_target(f"{GRAPH}:{address}")
            out, fingerprint = Path(stage.outs[0].fs_path), digest(dep_hashes(stage))
    except DvcException as error:
        raise BarehandError(f"stage {address}: {error}") from error

    name, _, key = address.partition("@")
    with resumable(out, SCRATCH / "evidence" / address, fingerprint) as built:
        built.mkdir(exist_ok=True)
        import_module(f"{__package__}.{name}").run(Job(name, key, params, built), settings)
