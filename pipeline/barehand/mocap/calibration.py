"""Cameras, from Anipose or Pose2Sim TOML and from OpenCV YAML."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from barehand.errors import BarehandError
from barehand.store.text import read_text

CALIBRATION_SUFFIXES = {".toml", ".yaml", ".yml"}
# What programs call each field, without case or underscores.
FIELDS = {
    "matrix": ("matrix", "cameramatrix", "intrinsicmatrix", "intrinsics", "k"),
    "distortion": ("distortions", "distortioncoefficients", "distcoeffs", "distortion", "dist", "d"),
    "rotation": ("rotation", "rvec", "rotationmatrix", "rotationvector", "r"),
    "translation": ("translation", "tvec", "translationvector", "t"),
}


@dataclass(frozen=True)
class Camera:
    name: str
    size: tuple[int, int] | None
    intrinsics: np.ndarray
    distortion: np.ndarray
    turn: np.ndarray  # x_camera = turn @ x + shift
    shift: np.ndarray  # in the calibration's own unit, which no format records
    fisheye: bool

    def project(self, points: np.ndarray) -> np.ndarray:
        """[..., 3] in camera axes -> [..., 2] pixels; NaN for a gap, or for what this camera cannot see."""
        flat = points.reshape(-1, 3)
        # Far off the axis, a distortion polynomial folds points back into the picture.
        widest = (
            np.inf if self.fisheye else 1.5 * np.linalg.norm(self.intrinsics[:2, 2] / self.intrinsics.diagonal()[:2])
        )
        pixels = np.full((len(flat), 2), np.nan)
        is_seen = (flat[:, 2] > 0) & (np.linalg.norm(flat[:, :2], axis=1) / widest < flat[:, 2])
        if is_seen.any():
            project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
            projected, _ = project(flat[is_seen, None], np.zeros(3), np.zeros(3), self.intrinsics, self.distortion)
            pixels[is_seen] = projected[:, 0]
        return pixels.reshape(*points.shape[:-1], 2)


def read_cameras(files: Sequence[Path]) -> list[Camera]:
    cameras: list[Camera] = []
    for file in files:
        try:
            tables = _toml_tables(file) if file.suffix.lower() == ".toml" else _opencv_tables(file)
            cameras += (_camera(name, table) for name, table in tables)
        except (ValueError, TypeError, SystemError, cv2.error) as error:
            raise BarehandError(f"{file} is not a usable calibration: {error}") from error
    if not cameras:
        raise BarehandError("no camera was found; give a calibration as Anipose TOML or OpenCV YAML")
    return cameras


def _toml_tables(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for key, table in tomllib.loads(read_text(file)).items():
        if isinstance(table, dict) and key.lower() != "metadata":
            yield str(table.get("name", key)), table


def _opencv_tables(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """One camera, named after the file."""
    storage = cv2.FileStorage(read_text(file).lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    known = {"imagewidth", "imageheight", "fisheyemodel", *(name for names in FIELDS.values() for name in names)}
    nodes = {_plain(key): storage.getNode(key) for key in storage.root().keys() if _plain(key) in known}  # noqa: SIM118
    table = {key: _value(node) for key, node in nodes.items()}
    size = {"size": [table["imagewidth"], table["imageheight"]]} if {"imagewidth", "imageheight"} <= set(table) else {}
    yield file.stem, table | size | {"fisheye": table.get("fisheyemodel")}


def _value(node: Any) -> Any:
    if node.isSeq():
        return [_value(node.at(index)) for index in range(node.size())]
    return node.mat() if node.isMap() else node.real()


def _plain(key: str) -> str:
    return re.sub("[^a-z]", "", key.lower())


def _camera(name: str, table: dict[str, Any]) -> Camera:
    table, values = {_plain(key): value for key, value in table.items()}, {}
    for field, keys in FIELDS.items():
        if (key := next((key for key in keys if key in table), None)) is None:
            hint = " (extrinsic_parameters are a board's poses, not the camera's)" if field == "rotation" else ""
            raise ValueError(f"camera {name} has no {' or '.join(keys[:2])}{hint}")
        values[field] = np.array(table[key], float).ravel()
    if len(values["distortion"]) not in ((4,) if table.get("fisheye") else (4, 5, 8, 12, 14)):
        raise ValueError(f"camera {name} has {len(values['distortion'])} distortion values")
    rotation = values["rotation"]
    return Camera(
        name,
        (round(table["size"][0]), round(table["size"][1])) if "size" in table else None,
        values["matrix"].reshape(3, 3),
        values["distortion"],
        cv2.Rodrigues(rotation)[0] if len(rotation) == 3 else rotation.reshape(3, 3),
        values["translation"].reshape(3),
        bool(table.get("fisheye")),
    )
