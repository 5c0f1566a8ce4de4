"""Coloured meshes, and the few shapes that markers and objects are built from."""

from typing import NamedTuple

import numpy as np
import trimesh

SPHERE = trimesh.creation.icosphere(subdivisions=2)
BOX = trimesh.creation.box(extents=(2, 2, 2)).subdivide().subdivide().subdivide()
_AROUND = np.linspace(0, 2 * np.pi, 14, endpoint=False)


class Solid(NamedTuple):
    vertices: np.ndarray  # [V, 3] metres, camera axes
    faces: np.ndarray  # [F, 3]
    paint: np.ndarray  # [V, 3] linear albedo, or one colour [3]
    gloss: float = 0.2
    glow: float = 0.0  # light sent straight back to the camera, as retro-reflective markers do


def placed(unit: trimesh.Trimesh, centre: np.ndarray, axes: np.ndarray, paint: np.ndarray, **finish: float) -> Solid:
    """A unit shape whose x, y and z become the rows of `axes`."""
    return Solid(unit.vertices @ axes + centre, unit.faces, paint, **finish)


def frame_around(direction: np.ndarray) -> np.ndarray:
    """Three right-handed unit rows, the last along `direction`."""
    z = direction / np.linalg.norm(direction)
    x = np.cross(np.eye(3)[np.abs(z).argmin()], z)
    x /= np.linalg.norm(x)
    return np.stack([x, np.cross(z, x), z])


def loft(rings: np.ndarray, paint: np.ndarray, **finish: float) -> Solid:
    """Skin [R, N, 3] rings of points that run anticlockwise about the direction of travel."""
    ids = np.arange(rings[..., 0].size).reshape(rings.shape[:2])
    turned = np.roll(ids, -1, axis=1)
    quads = np.stack([ids[:-1], turned[:-1], turned[1:], ids[1:]], axis=-1).reshape(-1, 4)
    return Solid(rings.reshape(-1, 3), trimesh.geometry.triangulate_quads(quads), paint, **finish)


def tube(path: np.ndarray, radius: float, paint: np.ndarray, **finish: float) -> Solid:
    """A round tube along [N, 3] points, closed at both ends."""
    tangents = trimesh.unitize(np.gradient(path, axis=0))
    across = trimesh.unitize(np.cross(tangents, frame_around(tangents.mean(axis=0))[0]))
    circles = np.einsum("k,nc->nkc", np.cos(_AROUND), across)
    circles += np.einsum("k,nc->nkc", np.sin(_AROUND), np.cross(tangents, across))
    rings = path[:, None] + radius * circles
    ends = np.broadcast_to(path[[0, -1], None], (2, *rings.shape[1:]))
    return loft(np.concatenate([ends[:1], rings[:1], rings, rings[-1:], ends[1:]]), paint, **finish)


def random_paint(rng: np.random.Generator) -> np.ndarray:
    """Linear albedo: as often white, grey or black as coloured, like most lab equipment."""
    if rng.random() < 0.5:
        return np.full(3, rng.choice([0.015, 0.3, 0.85]))
    return rng.permutation([rng.uniform(0.4, 0.9), rng.uniform(0, 0.8) ** 2, rng.uniform(0, 0.05)])
