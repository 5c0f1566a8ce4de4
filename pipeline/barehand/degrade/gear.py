"""What else hands wear: rings, tape, paint, wired rigs and gloves."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, ellipse, fill, stroke
from barehand.degrade.materials import material, noise, pigment, relief, skin_likeness
from barehand.hand.skeleton import FINGERS
from barehand.media.drawing import smooth_path

ACROSS = np.linspace(-1, 1, 9)[:, None]
FIRST_BONES = np.array([2, 5, 9, 13, 13, 17])
METALS = np.array([[0.85, 0.68, 0.35], [0.6, 0.45, 0.25], [0.8, 0.8, 0.82], [0.45, 0.45, 0.47], [0.12] * 3, [0.04] * 3])


def band(canvas: Canvas, joint: int, place: float, breadth: float) -> np.ndarray:
    """Round the bone that starts at `joint`, `place` of the way along it and `breadth` finger widths broad."""
    start, end = canvas.joints[joint : joint + 2]
    along = (end - start + canvas.rng.normal(0, 0.1 * canvas.finger, 2)) / (np.linalg.norm(end - start) + 1)
    along *= canvas.finger / np.linalg.norm(along)
    across = along[::-1] * [1, -1] * canvas.rng.uniform(0.42, 0.68)
    # Seen at a slant, a band bows.
    middle = start + place * (end - start) + ACROSS * across + (ACROSS**2 - 0.5) * along * canvas.rng.normal(0, 0.12)
    shape = canvas.blank()
    fill(shape, np.vstack([middle - along * breadth / 2, middle[::-1] + along * breadth / 2]))
    if canvas.rng.random() < 0.7:  # snug: it ends where the finger does
        shape &= cv2.dilate(canvas.example.hand, None, iterations=1 + round(canvas.finger / 30))
    return shape & ~canvas.in_front_of_bone(joint)


def rings(canvas: Canvas) -> None:
    """Rings of metal or dark ceramic, some with a stone."""
    rng = canvas.rng
    shape, breadth = canvas.blank(), 0.09 + 0.5 * rng.random() ** 1.5
    for joint in canvas.some(FIRST_BONES, at_most=4):
        place = rng.uniform(0.35, 0.75)
        ring = band(canvas, joint, place, breadth * rng.uniform(0.8, 1.2))
        if rng.random() < 0.15:  # stacked
            ring |= band(canvas, joint, place + 0.12, 0.6 * breadth)
        if rng.random() < 0.2 and ring.any():
            centre = canvas.joints[joint] + place * (canvas.joints[joint + 1] - canvas.joints[joint])
            ellipse(ring, centre, canvas.finger * rng.uniform(0.3, 0.7, 2))
        shape |= ring
    exposure = np.clip(canvas.skin.max() / 0.75, 0.3, 1.1)
    colour = (exposure * rng.choice(METALS)).astype(np.float32) if rng.random() < 0.85 else pigment(canvas)
    surface = material(canvas, patterned=0.2, colour=colour)
    if rng.random() < 0.6:  # polished: it mirrors the skin and the room in patches, and its edges are dark
        surface += (canvas.skin - surface) * np.float32(rng.uniform(0, 0.7) * (colour.max() > 0.3))
        surface *= np.exp(np.float32(0.45) * noise(canvas, canvas.finger * rng.uniform(0.15, 0.4)))[..., None]
        canvas.lay(cv2.dilate(shape, None), 0.4 * canvas.skin, opacity=rng.uniform(0.2, 0.8))
    lit = relief(canvas, shape, surface * canvas.shading, breadth * canvas.finger / 2, gloss=rng.random() ** 2)
    canvas.lay(shape, lit, lift=0.06 * canvas.finger)


def tape(canvas: Canvas) -> None:
    """Tape round the fingers, and strips of it on the hand."""
    rng = canvas.rng
    shape, breadth = canvas.blank(), rng.uniform(0.35, 1.1)
    for joint in canvas.some(FINGERS[:, :3].ravel()[1:], at_most=8):
        shape |= band(canvas, joint, rng.uniform(0.3, 0.8), breadth)
    for centre in canvas.points_on_hand(int(rng.integers(3))):
        sides = canvas.finger * breadth, canvas.finger * rng.uniform(1, 2.5)
        fill(shape, cv2.boxPoints((tuple(centre), sides, rng.uniform(0, 180))))
    colour = material(canvas, patterned=0.15) * canvas.shading**0.7
    canvas.lay(shape, colour, opacity=min(1, rng.uniform(0.75, 1.5)), lift=0.03 * canvas.finger)


def paint(canvas: Canvas) -> None:
    """Paint and ink: ragged, streaky, partly transparent dabs and strokes."""
    rng = canvas.rng
    width, is_ink = canvas.finger * rng.uniform(0.25, 1.1), rng.random() < 0.3
    for group in np.array_split(canvas.marker_sites(), rng.choice([1, 1, 2, 3])):
        shape = canvas.blank()
        for site in group:
            if is_ink:
                stroke(shape, site + rng.normal(0, 0.45 * width, (rng.integers(2, 5), 2)), 0.13 * width)
            else:
                ellipse(shape, site, width * rng.uniform(0.6, 1.4, 2), rng.uniform(0, 180))
        if not is_ink:
            shape = _ragged(canvas, shape, width)
        canvas.lay(shape & canvas.example.hand, material(canvas) * canvas.shading, opacity=rng.uniform(0.5, 1))


def _ragged(canvas: Canvas, shape: np.ndarray, width: float) -> np.ndarray:
    soft = cv2.GaussianBlur(shape, (0, 0), width / 6).astype(np.float32) / 255
    torn = soft * (1 + 0.3 * noise(canvas, width / 3)) - 0.45
    return cv2.convertScaleAbs(
        (0.5 + torn * np.float32(canvas.rng.uniform(1.5, 8))).clip(0, 1) * (soft > 0.05), alpha=255
    )


def sensors(canvas: Canvas) -> None:
    """Inertial and magnetic rigs: boxes on the fingers, straps, and wires that leave the hand."""
    rng, joints, finger = canvas.rng, canvas.joints, canvas.finger
    boxes, straps, wires = canvas.blank(), canvas.blank(), canvas.blank()
    side, gauge = finger * rng.uniform(0.4, 0.8), finger * rng.uniform(0.06, 0.2)
    away = joints[0] + 1.5 * (joints[0] - joints[9]) + rng.normal(0, 2 * finger, 2)
    for chain in canvas.some(FINGERS):
        joint = rng.choice(chain[:3])
        centre, (x, y) = joints[joint : joint + 2].mean(axis=0), joints[joint + 1] - joints[joint]
        fill(boxes, cv2.boxPoints((tuple(centre), (1.4 * side, side), float(np.degrees(np.arctan2(y, x))))))
        straps |= band(canvas, joint, 0.5, 0.6 * side / finger)
        route = np.array([joints[chain[0]], joints[0], away]) + rng.normal(0, 0.5 * finger, (3, 2))
        stroke(wires, smooth_path([centre, *route]), gauge)
    if rng.random() < 0.4:  # the hub, on the back of the hand
        hub = tuple(joints[[0, 5, 9, 17]].mean(axis=0)), tuple(finger * rng.uniform(1, 2, 2)), rng.uniform(0, 90)
        fill(boxes, cv2.boxPoints(hub))

    if rng.random() < 0.5:
        canvas.lay(straps, material(canvas) * canvas.shading**0.5)
    if rng.random() < 0.8:
        canvas.lay(wires, relief(canvas, wires, pigment(canvas), max(1, gauge / 2), gloss=0.2), lift=gauge)
    lit = relief(canvas, boxes, material(canvas, patterned=0.2), 0.2 * side, gloss=rng.uniform(0, 0.4))
    canvas.lay(boxes, lit, lift=0.25 * side)


def pads(canvas: Canvas) -> None:
    """Pads on the fingertips or electrodes on the hand, each with a wire that leaves it."""
    rng, joints, finger = canvas.rng, canvas.joints, canvas.finger
    on_tips = rng.random() < 0.6
    sites = canvas.some(canvas.nails) if on_tips else canvas.points_on_hand(int(rng.integers(1, 4)))
    width = finger * (rng.uniform(0.6, 1.15) if on_tips else rng.uniform(0.9, 1.7))
    gauge, away = finger * rng.uniform(0.05, 0.18), joints[0] + rng.normal(0, 4 * finger, 2)
    pads, studs, wires = canvas.blank(), canvas.blank(), canvas.blank()
    for site in sites:
        ellipse(pads, site, width * np.array([1, rng.uniform(0.7, 1.4)]), rng.uniform(0, 180))
        ellipse(studs, site, np.full(2, 0.4 * width))
        bends = site + np.outer([0.3, 0.7], away - site) + rng.normal(0, finger, (2, 2))
        stroke(wires, smooth_path([site, *bends, 2 * away - joints[9]]), gauge)
    lit = relief(canvas, pads, material(canvas, patterned=0.2), 0.2 * width, gloss=rng.uniform(0, 0.5))
    canvas.lay(pads, lit, lift=0.08 * finger)
    wires |= studs * (rng.random() < 0.5)
    canvas.lay(wires, relief(canvas, wires, pigment(canvas), max(1, gauge / 2), gloss=0.3), lift=gauge)


def gloves(canvas: Canvas) -> None:
    """Gloves: plain, patterned and fingerless, of cloth or rubber."""
    shape = _outline(canvas)
    colour = material(canvas, patterned=0.25) * _folds(canvas)[..., None]
    if canvas.rng.random() < 0.4:
        colour = relief(canvas, shape, colour, canvas.finger / 2, gloss=0.4 * canvas.rng.random() ** 2, glow=0.6)
    canvas.lay(cv2.GaussianBlur(shape, (3, 3), 0), colour)


def _outline(canvas: Canvas) -> np.ndarray:
    rng, joints, finger, hand = canvas.rng, canvas.joints, canvas.finger, canvas.example.hand
    # A fitted outline is a few pixels off. Near it, the skin's colour says where the hand really ends.
    near = cv2.dilate(hand, None, iterations=round(0.1 * finger))
    stroke(near, np.array([joints[0], joints[0] + rng.uniform(0, 0.4) * (joints[0] - joints[9])]), 3 * finger)
    shape = cv2.medianBlur(hand | near & cv2.compare(skin_likeness(canvas), 0.4, cv2.CMP_GT), 5)
    shape = cv2.dilate(shape, None, iterations=int(rng.integers(1 + round(finger / 12))))
    if rng.random() < 0.2:
        tips = canvas.blank()
        for chain in FINGERS:
            stroke(tips, joints[chain[2:]], 1.7 * finger)
        shape &= ~tips
    return shape


def _folds(canvas: Canvas) -> np.ndarray:
    """[S, S] about 1: the hand's light and shade without nails and creases, and the cloth's own wrinkles."""
    rng, hand = canvas.rng, canvas.example.hand
    grey = cv2.medianBlur(cv2.cvtColor(canvas.example.bare, cv2.COLOR_RGB2GRAY), 5)
    # Blurred within the hand only, or the background would shine through at the rim.
    weight, sigma = (hand + np.float32(1)) / 256, canvas.finger * rng.uniform(0.03, 0.16)
    smooth = cv2.GaussianBlur(grey * weight, (0, 0), sigma) / cv2.GaussianBlur(weight, (0, 0), sigma)
    shade = ((smooth + 8) / np.float32(cv2.mean(grey, hand)[0] + 8)).clip(0, 1.5) ** np.float32(rng.uniform(0.3, 1.4))
    return shade * (1 + np.float32(rng.uniform(0, 0.08)) * noise(canvas, canvas.finger * rng.uniform(0.2, 0.8)))
