"""Lighting solids and drawing them as image layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from barehand.render.raster import interpolate, rasterise, vertex_normals
from barehand.render.solids import Solid

TO_CAMERA = np.array([0, 0, -1.0])


@dataclass(frozen=True)
class Lighting:
    directions: np.ndarray  # [L, 3] unit vectors towards the lights; the first is the key light
    colours: np.ndarray  # [L, 3] linear
    ambient: np.ndarray  # [3]

    @classmethod
    def sample(cls, rng: np.random.Generator) -> "Lighting":
        directions = TO_CAMERA + rng.normal(0, 0.7, (2, 3)) * [1, 1, 0.3]
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        warmth = np.exp(rng.normal(0, 0.12) * np.array([1, 0, -1]))
        strengths = np.array([[rng.uniform(0.4, 0.9)], [rng.uniform(0, 0.3)]])
        return cls(directions, strengths * warmth, rng.uniform(0.1, 0.4) * warmth)

    def shade(self, solid: Solid) -> np.ndarray:
        """[V, 3] sRGB at the vertices: wrapped diffuse light, which softens as skin does, and a highlight."""
        normals = vertex_normals(solid.vertices.astype(np.float32), solid.faces.astype(np.int32))
        diffuse = np.clip((normals @ self.directions.T + 0.2) / 1.2, 0, 1) @ self.colours
        halfway = self.directions + TO_CAMERA
        halfway /= np.linalg.norm(halfway, axis=1, keepdims=True)
        highlight = np.clip(normals @ halfway.T, 0, 1) ** 24 @ self.colours
        linear = solid.paint * (self.ambient + diffuse + solid.glow) + solid.gloss * highlight
        return np.clip(linear, 0, 1) ** (1 / 2.2)


class Layer(NamedTuple):
    colour: np.ndarray  # [S, S, 3] float32 sRGB in [0, 1]
    depth: np.ndarray  # [S, S] metres, 0 where empty
    face: np.ndarray  # [S, S] index into the solids' faces, in order; -1 where empty

    def in_front_of(self, depth: np.ndarray) -> np.ndarray:
        return (self.depth > 0) & ((depth == 0) | (self.depth < depth))


def draw(solids: Sequence[Solid], lighting: Lighting, intrinsics: np.ndarray, size: int) -> Layer:
    starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
    faces = np.vstack([solid.faces + start for solid, start in zip(solids, starts, strict=False)]).astype(np.int32)
    vertices = np.vstack([solid.vertices for solid in solids]).astype(np.float32)
    colours = np.vstack([lighting.shade(solid) for solid in solids]).astype(np.float32)
    nearest, planes = rasterise(vertices, faces, intrinsics, size)
    return Layer(*interpolate(nearest, planes, faces, colours), nearest)
