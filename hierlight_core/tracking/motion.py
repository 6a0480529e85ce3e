"""How the picture moved between two frames, so that a turning drone does not look like moving objects."""

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core.frames.images import Image

SIDE = 320  # the long side at which motion is measured
CORNERS, LEAST_INLIERS = 80, 12


class CameraMotion:
    def __init__(self) -> None:
        self._previous: NDArray[np.uint8] | None = None

    def __call__(self, image: Image) -> NDArray[np.float64] | None:
        """Return the 2×3 map from the last frame's pixels to this one's, or None if the two show nothing in common."""
        scale = SIDE / max(image.shape[:2])
        size = np.maximum(np.round(np.multiply(image.shape[1::-1], scale)).astype(int), 1)
        grey = cv2.resize(cv2.cvtColor(cv2.resize(image, 2 * size), cv2.COLOR_BGR2GRAY), size)
        previous, self._previous = self._previous, grey
        if previous is None or previous.shape != grey.shape:
            return None
        before = cv2.goodFeaturesToTrack(previous, CORNERS, 0.01, 10)
        if before is None or len(before) < LEAST_INLIERS:
            return None
        after, found, _ = cv2.calcOpticalFlowPyrLK(previous, grey, before, None, winSize=(11, 11), maxLevel=4)
        found = found[:, 0] > 0
        if found.sum() < LEAST_INLIERS:
            return None
        matrix, inliers = cv2.estimateAffinePartial2D(
            before[found] + 0.5, after[found] + 0.5, ransacReprojThreshold=1.0
        )
        if matrix is None or inliers.sum() < LEAST_INLIERS:
            return None
        return matrix * [1, 1, 1 / scale]
