"""Structure maps from the Numba rasteriser: the default backend."""

import numpy as np

from barehand.render.maps import DEPTH_UNITS_PER_METRE, Maps, Surface
from barehand.render.raster import compiled, rasterise, vertex_normals


def render_maps(surface: Surface, intrinsics: np.ndarray, size: int) -> Maps:
    nearest, weights = rasterise(surface.vertices, surface.faces, intrinsics, size)
    normals = vertex_normals(surface.vertices, surface.faces)
    return Maps(*_fill_maps(nearest, weights, surface.faces, normals, surface.uv, surface.parts))


@compiled
def _fill_maps(
    nearest: np.ndarray,
    weights: np.ndarray,
    faces: np.ndarray,
    normals: np.ndarray,
    uv: np.ndarray,
    parts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Interpolate and quantise in one pass; float images in between would cost more than the drawing."""
    size = len(nearest)
    normal = np.zeros((size, size, 3), np.uint8)
    depth = np.zeros((size, size), np.uint16)
    iuv = np.zeros((size, size, 3), np.uint8)
    for y in range(size):
        for x in range(size):
            face = nearest[y, x]
            if face < 0:
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            wa, wb, wc = weights[y, x, 0], weights[y, x, 1], weights[y, x, 2]
            z = 1 / (wa + wb + wc)
            depth[y, x] = min(z * DEPTH_UNITS_PER_METRE + 0.5, 65535)

            nx = wa * normals[a, 0] + wb * normals[b, 0] + wc * normals[c, 0]
            ny = wa * normals[a, 1] + wb * normals[b, 1] + wc * normals[c, 1]
            nz = wa * normals[a, 2] + wb * normals[b, 2] + wc * normals[c, 2]
            scale = 127.49 / np.sqrt(nx * nx + ny * ny + nz * nz + 1e-20)
            normal[y, x, 0], normal[y, x, 1], normal[y, x, 2] = (
                128 + nx * scale,
                128 - ny * scale,
                128 - nz * scale,
            )

            iuv[y, x, 0] = parts[face]
            for k in range(2):
                iuv[y, x, k + 1] = (wa * uv[face, 0, k] + wb * uv[face, 1, k] + wc * uv[face, 2, k]) * z * 255 + 0.5
    return normal, depth, iuv
