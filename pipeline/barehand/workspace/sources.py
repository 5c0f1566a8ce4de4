"""Adding a source to a workspace."""

from dataclasses import asdict
from pathlib import Path

from barehand.config import Domain, Role, Source
from barehand.errors import BarehandError
from barehand.names import checked_name
from barehand.sources.readers import read_source, recognise
from barehand.sources.sample import Reject, Sample
from barehand.workspace.documents import write_yaml
from barehand.workspace.params import PARAMS, checked_params, read_params


def add_source(
    name: str, path: Path, domain: Domain, role: Role, layout: str | None, licence: str
) -> tuple[Source, list[Sample | Reject]]:
    """Record the source in the current workspace's params.yaml, once it is known to list some hands."""
    document = read_params()
    sources = checked_params(document).sources
    path, workspace = path.resolve(), Path.cwd()
    if checked_name(name, "source") in sources:
        raise BarehandError(f"there is already a source named {name}; edit or remove it in {PARAMS}")
    if workspace.is_relative_to(path):
        raise BarehandError(f"{path} contains the workspace; keep the photos in a folder of their own")
    for other, source in sources.items():
        if path.is_relative_to(known := Path(source.path).resolve()) or known.is_relative_to(path):
            raise BarehandError(f"{path} overlaps source {other}, so the same photos could be trained and tested on")

    layout = layout or recognise(path)
    listed = read_source(path, name, layout)
    stored = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    source = Source(stored.as_posix(), domain, role, layout, licence)
    document["sources"][name] = asdict(source)
    document["sources"].fa.set_block_style()
    checked_params(document)
    write_yaml(document, PARAMS)
    return source, listed
