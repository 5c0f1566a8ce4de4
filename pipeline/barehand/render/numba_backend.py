"""Structure maps from the Numba rasteriser: the default backend."""

import numpy as np
from numba import uint64

from barehand.render.maps import DEPTH_UNITS_PER_METRE, Maps, Surface
from barehand.render.raster import compiled, rasterise, vertex_normals


def render_maps(surface: Surface, intrinsics: np.ndarray, size: int) -> Maps:
    nearest, planes = rasterise(surface.vertices, surface.faces, intrinsics, size)
    mask, normals = nearest >= 0, vertex_normals(surface.vertices, surface.faces)
    values = _at_pixels(np.flatnonzero(mask), nearest, _value_planes(planes, surface, normals))
    return Maps(mask, *_quantised(values))


@compiled
def _value_planes(planes: np.ndarray, surface: Surface, normals: np.ndarray) -> np.ndarray:
    """[F, 7, 3]: the normal, u, v and 1, each over depth, are linear across a triangle. Last comes the part."""
    _, faces, uv, parts = surface
    table = np.zeros((len(faces), 7, 3))
    for face in range(len(faces)):
        if planes[face, 0, 0] == planes[face, 0, 1] == 0:  # not drawn
            continue
        table[face, 6, 2] = parts[face]
        for corner in range(3):
            normal = normals[uint64(faces[face, corner])]
            values = normal[0], normal[1], normal[2], uv[face, corner, 0], uv[face, corner, 1], np.float32(1)
            for k in range(6):
                for term in range(3):
                    table[face, k, term] += values[k] * planes[face, corner, term]
    return table


@compiled
def _at_pixels(pixels: np.ndarray, nearest: np.ndarray, table: np.ndarray) -> np.ndarray:
    """[7, P] for the pixels of the given flat indices, which ascend."""
    values = np.empty((7, len(pixels)), np.float32)
    size, y = len(nearest), 0
    for index in range(len(pixels)):
        while pixels[index] >= (y + 1) * size:
            y += 1
        x = pixels[index] - y * size
        face = uint64(nearest[uint64(y), uint64(x)])
        for k in range(6):
            values[k, index] = table[face, k, 0] * x + table[face, k, 1] * y + table[face, k, 2]
        values[6, index] = table[face, 6, 2]
    return values


@compiled
def _quantised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A pass of its own, since without lookups the divisions and square roots run in SIMD."""
    count, f = values.shape[1], np.float32
    normal, depth, iuv = np.empty((3, count), np.uint8), np.empty(count, np.uint16), np.empty((3, count), np.uint8)
    x, y, z, u, v, nearness, part = values[0], values[1], values[2], values[3], values[4], values[5], values[6]
    for i in range(count):
        scale = f(127.49) / np.sqrt(x[i] * x[i] + y[i] * y[i] + z[i] * z[i] + f(1e-20))
        normal[0, i], normal[1, i], normal[2, i] = f(128) + x[i] * scale, f(128) - y[i] * scale, f(128) - z[i] * scale
    for i in range(count):
        depth[i] = min(f(DEPTH_UNITS_PER_METRE) / nearness[i] + f(0.5), f(65535))
    for i in range(count):
        scale = f(255) / nearness[i]
        iuv[0, i], iuv[1, i], iuv[2, i] = part[i], u[i] * scale + f(0.5), v[i] * scale + f(0.5)
    return normal, depth, iuv
