"""The user's own MANO files, read without chumpy and without running anything that they name."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csc_matrix

from barehand.errors import BarehandError
from barehand.hand.arrays import MIRROR, SHAPE_COMPONENTS, SIDES, HandArrays
from barehand.hand.uv import generated_uv, read_uv
from barehand.store.pickles import read_pickle

TIPS = np.array([744, 320, 443, 554, 671])
STOOD_IN_FOR = [
    "chumpy.ch.Ch",
    "chumpy.reordering.Select",
    "scipy.sparse.csc.csc_matrix",
    "scipy.sparse._csc.csc_matrix",
]
VERTICES = 778
SHAPES = {
    "v_template": (VERTICES, 3),
    "shapedirs": (VERTICES, 3, SHAPE_COMPONENTS),
    "posedirs": (VERTICES, 3, 135),
    "J_regressor": (16, VERTICES),
    "weights": (VERTICES, 16),
    "hands_components": (45, 45),
    "hands_mean": (45,),
}


def load_mano(folder: Path, uv_file: Path | None = None) -> dict[str, HandArrays]:
    """Both sides, from MANO_RIGHT.pkl and MANO_LEFT.pkl anywhere under `folder`."""
    right, left = (_load_side(_find(folder, f"MANO_{side.upper()}.pkl"), side) for side in SIDES)
    # The published left hand has the right one's shape directions, unmirrored. Some copies are corrected.
    if np.sum(left.shapedirs[:, 0] * right.shapedirs[:, 0]) > 0:
        left = replace(left, shapedirs=left.shapedirs * MIRROR[:, None])
    if uv_file:
        right, left = (replace(hand, uv=read_uv(uv_file, hand.f)) for hand in (right, left))
    return {"right": right, "left": left}


def _find(folder: Path, name: str) -> Path:
    found = sorted(path for path in folder.rglob("*") if path.name.lower() == name.lower())
    if not found:
        raise BarehandError(f"{folder} has no {name}; unpack mano_v1_2.zip there")
    return found[0]


def _load_side(path: Path, side: str) -> HandArrays:
    model = read_pickle(path, dict.fromkeys(STOOD_IN_FOR, _State))
    try:
        arrays = {key: _to_array(model[key]).astype(np.float32) for key in SHAPES}
        faces = _to_array(model["f"]).astype(np.int32)
    except (KeyError, IndexError, ValueError, TypeError, AttributeError) as error:
        raise BarehandError(f"{path} is not a MANO model: {type(error).__name__}: {error}") from error
    for key, shape in SHAPES.items():
        if arrays[key].shape != shape:
            raise BarehandError(f"{path} is not a MANO model: {key} is {arrays[key].shape}, not {shape}")
    return HandArrays(**arrays, f=faces, tips=TIPS, uv=generated_uv(arrays["v_template"], faces, side))


class _State:
    """Stands in for a chumpy or SciPy object, and only keeps what was pickled of it."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.state = state


def _to_array(value: Any) -> np.ndarray:
    if not isinstance(value, _State):
        return np.asarray(value)
    state = value.state
    if "indptr" in state:
        matrix = csc_matrix((state["data"], state["indices"], state["indptr"]), state.get("_shape", state.get("shape")))
        matrix.check_format()
        return matrix.toarray()
    if "idxs" in state:
        return _to_array(state["a"]).ravel()[state["idxs"]].reshape(state["preferred_shape"])
    return _to_array(state["x"])
