"""Texture coordinates, [F, 3, 2], for a hand model that comes without any."""

from pathlib import Path

import numpy as np

from barehand.errors import BarehandError
from barehand.store.text import read_text


def generated_uv(template: np.ndarray, faces: np.ndarray, side: str) -> np.ndarray:
    """The flat hand seen from above and from below, side by side. Mirrored hands get equal coordinates."""
    corners = template[faces]
    faces_up = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 1] > 0
    flat = (corners[..., ::2] - template[:, ::2].min(axis=0)) / np.ptp(template[:, ::2], axis=0)
    along = flat[..., 0] if side == "left" else 1 - flat[..., 0]
    return np.stack([along, (flat[..., 1] + faces_up[:, None]) / 2], axis=-1).astype(np.float32)


def read_uv(path: Path, faces: np.ndarray) -> np.ndarray:
    """From an OBJ of the same mesh, of either side. Mesh loaders renumber the vertices at seams."""
    try:
        lines = [line.split() for line in read_text(path).splitlines()]
        uv = np.array([line[1:3] for line in lines if line[:1] == ["vt"]], np.float32)
        triangles = [[corner.split("/")[:2] for corner in line[1:]] for line in lines if line[:1] == ["f"]]
        by_vertices = {frozenset(dict(face)): dict(face) for face in (np.array(triangles, int) - 1).tolist()}
        return uv[[[by_vertices[frozenset(face)][vertex] for vertex in face] for face in faces.tolist()]].clip(0, 1)
    except (ValueError, KeyError, IndexError) as error:
        raise BarehandError(f"{path} should be an OBJ of MANO's triangles with texture coordinates") from error
