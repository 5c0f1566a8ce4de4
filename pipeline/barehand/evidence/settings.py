"""The types of evidence/params.yaml, whose comments say what each value does."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval, MinLen
from pydantic import TypeAdapter, ValidationError

from barehand.config import Count, ImageSize, Schedule, Section, Share, Width
from barehand.degrade.partner import MARKERS
from barehand.errors import BarehandError
from barehand.names import checked_name
from barehand.workspace.documents import read_yaml

FOLDER = Path("evidence")
SETTINGS = FOLDER / "params.yaml"
KNOWN_RIVALS = ("cyclegan", "cut", "syn-pix2pix", "compact")


@dataclass(frozen=True)
class Markers(Section):
    table: dict[str, Share]
    pose: dict[str, Share]


@dataclass(frozen=True)
class Budget(Section):
    removes: Annotated[list[Literal["markers", "objects"]], MinLen(1)]
    width: Width
    discriminator_width: Count
    schedule: Schedule


@dataclass(frozen=True)
class Pose(Section):
    backbone: str
    size: ImageSize
    seeds: Count
    schedule: Schedule


@dataclass(frozen=True)
class Settings(Section):
    model: str
    markers: Markers
    marked_photos: Count
    budget: Budget
    rivals: Annotated[dict[str, Annotated[float, Gt(0)]], MinLen(1)]
    chains: dict[str, str]
    pose: Pose
    measured_labels: list[str]
    ablations: dict[str, list[str]]
    gammas: list[Annotated[float, Interval(ge=0, lt=1)]]
    resamples: Annotated[int, Ge(100)]
    gallery: Count


def load_settings() -> Settings:
    if not SETTINGS.is_file():
        raise BarehandError(f"there is no {SETTINGS} here: run `barehand evidence init` in a workspace")
    try:
        settings = TypeAdapter(Settings).validate_json(json.dumps(read_yaml(SETTINGS), default=str), strict=True)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise BarehandError("\n  ".join([f"{SETTINGS} has errors:", *problems])) from error
    if settings.rivals.keys() - KNOWN_RIVALS:
        raise BarehandError(f"{SETTINGS}: rivals should be among {', '.join(KNOWN_RIVALS)}")
    for name in [*settings.chains, *settings.ablations]:
        checked_name(name, f"method in {SETTINGS}")
    for name, chances in vars(settings.markers).items():
        if chances.keys() - MARKERS.keys() or not any(chances.values()):
            raise BarehandError(f"{SETTINGS}: markers.{name} should give a chance to some of {', '.join(MARKERS)}")
    return settings
