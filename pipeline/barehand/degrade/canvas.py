"""A bare hand that is being dressed, and what a degradation needs to know about it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from barehand.degrade.example import Example
from barehand.hand.skeleton import FINGERS, JOINTS, finger_width
from barehand.mesh.arrays import KEYPOINT_ORDER

PALM_PART = 1
SUBPIXEL_BITS = 4


class RealGear(NamedTuple):
    """What is known of the things that real hands wear and hold."""

    pigments: Sequence[np.ndarray] = ()  # RGB in [0, 1]: the colours of a lab's own markers
    cutouts: Sequence[np.ndarray] = ()  # [H, W, 4]: objects that were cut out of photos


NOTHING_REAL = RealGear()


class Canvas:
    """Shapes are [S, S] uint8 masks. Colours are RGB floats in [0, 1]: one, or one for each pixel."""

    def __init__(
        self, example: Example, rng: np.random.Generator, widen: float = 1, real: RealGear = NOTHING_REAL
    ) -> None:
        self.pigments, self.cutouts = real
        self.example = example
        self.rng = rng
        self.size = len(example.image)
        self.widen = widen
        self.image = example.image
        self.cover = example.cover
        if example.keypoints is not None and (example.keypoints[:, 2] > 0).all():
            self.joints, self.finger = example.keypoints[:, :2], max(2.0, finger_width(example.keypoints))
        else:  # without a skeleton, any points on the hand serve to hang marks on
            self.joints, self.finger = self.points_on_hand(JOINTS), self.size / 12

    @cached_property
    def light(self) -> np.ndarray:
        """A unit vector towards the light, with x right, y down and z towards the camera."""
        direction = np.array([*self.rng.normal(0, 0.7, 2), 1], np.float32)
        return direction / np.linalg.norm(direction)

    @cached_property
    def skin(self) -> np.ndarray:
        return np.array(cv2.mean(self.example.bare, self.example.hand)[:3], np.float32) / 255

    @cached_property
    def shading(self) -> np.ndarray:
        """[S, S, 1]: the hand's light and shade without its fine texture, about 1 on average."""
        grey = cv2.cvtColor(self.example.bare, cv2.COLOR_RGB2GRAY).astype(np.float32)
        grey = cv2.GaussianBlur(grey, (0, 0), self.finger * self.rng.uniform(0.02, 0.08))
        return ((grey + 8) / np.float32(cv2.mean(grey, self.example.hand)[0] + 8)).clip(0, 1.5)[..., None]

    def blank(self) -> np.ndarray:
        return np.zeros((self.size, self.size), np.uint8)

    def points_on_hand(self, count: int) -> np.ndarray:
        pixels = cv2.findNonZero(self.example.hand)
        if pixels is None:
            return self.rng.uniform(0, self.size, (count, 2))
        return self.rng.choice(pixels.reshape(-1, 2), count).astype(float)

    def points_on_outline(self, count: int) -> np.ndarray:
        """Where the hand ends against its background: not at the wrist, nor where the photo does."""
        hand, inside = self.example.hand, cv2.erode(self.example.inside, None, iterations=3)
        pixels = cv2.findNonZero(cv2.dilate(hand, None) & ~hand & inside & ~self.forearm_zone)
        return self.points_on_hand(count) if pixels is None else self.rng.choice(pixels.reshape(-1, 2), count) + 0.0

    @cached_property
    def nails(self) -> np.ndarray:
        return 0.8 * self.joints[FINGERS[:, 3]] + 0.2 * self.joints[FINGERS[:, 2]]

    def on_forearm(self, along: np.ndarray, across: np.ndarray) -> np.ndarray:
        """[N, 2] places that are so many finger widths down the arm from the wrist, and to its side."""
        down = self.joints[0] - self.joints[9]
        down *= self.finger / (np.linalg.norm(down) + 1e-6)
        return self.joints[0] + np.outer(along, down) + np.outer(across, down[::-1] * [1, -1])

    @cached_property
    def forearm_zone(self) -> np.ndarray:
        """A generous mask of where the forearm may be."""
        zone = self.blank()
        stroke(zone, self.on_forearm(np.array([1.5, 12]), np.zeros(2)), 4.5 * self.finger)
        return zone

    def wrist_sites(self) -> np.ndarray:
        """Those that the photo shows of: both sides of the wrist, and a place on the near forearm."""
        along, across = self.rng.normal([0.2, 0.2, 1.3], 0.45), self.rng.normal([-1.1, 1.1, 0], [0.25, 0.25, 0.6])
        sites = self.some(self.on_forearm(along, across))
        columns, rows = sites.T.clip(0, self.size - 1).astype(int)
        return sites[self.example.inside[rows, columns] > 0]

    def some(self, items: np.ndarray, at_most: int = JOINTS) -> np.ndarray:
        return self.rng.permutation(items)[: self.rng.integers(1, min(at_most, len(items)) + 1)]

    def marker_sites(self) -> np.ndarray:
        """Some of the joints, roughly, and a few other places."""
        joints = self.some(self.joints)
        joints = joints + self.rng.normal(0, 0.22 * self.finger, joints.shape)
        return np.vstack([joints, self.points_on_hand(int(self.rng.integers(4)))])

    def in_front_of_bone(self, joint: int) -> np.ndarray:
        """The mask of whatever part of the fitted mesh hides the bone that starts at a keypoint."""
        parts = self.example.parts
        others = (parts > PALM_PART) & (parts != KEYPOINT_ORDER[joint] + 1)
        return cv2.erode(np.uint8(others) * np.uint8(255), None, iterations=max(1, round(self.finger / 8)))

    def lay(self, shape: np.ndarray, colour: np.ndarray, opacity: float = 1, lift: float = 0) -> None:
        """Paint over the image. A thing that stands `lift` pixels off the skin casts a shadow on it."""
        shape = shape & self.allowed
        if lift:
            shift = np.column_stack([np.eye(2), -lift * self.light[:2]])
            shadow = cv2.GaussianBlur(cv2.warpAffine(shape, shift, shape.shape), (0, 0), 0.3 + lift / 2)
            shadow = cv2.convertScaleAbs(shadow & self.example.hand, alpha=self.rng.uniform(0.1, 0.5))
            self.image = cv2.multiply(self.image, cv2.merge([~shadow] * 3), scale=1 / 255)
            self.cover = np.maximum(self.cover, shadow)
        paint = cv2.convertScaleAbs(
            np.maximum(np.broadcast_to(colour, self.image.shape), 0, dtype=np.float32), alpha=255
        )
        weight = shape * np.float32(opacity / 255)
        self.image = cv2.blendLinear(paint, self.image, weight, 1 - weight)
        self.cover = np.maximum(self.cover, shape)

    @cached_property
    def allowed(self) -> np.ndarray:
        """Eq C.1 confines marks to the hand; real ones stick out of it."""
        if self.widen >= 1:
            return self.example.inside
        off_hand = cv2.distanceTransform(~self.example.hand, cv2.DIST_L2, 3)
        return np.where(off_hand <= self.widen * self.size, self.example.inside, 0)


def fill(shape: np.ndarray, corners: np.ndarray) -> None:
    cv2.fillPoly(shape, [_fixed_point(corners)], 255, cv2.LINE_AA, SUBPIXEL_BITS)


def stroke(shape: np.ndarray, path: np.ndarray, width: float) -> None:
    cv2.polylines(shape, [_fixed_point(path)], False, 255, max(1, round(width)), cv2.LINE_AA, SUBPIXEL_BITS)


def ellipse(shape: np.ndarray, centre: np.ndarray, diameters: np.ndarray, degrees: float = 0) -> None:
    cv2.ellipse(shape, (tuple(centre), tuple(diameters), degrees), 255, -1, cv2.LINE_AA)


def _fixed_point(points: np.ndarray) -> np.ndarray:
    return (points * 2**SUBPIXEL_BITS).round().astype(np.int32)
