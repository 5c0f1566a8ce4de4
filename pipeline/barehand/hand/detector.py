"""Finding hands: a palm detector proposes, and a landmark model places the keypoints or declines."""

import threading
from collections.abc import Iterator, Sequence
from itertools import product

import cv2
import numpy as np

from barehand.hand.camera import box_to_square
from barehand.hand.detector_models import model_file
from barehand.hand.skeleton import JOINTS, same_hand

PALM_SIZE, LANDMARK_SIZE = 192, 224
MIN_PALM_SCORE, MIN_PRESENCE = 0.3, 0.5
SMALLEST_TILE = 400  # pixels; a palm must be about a twentieth of a tile to be seen
TILE_LEVELS = 2
# The centre of each of the palm detector's 2,016 outputs.
ANCHORS = np.vstack(
    [
        np.repeat((np.mgrid[:cells, :cells][::-1].reshape(2, -1).T + 0.5) * PALM_SIZE / cells, count, axis=0)
        for cells, count in ((24, 2), (12, 6))
    ]
)
RIGID_JOINTS = [0, 1, 2, 3, 5, 6, 9, 10, 13, 14, 17, 18]
_THREAD = threading.local()


class Detector:
    """Hands are keypoints [21, 3] in an RGB image's pixels."""

    def __init__(self) -> None:
        self._palms, self._landmarks = (_Model(name) for name in ("palm_detection", "hand_landmark"))

    def find(self, image: np.ndarray, known: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """The hands that are not among the known ones."""
        return list(self.search(image, known))

    def search(self, image: np.ndarray, known: Sequence[np.ndarray] = ()) -> Iterator[np.ndarray]:
        """The same, one at a time, the largest scale first."""
        hands = list(known)
        for window in _windows(*image.shape[:2]):
            for wrist, knuckle, centre, width in self._palms_in(image, window):
                if any(np.linalg.norm(hand[[0, 9], :2].mean(axis=0) - centre) < width / 2 for hand in hands):
                    continue
                up = (knuckle - wrist) / np.linalg.norm(knuckle - wrist)
                rough = self._keypoints(image, centre + up * width / 2, up, 2.6 * width)
                hand = None if rough is None else self.follow(image, rough)
                if hand is not None and not any(same_hand(hand, other) for other in hands):
                    hands.append(hand)
                    yield hand

    def follow(self, image: np.ndarray, earlier: np.ndarray) -> np.ndarray | None:
        """The hand that is about where an earlier one was, if there is one."""
        up = earlier[[5, 9, 9, 13], :2].mean(axis=0) - earlier[0, :2]
        up /= np.linalg.norm(up) + 1e-9
        axes = np.array([[-up[1], up[0]], up])
        upright = earlier[RIGID_JOINTS, :2] @ axes.T
        extent = np.ptp(upright, axis=0)
        centre = (upright.min(axis=0) + extent * [0.5, 0.6]) @ axes
        return self._keypoints(image, centre, up, 2 * extent.max())

    def _keypoints(self, image: np.ndarray, centre: np.ndarray, up: np.ndarray, side: float) -> np.ndarray | None:
        linear = np.array([[-up[1], up[0]], -up]) * LANDMARK_SIZE / max(side, 1)
        to_window = np.column_stack([linear, LANDMARK_SIZE / 2 - linear @ centre])
        points, presence, *_ = self._landmarks(image, to_window)
        if presence.item() < MIN_PRESENCE:
            return None
        return np.column_stack([_back(points.reshape(JOINTS, 3)[:, :2], to_window), np.ones(JOINTS)])

    def _palms_in(
        self, image: np.ndarray, window: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, float]]:
        """Each palm's wrist, middle knuckle, centre and width."""
        outputs, logits = self._palms(image, window)
        centres, sides = outputs[:, :2] + ANCHORS, outputs[:, 2:4]
        boxes = np.hstack([centres - sides / 2, sides])
        for index in cv2.dnn.NMSBoxes(boxes, (1 + np.tanh(logits[:, 0] / 2)) / 2, MIN_PALM_SCORE, 0.3):
            wrist, knuckle, centre = _back(outputs[index].reshape(-1, 2)[[2, 4, 0]] + ANCHORS[index], window)
            yield wrist, knuckle, centre, sides[index].max() / window[0, 0]


def shared_detector() -> Detector:
    """This thread's own. It is made when it is first needed, since that may fetch its models."""
    if not hasattr(_THREAD, "detector"):
        _THREAD.detector = Detector()
    return _THREAD.detector


def _windows(height: int, width: int) -> Iterator[np.ndarray]:
    """The whole image; the same with room around it, for a hand that fills it; then tiles, for small hands."""
    corners = np.array([[0, 0], [width, height]])
    yield box_to_square(corners, PALM_SIZE, 1)
    yield box_to_square(corners, PALM_SIZE, 1.7)
    for level in range(1, TILE_LEVELS + 1):
        if (side := max(height, width) / 2**level) >= SMALLEST_TILE:
            starts = (np.linspace(0, max(0, span - side), int(np.ceil(1.3 * span / side))) for span in (width, height))
            for corner in product(*starts):
                yield box_to_square(np.array([corner, np.add(corner, side)]), PALM_SIZE, 1)


def _back(points: np.ndarray, to_window: np.ndarray) -> np.ndarray:
    return np.linalg.solve(to_window[:, :2], (points - to_window[:, 2]).T).T


class _Model:
    def __init__(self, name: str) -> None:
        from ai_edge_litert.interpreter import Interpreter  # slow to import

        self.interpreter = Interpreter(str(model_file(name)))
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]
        self.outputs = [output["index"] for output in self.interpreter.get_output_details()]

    def __call__(self, image: np.ndarray, to_window: np.ndarray) -> list[np.ndarray]:
        window = cv2.warpAffine(image, to_window, self.input["shape"][1:3])  # not smoothed first, as in MediaPipe
        self.interpreter.set_tensor(self.input["index"], window[None] / np.float32(255))
        self.interpreter.invoke()
        return [self.interpreter.get_tensor(index)[0] for index in self.outputs]
