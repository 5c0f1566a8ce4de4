"""Structure maps from OpenGL through pyrender: the oracle that the Numba backend is tested against."""

import os
from functools import cache
from typing import Any

import numpy as np
import trimesh

from barehand.errors import BarehandError
from barehand.render.maps import DEPTH_UNITS_PER_METRE, Maps, Surface

TO_OPENGL_AXES = np.array([1, -1, -1], np.float32)


def render_maps(surface: Surface, intrinsics: np.ndarray, size: int) -> Maps:
    positions = surface.vertices * TO_OPENGL_AXES
    mesh = trimesh.Trimesh(positions, surface.faces, process=False)
    normals = trimesh.unitize(mesh.faces_sparse @ mesh.triangles_cross)
    normal, depth = _draw(positions, surface.faces, (normals + 1) / 2, intrinsics, size)

    # Parts and UVs belong to corners, so for this pass no triangle shares a vertex.
    corners = positions[surface.faces].reshape(-1, 3)
    labels = np.column_stack([np.repeat(surface.parts, 3) / 255, surface.uv.reshape(-1, 2)])
    iuv, _ = _draw(corners, np.arange(len(corners)).reshape(-1, 3), labels, intrinsics, size)

    hand = depth > 0
    normals = (128 + 127.49 * trimesh.unitize(normal[hand] - 127.5)).astype(np.uint8)
    return Maps(hand, normals.T, (depth[hand] * DEPTH_UNITS_PER_METRE).round().astype(np.uint16), iuv[hand].T)


def _draw(
    positions: np.ndarray, faces: np.ndarray, colours: np.ndarray, intrinsics: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    pyrender, renderer = _context(size)
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    white = pyrender.MetallicRoughnessMaterial(baseColorFactor=[1.0] * 4, alphaMode="OPAQUE")
    scene = pyrender.Scene(bg_color=[0.0] * 4)
    scene.add(pyrender.Mesh([pyrender.Primitive(positions, color_0=colours, indices=faces, material=white)]))
    # OpenGL puts pixel centres at halves.
    scene.add(pyrender.IntrinsicsCamera(fx, fy, cx + 0.5, cy + 0.5, znear=0.05, zfar=6.5))
    return renderer.render(scene, pyrender.RenderFlags.FLAT)  # FLAT skips lighting and gamma


@cache
def _context(size: int) -> tuple[Any, Any]:
    # Read when OpenGL is first imported; without them pyrender wants a window.
    os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
    os.environ.setdefault("EGL_PLATFORM", "surfaceless")
    try:
        import pyrender

        renderer = pyrender.OffscreenRenderer(size, size)
    except Exception as error:  # PyOpenGL reports a missing library in many ways
        raise BarehandError(
            f"pyrender cannot start OpenGL ({error}). Install EGL, on Debian `apt install libegl1 libgl1 "
            "libglu1-mesa libgl1-mesa-dri`, or use the numba backend"
        ) from error

    # Multisampling would blend part labels where surfaces meet, and pyrender has no switch for it.
    from OpenGL import GL

    pyrender.renderer.glEnable = lambda flag: (GL.glDisable if flag == GL.GL_MULTISAMPLE else GL.glEnable)(flag)
    return pyrender, renderer
