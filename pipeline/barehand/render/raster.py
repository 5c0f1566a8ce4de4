"""A z-buffer rasteriser in Numba. It samples pixel centres and interpolates with perspective.

Indices are cast to unsigned so that Numba does not test each for being negative, which would stop SIMD.
"""

import numpy as np
from numba import float32, int32, njit, uint64

NEAR_METRES = 0.01
LANES = 16  # a triangle's rows are drawn in whole vectors of this many pixels, without branches
OVERLAP = np.float32(-1e-4)  # triangles reach this far past their edges, so that rounding leaves no pinholes
compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def rasterise(
    vertices: np.ndarray, faces: np.ndarray, intrinsics: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The index [S, S] of the nearest triangle at each pixel, -1 for none, and the triangles' planes [F, 3, 3].

    `planes[face] @ (x, y, 1)` are a pixel's barycentric weights, each over its corner's depth; they sum to
    1 / depth. Triangles that face away or reach behind the camera are skipped.
    """
    inverse_z = 1 / vertices[:, 2].astype(np.float64)
    xs = (intrinsics[0, 0] * vertices[:, 0] + intrinsics[0, 1] * vertices[:, 1]) * inverse_z + intrinsics[0, 2]
    ys = intrinsics[1, 1] * vertices[:, 1] * inverse_z + intrinsics[1, 2]
    stride = size + LANES
    nearest, nearness = np.full(size * stride, -1, np.int32), np.zeros(size * stride, np.float32)
    planes = np.zeros((len(faces), 3, 3))
    for face in range(len(faces)):
        a, b, c = uint64(faces[face, 0]), uint64(faces[face, 1]), uint64(faces[face, 2])
        area = (xs[b] - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (ys[b] - ys[a])
        if not area < 0 or min(vertices[a, 2], vertices[b, 2], vertices[c, 2]) < NEAR_METRES:
            continue
        for corner, (own, p, q) in enumerate(((a, b, c), (b, c, a), (c, a, b))):
            scale = inverse_z[own] / area
            planes[face, corner, 0] = (ys[p] - ys[q]) * scale
            planes[face, corner, 1] = (xs[q] - xs[p]) * scale
            planes[face, corner, 2] = (xs[p] * ys[q] - xs[q] * ys[p]) * scale

        left, right = _pixels_between(xs[a], xs[b], xs[c], size)
        top, bottom = _pixels_between(ys[a], ys[b], ys[c], size)
        width = uint64(max(0, right - left + LANES - 1) // LANES * LANES)
        da, db, dc = float32(planes[face, 0, 0]), float32(planes[face, 1, 0]), float32(planes[face, 2, 0])
        for y in range(top, bottom):
            first = _weights_at(planes, face, left, y)
            a0, b0, c0, row = float32(first[0]), float32(first[1]), float32(first[2]), uint64(y * stride + left)
            for step in range(width):
                x = float32(int32(step))
                wa, wb, wc = a0 + da * x, b0 + db * x, c0 + dc * x
                before = nearness[row + step]
                wins = (wa >= OVERLAP) & (wb >= OVERLAP) & (wc >= OVERLAP) & (wa + wb + wc > before)
                nearness[row + step] = wa + wb + wc if wins else before
                nearest[row + step] = int32(face) if wins else nearest[row + step]
    return nearest.reshape(size, stride)[:, :size], planes


@njit(inline="always")
def _weights_at(planes: np.ndarray, face: int, x: int, y: int) -> tuple[float, float, float]:
    f = uint64(face)
    return (
        planes[f, 0, 0] * x + planes[f, 0, 1] * y + planes[f, 0, 2],
        planes[f, 1, 0] * x + planes[f, 1, 1] * y + planes[f, 1, 2],
        planes[f, 2, 0] * x + planes[f, 2, 1] * y + planes[f, 2, 2],
    )


@compiled
def interpolate(
    nearest: np.ndarray, planes: np.ndarray, faces: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Vertex values [V, C] at each pixel [S, S, C], and depth [S, S]; both are 0 where there is no triangle."""
    size, channels = len(nearest), values.shape[1]
    image = np.zeros((size, size, channels), np.float32)
    depth = np.zeros((size, size), np.float32)
    for y in range(size):
        for x in range(size):
            face = nearest[y, x]
            if face >= 0:
                wa, wb, wc = _weights_at(planes, face, x, y)
                a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
                depth[y, x] = z = 1 / (wa + wb + wc)
                for k in range(channels):
                    image[y, x, k] = (wa * values[a, k] + wb * values[b, k] + wc * values[c, k]) * z
    return image, depth


@compiled
def vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """[V, 3] unit normals, weighted by area. trimesh's take longer than drawing the whole hand."""
    normals = np.zeros(vertices.shape, np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            for corner in (a, b, c):
                normals[corner, axis] += cross
    lengths = np.sqrt(normals[:, 0] ** 2 + normals[:, 1] ** 2 + normals[:, 2] ** 2) + np.float32(1e-20)
    return normals / lengths.reshape(-1, 1)


@compiled
def _pixels_between(a: float, b: float, c: float, size: int) -> tuple[int, int]:
    return int(max(np.ceil(min(a, b, c)), 0)), int(min(np.floor(max(a, b, c)) + 1, size))
