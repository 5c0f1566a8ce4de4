"""Inertial and magnetic rigs: boxes on the fingers, straps, and wires that leave the hand."""

import cv2
import numpy as np

from barehand.degrade.canvas import Canvas, fill, stroke
from barehand.degrade.materials import material, pigment, relief
from barehand.degrade.wear.bands import band
from barehand.hand.skeleton import FINGERS
from barehand.media.paths import smooth_path


def wear(canvas: Canvas) -> None:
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
