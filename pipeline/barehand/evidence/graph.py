"""The evidence's own DVC graph. It lies in a folder of its own, so a plain `dvc repro` never runs it."""

import subprocess
import sys
from pathlib import Path

from barehand.errors import BarehandError
from barehand.evidence.layout import ABLATIONS, OUTSIDE
from barehand.evidence.settings import FOLDER, SETTINGS, Settings, load_settings
from barehand.execute.job import child_environment
from barehand.workspace.documents import read_yaml, write_yaml
from barehand.workspace.params import load_params

TEMPLATES = Path(__file__).parent
GRAPH = FOLDER / "dvc.yaml"


def prepare() -> Settings:
    """Write this version's graph, and the parameters if there are none."""
    params = load_params()
    if not SETTINGS.exists():
        defaults = read_yaml(TEMPLATES / "defaults.yaml")
        defaults["chains"].update({name: f"data/models/{name}" for name in params.chains})
        write_yaml(defaults, SETTINGS)
        (FOLDER / ".gitignore").write_text(f"/{OUTSIDE.name}/\n")
    for folder in (OUTSIDE, ABLATIONS):
        folder.mkdir(parents=True, exist_ok=True)

    settings, graph = load_settings(), read_yaml(TEMPLATES / "graph.yaml")
    graph["stages"]["outputs"]["deps"] += [f"{folder}/translator" for folder in settings.chains.values()]
    for name, entry in graph["stages"].items():
        stage = entry.get("do", entry)
        stage.insert(0, "cmd", f"barehand evidence stage {name}")
        stage.insert(1, "wdir", "..")
        stage["deps"] += ["pipeline/barehand"] if params.barehand == "checkout" else []
        stage["params"] = ["barehand", *stage.get("params", [])]
    write_yaml(graph, GRAPH)
    return settings


def reproduce(stages: list[str]) -> None:
    """Bring some stages up to date, or all, with whatever they need of the main graph."""
    prepare()
    dvc("repro", *([f"{GRAPH}:{stage}" for stage in stages] or [str(GRAPH)]))


def dvc(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "dvc", *arguments], env=child_environment(), stdout=2).returncode:
        raise BarehandError(f"`dvc {' '.join(arguments)}` failed; the cause is printed above")
