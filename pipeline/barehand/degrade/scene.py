"""Changes to a bare photo that a translator must leave alone: other skin, another room, and things that are no gear."""

from dataclasses import replace

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, RealGear, ellipse, stroke
from barehand.degrade.example import Example
from barehand.degrade.markers import balls, beads, stickers
from barehand.degrade.materials import material, pigment, relief, skin_likeness
from barehand.degrade.objects import held_object
from barehand.hand.skeleton import FINGERS
from barehand.media.drawing import smooth_path

DARK_SKIN = np.array([0.3, 0.2, 0.16], np.float32)
POLISHES = np.array([[0.7, 0.05, 0.1], [0.35, 0.03, 0.1], [0.9, 0.4, 0.55], [0.08] * 3, [0.9] * 3, [0.15, 0.25, 0.6]])
DARK_SHARE = 0.35


def darker_skin(example: Example, rng: np.random.Generator) -> Example:
    """Open photo sets hold little dark skin. This darkens the hand and all that has its colour, such as the arm."""
    canvas = Canvas(example, rng)
    skin = np.maximum(skin_likeness(canvas), example.hand / np.float32(255))
    skin = cv2.GaussianBlur(skin, (5, 5), 0)
    gains = np.minimum(1, DARK_SKIN / (canvas.skin + 0.01)) ** rng.uniform(0.4, 1)
    image = cv2.blendLinear(cv2.transform(example.bare, np.diag(gains)), example.bare, skin, 1 - skin)
    return replace(example, image=image, bare=image)


def decoys(example: Example, rng: np.random.Generator, may_hold: bool, real: RealGear) -> Example:
    """What belongs to the person or to the room and, if it is to stay, a held object."""
    canvas, hand = Canvas(example, rng, real=RealGear(cutouts=real.cutouts)), example.hand
    for add, chance in {moles: 0.3, _polish: 0.07, _watch: 0.12, _sleeve: 0.2, _markers_in_the_room: 0.2}.items():
        if rng.random() < chance:
            add(canvas)
    if may_hold and rng.random() < 0.15:
        canvas.cover = canvas.blank()
        held_object(canvas)
        hand = np.where(canvas.cover > 127, 0, hand)
    return replace(example, image=canvas.image, bare=canvas.image, hand=hand)


def moles(canvas: Canvas) -> None:
    """A few moles, or many freckles. Melanin takes most from blue, so they are browner than the skin, never greyer."""
    rng, spots = canvas.rng, canvas.blank()
    count, width, depth = (rng.integers(8, 60), 0.1, 0.35) if rng.random() < 0.25 else (rng.integers(1, 4), 0.2, 1)
    for centre in canvas.points_on_hand(int(count)):
        ellipse(spots, centre, canvas.finger * width * rng.uniform(0.25, 1) * rng.uniform(0.8, 1.2, 2))
    tint = np.array([0.55, 0.42, 0.36], np.float32) ** np.float32(depth * rng.uniform(0.4, 1.1)) / 255
    canvas.lay(cv2.GaussianBlur(spots, (3, 3), rng.uniform(0.4, 1)) & canvas.example.hand, canvas.image * tint)


def _polish(canvas: Canvas) -> None:
    if canvas.example.keypoints is None:
        return
    rng, nails = canvas.rng, canvas.blank()
    sides = canvas.finger * np.array([rng.uniform(0.55, 0.85), rng.uniform(0.4, 0.55)])
    for nail, (x, y) in zip(canvas.nails, np.diff(canvas.joints[FINGERS[:, 2:]], axis=1)[:, 0], strict=True):
        if rng.random() < 0.85:
            ellipse(
                nails, nail + 0.15 * np.array([x, y]), sides * rng.uniform(0.85, 1.15), np.degrees(np.arctan2(y, x))
            )
    colour = POLISHES[rng.integers(len(POLISHES))] * min(1, canvas.skin.max() / 0.7) + rng.normal(0, 0.05, 3)
    # Flat and within the outline, unlike a ball on the nail.
    canvas.lay(nails & canvas.example.hand, colour.astype(np.float32) * canvas.shading)


def _watch(canvas: Canvas) -> None:
    """Or, without its dial, a bracelet."""
    rng, strap, dial = canvas.rng, canvas.blank(), canvas.blank()
    place, has_dial = rng.uniform(0.5, 1.5), rng.random() < 0.6
    path = canvas.on_forearm(place + rng.normal(0, 0.2) * np.array([0, 1, 0]), np.array([-1.2, 0, 1.2]))
    stroke(strap, smooth_path(list(path)), canvas.finger * (rng.uniform(0.6, 1) if has_dial else rng.uniform(0.1, 0.6)))
    canvas.lay(strap, material(canvas, patterned=0.3) * canvas.shading**0.5, lift=0.1 * canvas.finger)
    if has_dial:
        centre = path[1] + rng.normal(0, 0.4) * (path[0] - path[1])
        ellipse(dial, centre, canvas.finger * np.array([1.8, rng.uniform(1, 1.8)]), rng.uniform(0, 180))
        canvas.lay(dial, relief(canvas, dial, pigment(canvas), 0.2 * canvas.finger, gloss=0.6))
        canvas.lay(cv2.erode(dial, None, iterations=round(canvas.finger / 7)), material(canvas, patterned=0.5))


def _sleeve(canvas: Canvas) -> None:
    sleeve, ends = canvas.blank(), np.array([canvas.rng.uniform(2.3, 3.3), 12])
    stroke(sleeve, canvas.on_forearm(ends, np.zeros(2)), 3.6 * canvas.finger)
    canvas.lay(sleeve & ~canvas.example.hand, material(canvas, patterned=0.4))


def _markers_in_the_room(canvas: Canvas) -> None:
    places = canvas.rng.integers(canvas.size, size=(10, 2))
    distance = cv2.distanceTransform(~(canvas.example.hand | canvas.forearm_zone), cv2.DIST_L2, 3)
    is_far = distance[places[:, 1], places[:, 0]] > 2 * canvas.finger
    (balls, stickers, beads)[canvas.rng.integers(3)](canvas, places[is_far].astype(float))


def clutter(rng: np.random.Generator, size: int) -> np.ndarray:
    """Overlapping things of every size in a few colours, and at times rows of like ones: keys, tiles, shelves."""
    palette = 255 * (rng.random((5, 1)) ** 1.5 + rng.normal(0, rng.uniform(0.02, 0.25), (5, 3)))
    image = cv2.resize(palette[rng.integers(2, size=(2, 2))].clip(0, 255).astype(np.uint8), (size, size))
    count = int(60 * rng.random() ** 2)
    sides = size * np.sort(rng.random(count) ** 3)[::-1, None] * rng.uniform(0.1, 1, (count, 2)) + 2
    for box_sides, centre in zip(sides, rng.uniform(0, size, (count, 2)), strict=True):
        box, colour = (centre, box_sides, rng.uniform(0, 180)), (palette[rng.integers(5)] * rng.uniform(0.7, 1.2))
        if rng.random() < 0.3:
            cv2.ellipse(image, box, colour.tolist(), -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour.tolist())
    if rng.random() < 0.3:
        tile = cv2.resize(image, rng.integers(size // 24, size // 4, 2), interpolation=cv2.INTER_NEAREST)
        tile[:2], tile[:, :2] = palette[2].clip(0, 255), palette[2].clip(0, 255)
        turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)
        image = cv2.warpAffine(tile, turn, (size, size), borderMode=cv2.BORDER_WRAP)
    return cv2.GaussianBlur(image, (7, 7), rng.uniform(0.5, 2) * size / 256)


def elsewhere(example: Example, backdrop: np.ndarray, rng: np.random.Generator) -> Example:
    """The hand, and often its forearm, in front of `backdrop`. Otherwise it ends as in a dark sleeve."""
    canvas = Canvas(example, rng)
    red, green, blue = canvas.skin
    if not red > green > 0.92 * blue:  # under coloured light. Anywhere else, such a hand would be a glove
        return example
    kept = example.hand
    if rng.random() < 0.7:
        arm, (wrist, knuckle) = canvas.blank(), canvas.joints[[0, 9]]
        stroke(arm, np.array([wrist, wrist + 3 * (wrist - knuckle)]), 4.5 * canvas.finger)
        kept = kept | cv2.medianBlur(arm & cv2.compare(skin_likeness(canvas), 0.15, cv2.CMP_GT), 7)
    if rng.random() < DARK_SHARE:
        backdrop = cv2.convertScaleAbs(backdrop, alpha=0.4 * rng.random() ** 1.5)
    weight = cv2.GaussianBlur(cv2.erode(kept & example.inside, None), (5, 5), 0.9) / np.float32(255)
    image = cv2.blendLinear(example.bare, backdrop, weight, 1 - weight)
    return replace(example, image=image, bare=image, inside=np.full_like(kept, 255))
