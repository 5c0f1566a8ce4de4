"""Running one stage of evidence/dvc.yaml."""

from importlib import import_module

from barehand.evidence.graph import GRAPH
from barehand.evidence.settings import load_settings
from barehand.stages.job import SCRATCH, Job
from barehand.stages.runner import declared, digest
from barehand.store.scratch import resumable
from barehand.workspace.params import load_params


def run_stage(address: str) -> None:
    """`address` is a stage's name, with `@key` for one of a `foreach`."""
    params, settings = load_params(), load_settings()
    out, deps = declared(f"{GRAPH}:{address}")
    name, _, key = address.partition("@")
    with resumable(out, SCRATCH / "evidence" / address, digest(deps)) as built:
        built.mkdir(exist_ok=True)
        import_module(f"{__package__}.{name}").run(Job(name, key, params, built), settings)
