from collections.abc import Sequence

import numpy as np


def contact_sheet(rows: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
    """Tile equally sized uint8 pictures, grey or RGB, into one RGB image."""
    return np.vstack([np.hstack([_rgb(tile) for tile in row]) for row in rows])


def _rgb(tile: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.atleast_3d(tile), (*tile.shape[:2], 3))
