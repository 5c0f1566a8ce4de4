"""A bare hand's true outline. A mesh or a skeleton is some pixels off, and a synthetic glove would leave that rim."""

from dataclasses import replace

import cv2
import numpy as np

from barehand.hand.skeleton import finger_width, labelled_bones
from barehand.media.images import encode_png
from barehand.sources.sample import Sample


def outlined(crop: Sample) -> Sample:
    """With the mask that GrabCut finds near the crop's rough one. It needs keypoints."""
    image, inside = crop.decoded_image(), crop.pixels("inside")
    if crop.keypoints is None or (rough := crop.silhouette(len(image))) is None:
        return crop
    finger = finger_width(crop.keypoints)
    outside, within = (cv2.distanceTransform(side, cv2.DIST_L2, 3) / finger for side in (~rough, rough))
    kinds = [cv2.GC_FGD, cv2.GC_PR_FGD, cv2.GC_PR_BGD]
    labels = np.select([within > 0.5, within > 0, outside < 0.6], kinds, cv2.GC_BGD).astype(np.uint8)
    cv2.polylines(labels, list(labelled_bones(crop.keypoints).round().astype(np.int32)), False, cv2.GC_FGD)
    x, y, width, height = cv2.boundingRect(np.uint8(outside < 1.2) & (1 if inside is None else inside))
    window, mask = np.s_[y : y + height, x : x + width], np.zeros_like(rough)
    if len(np.unique(np.isin(labels[window], kinds[:2]))) < 2:  # it must see both hand and background
        return crop
    cv2.setRNGSeed(0)
    found = cv2.grabCut(image[window].copy(), labels[window].copy(), None, None, None, 2, cv2.GC_INIT_WITH_MASK)[0]
    mask[window] = 255 * np.isin(found, kinds[:2])
    return replace(crop, mask=encode_png(cv2.medianBlur(mask, 5)))
