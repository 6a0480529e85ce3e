"""Where a pixel's ray meets a level ground plane, and how sure that is."""

import dataclasses
import math

import cv2
import numpy as np
from numpy.typing import NDArray

from hierlight_core import boxes
from hierlight_core.boxes import Boxes
from hierlight_core.errors import HierLightError
from hierlight_core.geometry.camera import Intrinsics, Pose
from hierlight_core.options import GroundOptions

Array = NDArray[np.float64]
LEAST_DIP = math.radians(2)  # below the horizon; a flatter ray's range means nothing
EQUATOR, ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999014e-3  # WGS 84


@dataclasses.dataclass(frozen=True)
class Places:
    rows: NDArray[np.intp]  # the boxes that have a place
    positions: Array  # (M, 3)
    covariances: Array  # (M, 3, 3)
    extents: Array  # (M,) the long side of each box, in metres at its distance


def rays(pixels: NDArray[np.floating], intrinsics: Intrinsics) -> Array:
    """Return (N, 3) directions in the optical frame, with z = 1, for points in box coordinates."""
    if not len(pixels):
        return np.empty((0, 3))
    points, distortion = (pixels.astype(np.float64) - 0.5).reshape(-1, 1, 2), np.array(intrinsics.distortion)
    if not distortion.any() and intrinsics.distortion_model != "equidistant":
        flat = (points[:, 0] - intrinsics.matrix[:2, 2]) / intrinsics.matrix.diagonal()[:2]
    elif intrinsics.distortion_model == "equidistant":
        flat = cv2.fisheye.undistortPoints(points, intrinsics.matrix, distortion[:4])
    elif intrinsics.distortion_model in ("plumb_bob", "rational_polynomial"):
        # OpenCV stops after five steps of its inversion, which leaves pixels of error in a wide lens's corners.
        flat = np.c_[cv2.undistortPoints(points, intrinsics.matrix, distortion)[:, 0], np.ones(len(points))]
        for _ in range(12):
            again = cv2.projectPoints(flat, np.zeros(3), np.zeros(3), intrinsics.matrix, distortion)[0]
            flat[:, :2] += (points - again)[:, 0] / intrinsics.matrix.diagonal()[:2]
            if np.abs(points - again).max() < 0.1:
                break
        return flat
    else:
        raise HierLightError(f"camera_info: unknown distortion model {intrinsics.distortion_model!r}")
    return np.c_[flat.reshape(-1, 2), np.ones(len(points))]


def locate(corners: Boxes, intrinsics: Intrinsics, pose: Pose, options: GroundOptions) -> Places:
    """Place each box's centre. A ray that does not dip below the horizon, or starts underground, gets no place."""
    directions = rays(boxes.centres(corners), intrinsics) @ pose.rotation.T
    lengths, height = np.linalg.norm(directions, axis=1), pose.position[2] - options.ground_height
    rows = np.flatnonzero((directions[:, 2] < -math.sin(LEAST_DIP) * lengths) & (height > 0))
    units = directions[rows] / lengths[rows, None]
    ranges, slopes = height / -units[:, 2], units / units[:, 2:]

    # A shift of the ray by v moves its end on the ground by (I - slope zᵀ) v.
    along = np.eye(3) - slopes[:, :, None] * [0, 0, 1]
    swing = (ranges * math.radians(options.attitude_error))[:, None, None] ** 2 * (
        np.eye(3) - units[:, :, None] * units[:, None]
    )
    covariances = along @ (options.position_error**2 * np.eye(3) + swing) @ along.transpose(0, 2, 1)
    covariances += options.ground_error**2 * slopes[:, :, None] * slopes[:, None]
    extents = boxes.sizes(corners[rows]).max(axis=1) / intrinsics.matrix[0, 0] * ranges / lengths[rows]
    return Places(rows, pose.position + ranges[:, None] * units, covariances, extents)


def footprint(intrinsics: Intrinsics, pose: Pose, options: GroundOptions) -> Array:
    """Return the points of the picture's border, in order, that lie on the ground."""
    steps = np.linspace(0, 1, 8, endpoint=False)[:, None]
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) * [intrinsics.width, intrinsics.height]
    border = np.concatenate(
        [start + steps * (end - start) for start, end in zip(corners[:-1], corners[1:], strict=True)]
    )
    return locate(np.tile(border, 2).astype(np.float32), intrinsics, pose, options).positions


def shifted(longitude: float, latitude: float, east: float, north: float) -> tuple[float, float]:
    """Return the longitude and latitude that lie some metres away."""
    flattening = 1 - ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    across, meridian = EQUATOR / flattening**0.5, EQUATOR * (1 - ECCENTRICITY_SQUARED) / flattening**1.5
    longitude += math.degrees(east / (across * math.cos(math.radians(latitude))))
    return (longitude + 180) % 360 - 180, latitude + math.degrees(north / meridian)
