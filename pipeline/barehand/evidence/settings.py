"""The types of evidence/params.yaml, whose comments say what each value does."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval, MinLen

from barehand.config import Count, ImageSize, Schedule, Section, Share, Width
from barehand.errors import BarehandError, checked_name
from barehand.evidence.layout import UNPAIRED
from barehand.workspace.documents import checked, errors_in, read_yaml
from barehand.workspace.params import marker_problems

FOLDER = Path("evidence")
SETTINGS = FOLDER / "params.yaml"
KNOWN_RIVALS = (*UNPAIRED, "syn-pix2pix", "compact")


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
    settings = checked(Settings, read_yaml(SETTINGS), SETTINGS)
    for name in [*settings.chains, *settings.ablations]:
        checked_name(name, f"method in {SETTINGS}")
    problems = [
        p for name, chances in vars(settings.markers).items() for p in marker_problems(f"markers.{name}", chances)
    ]
    if settings.rivals.keys() - KNOWN_RIVALS:
        problems.append(f"rivals: should be among {', '.join(KNOWN_RIVALS)}")
    if problems:
        raise errors_in(SETTINGS, problems)
    return settings
