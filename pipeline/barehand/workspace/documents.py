"""YAML files that keep their comments when we edit them."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from barehand.errors import BarehandError
from barehand.store.files import atomic


def read_yaml(path: Path) -> Any:
    try:
        document = YAML().load(path)
    except YAMLError as error:
        raise BarehandError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(document, dict):
        raise BarehandError(f"{path} should hold keys and their values")
    return document


def write_yaml(document: Any, path: Path) -> None:
    yaml = YAML()
    yaml.width = 120
    yaml.indent(sequence=4, offset=2)
    with atomic(path) as partial:
        yaml.dump(document, partial)
