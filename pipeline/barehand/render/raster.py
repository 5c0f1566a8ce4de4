"""A z-buffer rasteriser in Numba. It samples pixel centres and interpolates with perspective."""

import numpy as np
from numba import njit

NEAR_METRES = 0.01
compiled = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def rasterise(
    vertices: np.ndarray, faces: np.ndarray, intrinsics: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The nearest triangle at each pixel: its index [S, S], -1 for none, and its weights [S, S, 3].

    The weights are the corners' barycentric weights over depth: their sum is 1 / depth. They are
    undefined where there is no triangle. Triangles that face away or reach behind the camera are skipped.
    """
    inverse_z = 1 / vertices[:, 2].astype(np.float64)
    xs = (intrinsics[0, 0] * vertices[:, 0] + intrinsics[0, 1] * vertices[:, 1]) * inverse_z + intrinsics[0, 2]
    ys = intrinsics[1, 1] * vertices[:, 1] * inverse_z + intrinsics[1, 2]
    nearest = np.full((size, size), -1, np.int32)
    weights = np.empty((size, size, 3), np.float32)
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        area = (xs[b] - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (ys[b] - ys[a])
        if not area < 0 or min(vertices[a, 2], vertices[b, 2], vertices[c, 2]) < NEAR_METRES:
            continue
        left, right = _pixels_between(xs[a], xs[b], xs[c], size)
        top, bottom = _pixels_between(ys[a], ys[b], ys[c], size)
        scale_a, scale_b, scale_c = inverse_z[a] / area, inverse_z[b] / area, inverse_z[c] / area
        for y in range(top, bottom):
            ay, by, cy = ys[a] - y, ys[b] - y, ys[c] - y
            for x in range(left, right):
                ax, bx, cx = xs[a] - x, xs[b] - x, xs[c] - x
                wa, wb, wc = (
                    (bx * cy - cx * by) * scale_a,
                    (cx * ay - ax * cy) * scale_b,
                    (ax * by - bx * ay) * scale_c,
                )
                if min(wa, wb, wc) < 0:
                    continue
                if nearest[y, x] < 0 or wa + wb + wc > weights[y, x, 0] + weights[y, x, 1] + weights[y, x, 2]:
                    nearest[y, x] = face
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = wa, wb, wc
    return nearest, weights


@compiled
def interpolate(
    nearest: np.ndarray, weights: np.ndarray, faces: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Vertex values [V, C] at each pixel [S, S, C], and depth [S, S]; both are 0 where there is no triangle."""
    size, channels = len(nearest), values.shape[1]
    image = np.zeros((size, size, channels), np.float32)
    depth = np.zeros((size, size), np.float32)
    for y in range(size):
        for x in range(size):
            face = nearest[y, x]
            if face >= 0:
                wa, wb, wc = weights[y, x, 0], weights[y, x, 1], weights[y, x, 2]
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
